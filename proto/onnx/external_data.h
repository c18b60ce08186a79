// Weights that a model keeps in files beside it. They are read only on demand.
#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "onnx/onnx_pb.h"
#include "proto/weight_copy.h"
#include "proto/weight_files.h"

namespace fusewell::onnx_file {

inline bool IsExternal(const onnx::TensorProto& tensor) {
  return tensor.data_location() == onnx::TensorProto::EXTERNAL;
}

class ExternalData {
 public:
  explicit ExternalData(const std::filesystem::path& model_path) : files_(model_path) {}

  // Where a tensor's bytes are. Fails unless they are all there.
  absl::StatusOr<Extent> Locate(const onnx::TensorProto& tensor);
  absl::StatusOr<std::string> Read(const onnx::TensorProto& tensor);

  // Makes the tensors of `model` readable from `output`. Beside the original they stay where they
  // are. Elsewhere they are copied into one file, which the caller commits before the model.
  absl::StatusOr<WeightCopy> Relocate(onnx::ModelProto& model, const std::filesystem::path& output);

 private:
  WeightFiles files_;
};

}  // namespace fusewell::onnx_file
