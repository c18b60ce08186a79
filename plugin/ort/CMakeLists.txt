# Only ONNX Runtime's headers are used: the runtime that loads the plugin hands it every function.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_ep_c_api.h
          PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(fusewell_ort SHARED ${sources})
target_include_directories(fusewell_ort SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_compile_definitions(fusewell_ort PRIVATE ORT_API_MANUAL_INIT
                                                FUSEWELL_VERSION="${PROJECT_VERSION}")
target_link_libraries(fusewell_ort PRIVATE fusewell_dialects)
# nodelete: a session may outlive the options or the registration that loaded the library.
target_link_options(fusewell_ort PRIVATE LINKER:-z,defs LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(fusewell_ort PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
