// ONNX's tensors, to and from Fusewell's.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "graph/host_graph.h"
#include "onnx/onnx_pb.h"
#include "proto/onnx/external_data.h"

namespace fusewell::onnx_file {

Type TypeOf(const onnx::TensorProto& tensor);
bool IsSmall(const onnx::TensorProto& tensor);  // Within kMaxLoadedElements.
// The bytes that a tensor takes as raw data. Nothing for strings and for types of a later ONNX.
absl::StatusOr<std::optional<int64_t>> RawSize(const onnx::TensorProto& tensor);
// Fails unless every tensor of the model holds as much data as its shape needs.
absl::Status CheckTensors(const onnx::ModelProto& model, ExternalData& external);

// The little-endian elements. Equal tensors of any other type give equal bytes too.
absl::StatusOr<std::string> BytesOf(const onnx::TensorProto& tensor, ExternalData& external);
// Null if the tensor has more elements than `limit`, or a type that Fusewell does not compute with.
absl::StatusOr<std::shared_ptr<const Tensor>> Load(const onnx::TensorProto& tensor,
                                                   ExternalData& external,
                                                   int64_t limit = kMaxLoadedElements);
void Store(const Tensor& tensor, onnx::TensorProto& proto);

}  // namespace fusewell::onnx_file
