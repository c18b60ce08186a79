find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(fusewell ${sources})
target_link_libraries(fusewell PRIVATE fusewell_proto CLI11::CLI11 nlohmann_json::nlohmann_json
                                       spdlog::spdlog_header_only)
set_source_files_properties(main.cc PROPERTIES COMPILE_DEFINITIONS
                                               FUSEWELL_VERSION="${PROJECT_VERSION}")
# These wrap large header-only libraries and take no measurable time to run.
set_source_files_properties(main.cc log.cc json.cc PROPERTIES COMPILE_OPTIONS -O0)
