file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(fusewell_c SHARED ${sources})
target_include_directories(fusewell_c INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_link_libraries(fusewell_c PRIVATE fusewell_ops)
set_source_files_properties(fusewell.cc PROPERTIES COMPILE_DEFINITIONS
                                                   FUSEWELL_VERSION="${PROJECT_VERSION}")
# nodelete: the pool's threads and each thread's plans outlive a dlclose.
target_link_options(fusewell_c PRIVATE LINKER:-z,defs LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(fusewell_c PROPERTIES OUTPUT_NAME fusewell
                      PUBLIC_HEADER ${CMAKE_CURRENT_SOURCE_DIR}/fusewell.h
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
