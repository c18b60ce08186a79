#include "proto/onnx/convert_opset.h"

#include <algorithm>
#include <map>

#include "dialects/onnx/dialect.h"
#include "graph/status.h"
#include "ops/fused_node.h"
#include "proto/onnx/attributes.h"
#include "proto/onnx/schemas.h"
#include "proto/onnx/tensors.h"
#include "proto/onnx/walk.h"

namespace fusewell::onnx_file {
namespace {

using onnx::NodeProto;

// The version of the format that was released with an opset.
int64_t IrVersionFor(int64_t opset) {
  constexpr std::pair<int64_t, int64_t> kReleases[] = {{25, 13}, {24, 12}, {23, 11}, {21, 10},
                                                       {19, 9},  {15, 8},  {12, 7},  {11, 6}};
  for (const auto& [first_opset, ir_version] : kReleases) {
    if (opset >= first_opset) return ir_version;
  }
  return 4;
}

// Whether the conversion would carry an op across a version that changed its meaning.
bool WouldChange(const HostGraph& graph, const HostNode& node, int64_t opset) {
  if (!CanonicalDomain(node.domain).empty()) return false;
  if (node.op == "Scan") return graph.opset < 9;
  if (node.inputs.empty() || std::ranges::count(node.inputs, kAbsent) > 0) return false;
  if (node.op == "Hardmax" && graph.opset < 13 && opset >= 13) {
    const std::optional<Shape>& shape = graph.values[node.inputs[0]].type.shape;
    const auto axis = AttributeOr<int64_t>(node.attributes, "axis", 1);
    return axis != -1 && !(shape && axis == std::ssize(*shape) - 1);
  }
  if (node.op == "Resize" && graph.opset < 11 && opset >= 11 &&
      AttributeOr<std::string>(node.attributes, "mode", "nearest") == "nearest") {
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

// The converter takes time quadratic in a graph's size, and drops the fields that it does not know.
// So it is shown one sample of each kind of node, and every node then follows its sample.
class Samples {
 public:
  Samples(Document& document, int64_t from) : document_(document), from_(from) {}

  // Returns the number of the node's sample.
  int Add(const NodeProto& node, const HostGraph& graph, const HostNode& host) {
    NodeProto sample;
    sample.set_op_type(node.op_type());
    *sample.mutable_attribute() = node.attribute();
    std::string key = sample.SerializeAsString();
    for (const int value : host.inputs) {
      if (value != kAbsent) absl::StrAppend(&key, InputOf(graph.values[value]).SerializeAsString());
      key += ",";
    }
    for (const int value : host.outputs) key += value == kAbsent ? "-" : "+";
    const auto [entry, is_new] = numbers_.try_emplace(key, numbers_.size());
    if (!is_new) return entry->second;

    onnx::GraphProto& samples = *model_.mutable_graph();
    sample.set_name("sample");
    for (const int value : host.inputs) {
      sample.add_input(value == kAbsent ? "" : Port(entry->second, "in", sample.input_size()));
      if (value == kAbsent) continue;
      (*samples.add_input() = InputOf(graph.values[value])).set_name(*sample.input().rbegin());
    }
    for (const int value : host.outputs) {
      sample.add_output(value == kAbsent ? "" : Port(entry->second, "out", sample.output_size()));
      if (value != kAbsent) samples.add_output()->set_name(*sample.output().rbegin());
    }
    *samples.add_node() = sample;
    return entry->second;
  }

  absl::Status Convert(int64_t to) {
    model_.set_ir_version(IrVersionFor(to));
    Import(*model_.mutable_opset_import(), "", from_);
    FW_ASSIGN_OR_RETURN(model_, ConvertByLibrary(model_, to));
    onnx::GraphProto& graph = *model_.mutable_graph();
    for (const onnx::TensorProto& tensor : graph.initializer()) {
      FW_ASSIGN_OR_RETURN(const auto constant, Load(tensor, document_.external(), INT64_MAX));
      MakeConstant(tensor.name(), *constant, *graph.add_node());
    }
    for (NodeProto& node : *graph.mutable_node()) {
      for (const std::string& output : node.output()) producers_[output] = &node;
      // Resize gained these at opset 11, with defaults other than its old behaviour.
      if (node.op_type() != "Resize" || from_ >= 11 || to < 11) continue;
      AddAttribute("coordinate_transformation_mode", std::string("asymmetric"), node);
      AddAttribute("nearest_mode", std::string("floor"), node);
    }
    return absl::OkStatus();
  }

  // Appends what `node` becomes.
  void Follow(int sample, const NodeProto& node, std::vector<NodeProto*>& nodes) {
    std::map<std::string, std::string> names = {{"", ""}};
    for (int i = 0; i < node.input_size(); ++i) names[Port(sample, "in", i)] = node.input(i);
    for (int i = 0; i < node.output_size(); ++i) names[Port(sample, "out", i)] = node.output(i);
    std::vector<const NodeProto*> parts;
    for (int i = 0; i < node.output_size(); ++i) Collect(Port(sample, "out", i), parts);
    const auto named = std::ranges::find(parts, "sample", &NodeProto::name);
    const auto rename = [&](const std::string& name) {
      const auto [entry, is_new] = names.try_emplace(name);
      if (is_new) entry->second = document_.UniqueName(absl::StrCat(node.output(0), "/converted"));
      return entry->second;
    };
    for (const NodeProto* part : parts) {
      NodeProto& copy = *nodes.emplace_back(&document_.NewNode());
      if (part == (named != parts.end() ? *named : parts.back())) copy = node;
      copy.set_op_type(part->op_type());
      *copy.mutable_attribute() = part->attribute();
      copy.clear_input();
      copy.clear_output();
      for (const std::string& name : part->input()) copy.add_input(rename(name));
      for (const std::string& name : part->output()) copy.add_output(rename(name));
    }
  }

 private:
  static std::string Port(int sample, std::string_view kind, int index) {
    return absl::StrCat(kind, sample, ".", index);
  }

  // Only the element type and the rank decide a conversion.
  static onnx::ValueInfoProto InputOf(const HostValue& value) {
    onnx::ValueInfoProto input;
    onnx::TypeProto::Tensor& type = *input.mutable_type()->mutable_tensor_type();
    type.set_elem_type(ToOnnxType(value.type.dtype));
    for (size_t i = 0; value.type.shape && i < value.type.shape->size(); ++i) {
      type.mutable_shape()->add_dim();
    }
    return input;
  }

  void Collect(const std::string& value, std::vector<const NodeProto*>& parts) const {
    const auto found = producers_.find(value);
    if (value.empty() || found == producers_.end() ||
        std::ranges::count(parts, found->second) > 0) {
      return;
    }
    for (const std::string& input : found->second->input()) Collect(input, parts);
    parts.push_back(found->second);
  }

  Document& document_;
  int64_t from_;
  onnx::ModelProto model_;
  std::map<std::string, int> numbers_;
  std::map<std::string, const NodeProto*> producers_;
};

// Constant and the ops with subgraphs have only gained types since opset 9.
bool NeedsConversion(const NodeProto& node, int64_t from, int64_t to) {
  bool has_subgraphs = false;
  ForEachSubgraph(node, [&](const auto& /*name*/, const auto& /*graph*/) { has_subgraphs = true; });
  return CanonicalDomain(node.domain()).empty() && node.op_type() != "Constant" && !has_subgraphs &&
         !node.output().empty() && SchemaOf(node, from) != SchemaOf(node, to);
}

absl::Status Convert(Document& document, const OpsetImports& imports, Scope& root, int64_t opset) {
  FW_RETURN_IF_ERROR(CheckConvertible(root, opset));
  Samples samples(document, root.host.opset);
  std::map<const NodeProto*, int> sample_of;
  for (const Scope* scope : Flatten(root)) {
    for (size_t i = 0; i < scope->nodes.size(); ++i) {
      const NodeProto& node = *scope->nodes[i].proto;
      if (!NeedsConversion(node, root.host.opset, opset)) continue;
      sample_of[&node] = samples.Add(node, scope->host, scope->host.nodes[i]);
    }
  }
  FW_RETURN_IF_ERROR(samples.Convert(opset));
  // A scope has every call expanded, so writing its nodes back inlines the functions.
  for (const Scope* scope : Flatten(root)) {
    std::vector<NodeProto*> nodes;
    for (const Scope::Origin& origin : scope->nodes) {
      if (const auto found = sample_of.find(origin.proto); found != sample_of.end()) {
        samples.Follow(found->second, *origin.proto, nodes);
      } else {
        nodes.push_back(origin.proto);
      }
    }
    SetNodes(*scope->proto, nodes);
  }

  onnx::ModelProto& model = document.model();
  if (LocalFunctions(document).AnyIsCalled()) return Invalid("a function cannot be inlined");
  model.clear_functions();
  *model.mutable_opset_import() = imports;
  for (onnx::OperatorSetIdProto& entry : *model.mutable_opset_import()) {
    if (CanonicalDomain(entry.domain()).empty()) entry.set_version(opset);
  }
  document.RequireIrVersion(IrVersionFor(opset));
  return absl::OkStatus();
}

}  // namespace

absl::Status ConvertOpset(Document& document, const OpsetImports& imports, Scope& root,
                          int64_t opset) {
  const absl::Status status = Convert(document, imports, root, opset);
  return status.ok() ? status : Invalid("cannot convert to opset ", opset, ": ", status.message());
}

}  // namespace fusewell::onnx_file
