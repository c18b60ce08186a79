find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# Graphviz installs no CMake package. Its `dot` engine is a plugin, which is linked, not loaded.
find_path(GRAPHVIZ_INCLUDE_DIR graphviz/gvc.h REQUIRED)
foreach(name gvplugin_dot_layout gvc cgraph)
  find_library(GRAPHVIZ_${name} ${name} PATH_SUFFIXES graphviz REQUIRED)
  list(APPEND graphviz ${GRAPHVIZ_${name}})
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(fusewell ${sources})
target_link_libraries(fusewell PRIVATE fusewell_proto CLI11::CLI11 nlohmann_json::nlohmann_json
                                       absl::log_globals spdlog::spdlog_header_only ${graphviz})
target_include_directories(fusewell SYSTEM PRIVATE ${GRAPHVIZ_INCLUDE_DIR}
                                                   ${GRAPHVIZ_INCLUDE_DIR}/graphviz)
set_source_files_properties(command_line.cc PROPERTIES COMPILE_DEFINITIONS
                                                       FUSEWELL_VERSION="${PROJECT_VERSION}")
# These wrap large header-only libraries and take no measurable time to run.
set_source_files_properties(command_line.cc log.cc json.cc PROPERTIES COMPILE_OPTIONS -O0)
