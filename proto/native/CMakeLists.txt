add_library(fusewell_native_schema STATIC graph.proto rules.proto)
protobuf_generate(TARGET fusewell_native_schema IMPORT_DIRS ${PROJECT_SOURCE_DIR}
                  PROTOC_OUT_DIR ${PROJECT_BINARY_DIR})
target_include_directories(fusewell_native_schema SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(fusewell_native_schema PUBLIC protobuf::libprotobuf)
target_link_libraries(fusewell_proto PRIVATE fusewell_native_schema)
