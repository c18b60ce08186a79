// What ONNX's own library knows about an op. Its headers are slow to compile, so only schemas.cc
// includes them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "onnx/onnx_pb.h"
#include "proto/onnx/document.h"

namespace onnx {
class OpSchema;
}

namespace fusewell::onnx_file {

// Null for an op that the library does not know. `version` is that of the node's domain.
const onnx::OpSchema* SchemaOf(const onnx::NodeProto& node, int64_t version);
const onnx::OpSchema* SchemaOf(const onnx::NodeProto& node, const OpsetImports& imports);

// Spells out the defaults of an op that is defined only by a function. ONNX forgets them when it
// meets such an op inside another function.
void AddDefaults(const onnx::OpSchema& schema, onnx::NodeProto& node);

// For each input and then each output of a node, a number that those of one element type share, or
// -1 for those that share it with none.
std::vector<int> TypeClasses(const onnx::OpSchema& schema, const onnx::NodeProto& node);

// What is known about one input of a node.
struct KnownInput {
  const onnx::TypeProto* type = nullptr;    // Null if the input is absent.
  const onnx::TensorProto* data = nullptr;  // In raw_data.
  const onnx::TensorShapeProto* symbolic_data = nullptr;
};

using Types = std::vector<const onnx::TypeProto*>;
// The types of a subgraph's outputs, given those of its inputs.
using InferSubgraph = std::function<Types(const std::string& attribute, const Types& inputs)>;

// One type per output. All are empty if the node does not fit the schema.
std::vector<onnx::TypeProto> InferBySchema(const onnx::OpSchema& schema,
                                           const onnx::NodeProto& node,
                                           const std::vector<KnownInput>& inputs,
                                           const InferSubgraph& infer_subgraph);

// The newest opset that the library knows.
int64_t NewestConvertibleOpset();
absl::StatusOr<onnx::ModelProto> ConvertByLibrary(const onnx::ModelProto& model, int64_t opset);

}  // namespace fusewell::onnx_file
