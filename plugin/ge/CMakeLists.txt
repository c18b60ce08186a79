# The core needs nothing of CANN's, so it is always built and tested.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(fusewell_ge_core STATIC ${sources})
target_link_libraries(fusewell_ge_core PUBLIC fusewell_dialects PRIVATE spdlog::spdlog_header_only)
set_source_files_properties(log.cc PROPERTIES COMPILE_OPTIONS -O0
                                              COMPILE_DEFINITIONS FMT_HEADER_ONLY)

set(ASCEND_HOME_PATH "$ENV{ASCEND_HOME_PATH}" CACHE PATH "A CANN toolkit, 8.5 or newer")
if(NOT ASCEND_HOME_PATH)
  set(ASCEND_HOME_PATH "$ENV{ASCEND_HOME_PATH}")
endif()
set(headers ${ASCEND_HOME_PATH}/include)
set(folders ${headers} ${headers}/graph ${headers}/ge ${headers}/register ${headers}/external)
find_path(CANN_PASS_HEADERS ge/fusion/pass/pattern_fusion_pass.h
          PATHS ${folders} NO_DEFAULT_PATH NO_CACHE)
if(NOT ASCEND_HOME_PATH OR NOT CANN_PASS_HEADERS)
  message(STATUS "libfusewell_ge.so is not built: ASCEND_HOME_PATH names no CANN 8.5 or newer")
  return()
endif()

add_library(fusewell_ge SHARED cann/adapter.cc)
# Both projects have a folder "graph", so the adapter sees only its own folder of ours.
set_target_properties(fusewell_ge PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(fusewell_ge SYSTEM PRIVATE ${folders})
target_compile_definitions(fusewell_ge PRIVATE _GLIBCXX_USE_CXX11_ABI=0)
target_link_libraries(fusewell_ge PRIVATE $<LINK_ONLY:fusewell_ge_core>)
# A library that the toolkit lacks is left to the process that loads the plugin.
foreach(name graph graph_base register ge_compiler)
  find_library(CANN_${name} ${name} PATHS ${ASCEND_HOME_PATH}/lib64/stub ${ASCEND_HOME_PATH}/lib64
               NO_DEFAULT_PATH NO_CACHE)
  if(CANN_${name})
    # By name, so that the stubs' folder does not end up in the run path.
    cmake_path(GET CANN_${name} PARENT_PATH folder)
    target_link_libraries(fusewell_ge PRIVATE -L${folder} -l${name})
  endif()
endforeach()
# GE finds the pass through a static initialiser, and keeps pointers to it after a dlclose.
target_link_options(fusewell_ge PRIVATE LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/cann/exports.map)
