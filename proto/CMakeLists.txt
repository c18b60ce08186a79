find_package(Protobuf REQUIRED CONFIG)
find_package(ONNX REQUIRED CONFIG)

# The static library fusewell_<name>_schema, generated from the other arguments.
function(fusewell_schema name)
  set(target fusewell_${name}_schema)
  add_library(${target} STATIC ${ARGN})
  protobuf_generate(TARGET ${target} IMPORT_DIRS ${PROJECT_SOURCE_DIR}
                    PROTOC_OUT_DIR ${PROJECT_BINARY_DIR})
  target_include_directories(${target} SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
endfunction()

fusewell_schema(ge ge/ge_ir.proto)
fusewell_schema(native native/graph.proto native/rules.proto)

fusewell_library(proto fusewell_dialects absl::crc32c protobuf::libprotobuf)
target_link_libraries(fusewell_proto PRIVATE fusewell_ge_schema fusewell_native_schema ONNX::onnx
                                             ONNX::onnx_proto)
