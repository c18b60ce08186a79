add_library(fusewell_ge_schema STATIC ge_ir.proto)
protobuf_generate(TARGET fusewell_ge_schema IMPORT_DIRS ${PROJECT_SOURCE_DIR}
                  PROTOC_OUT_DIR ${PROJECT_BINARY_DIR})
target_include_directories(fusewell_ge_schema SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(fusewell_ge_schema PUBLIC protobuf::libprotobuf)
target_link_libraries(fusewell_proto PRIVATE fusewell_ge_schema absl::crc32c)
