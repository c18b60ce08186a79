find_package(ONNX REQUIRED CONFIG)
target_link_libraries(fusewell_proto PRIVATE ONNX::onnx ONNX::onnx_proto absl::crc32c)
