#include "proto/onnx/convert_opset.h"

#include <algorithm>
#include <set>

#include "graph/status.h"
#include "ops/fused_node.h"
#include "proto/onnx/apply_patches.h"
#include "proto/onnx/schemas.h"
#include "proto/onnx/tensors.h"
#include "proto/onnx/walk.h"

namespace fusewell::onnx_file {
namespace {

// The version of the format that was released with an opset.
int64_t IrVersionFor(int64_t opset) {
  constexpr std::pair<int64_t, int64_t> kReleases[] = {{25, 13}, {24, 12}, {23, 11}, {21, 10},
                                                       {19, 9},  {15, 8},  {12, 7},  {11, 6}};
  for (const auto& [first_opset, ir_version] : kReleases) {
    if (opset >= first_opset) return ir_version;
  }
  return 4;
}

template <typename T>
T Get(const HostNode& node, std::string_view name, const T& absent) {
  const auto found = node.attributes.find(name);
  const T* value = found == node.attributes.end() ? nullptr : std::get_if<T>(&found->second);
  return value != nullptr ? *value : absent;
}

// The converter copies these ops across a version that changed their meaning.
bool WouldChange(const HostGraph& graph, const HostNode& node, int64_t opset) {
  if (!CanonicalDomain(node.domain).empty() || node.inputs.empty() ||
      std::ranges::count(node.inputs, kAbsent) > 0) {
    return false;
  }
  if (node.op == "Hardmax" && graph.opset < 13 && opset >= 13) {
    const std::optional<Shape>& shape = graph.values[node.inputs[0]].type.shape;
    const auto axis = Get<int64_t>(node, "axis", 1);
    return axis != -1 && !(shape && axis == std::ssize(*shape) - 1);
  }
  if (node.op == "Resize" && graph.opset < 11 && opset >= 11 &&
      Get<std::string>(node, "mode", "nearest") == "nearest") {
    const Tensor* scales = graph.values[node.inputs.back()].constant.get();
    for (int64_t i = 0; scales != nullptr && i < scales->size(); ++i) {
      if (scales->Get(i) < 1) return true;
    }
    return scales == nullptr;
  }
  return false;
}

absl::Status CheckConvertible(Scope& root, int64_t opset) {
  if (opset < root.host.opset) return Invalid("it has the newer opset ", root.host.opset);
  if (opset > NewestConvertibleOpset()) {
    return Invalid("the newest that ONNX's converter knows is ", NewestConvertibleOpset());
  }
  for (const Scope* scope : Flatten(root)) {
    for (const HostNode& node : scope->host.nodes) {
      if (node.domain == kDomain) return Invalid("it is already fused; convert the original");
      if (WouldChange(scope->host, node, opset)) {
        return Invalid("ONNX's converter would change what the ", node.op, " node '", node.name,
                       "' computes");
      }
    }
  }
  return absl::OkStatus();
}

// Resize gained these attributes at opset 11, with defaults other than its old behaviour.
void KeepOldResizing(onnx::GraphProto& graph) {
  ForEachNode(graph, [](onnx::NodeProto& node) {
    if (node.op_type() != "Resize" || !CanonicalDomain(node.domain()).empty()) return;
    AddAttribute("coordinate_transformation_mode", std::string("asymmetric"), node);
    AddAttribute("nearest_mode", std::string("floor"), node);
  });
}

// The graph with inputs in place of its large weights, which the converter would copy twice.
onnx::ModelProto WithoutWeights(const onnx::ModelProto& model) {
  onnx::ModelProto light;
  light.set_ir_version(model.ir_version());
  *light.mutable_opset_import() = model.opset_import();
  onnx::GraphProto& graph = *light.mutable_graph();
  *graph.mutable_node() = model.graph().node();
  *graph.mutable_input() = model.graph().input();
  *graph.mutable_output() = model.graph().output();
  std::set<std::string_view> inputs;
  for (const onnx::ValueInfoProto& input : model.graph().input()) inputs.insert(input.name());
  for (const onnx::TensorProto& tensor : model.graph().initializer()) {
    if (inputs.contains(tensor.name())) continue;
    if (!IsExternal(tensor) && IsSmall(tensor)) {
      *graph.add_initializer() = tensor;
      continue;
    }
    onnx::ValueInfoProto& input = *graph.add_input();
    input.set_name(tensor.name());
    onnx::TypeProto::Tensor& type = *input.mutable_type()->mutable_tensor_type();
    type.set_elem_type(tensor.data_type());
    onnx::TensorShapeProto& shape = *type.mutable_shape();
    for (const int64_t dim : tensor.dims()) shape.add_dim()->set_dim_value(dim);
  }
  return light;
}

absl::Status Convert(Document& document, LocalFunctions& functions, Scope& root, int64_t opset) {
  FW_RETURN_IF_ERROR(CheckConvertible(root, opset));
  onnx::ModelProto& model = document.model();
  const int64_t old_opset = root.host.opset;
  ApplyPatches(document, functions, root, {}, Inline::kAll);
  if (LocalFunctions(document).AnyIsCalled()) return Invalid("a function cannot be inlined");
  model.clear_functions();
  document.RequireIrVersion(IrVersionFor(opset));

  onnx::ModelProto converted;
  try {
    converted = ConvertByLibrary(WithoutWeights(model), opset);
  } catch (const std::exception& error) {
    const std::string_view message = error.what();  // It may start with a place in ONNX's source.
    constexpr std::string_view kStart = "failed: ";
    const size_t start = message.find(kStart);
    return Invalid(start == std::string::npos ? message : message.substr(start + kStart.size()));
  }
  // The converter drops what it does not know, so only nodes and new constants are taken from it.
  onnx::GraphProto& graph = *model.mutable_graph();
  *graph.mutable_node() = converted.graph().node();
  std::set<std::string_view> weights;
  for (const onnx::TensorProto& tensor : graph.initializer()) weights.insert(tensor.name());
  for (const onnx::TensorProto& tensor : converted.graph().initializer()) {
    if (!weights.contains(tensor.name())) *graph.add_initializer() = tensor;
  }
  if (old_opset < 11 && opset >= 11) KeepOldResizing(graph);
  for (onnx::OperatorSetIdProto& entry : *model.mutable_opset_import()) {
    if (CanonicalDomain(entry.domain()).empty()) entry.set_version(opset);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ConvertOpset(Document& document, LocalFunctions& functions, Scope& root,
                          int64_t opset) {
  const absl::Status status = Convert(document, functions, root, opset);
  return status.ok() ? status : Invalid("cannot convert to opset ", opset, ": ", status.message());
}

}  // namespace fusewell::onnx_file
