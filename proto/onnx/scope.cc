#include "proto/onnx/scope.h"

#include "absl/container/flat_hash_map.h"
#include "fusion_rules/order.h"
#include "graph/status.h"
#include "proto/onnx/attributes.h"
#include "proto/onnx/tensors.h"
#include "proto/onnx/walk.h"

namespace fusewell::onnx_file {
namespace {

using onnx::NodeProto;

bool IsConstantNode(const NodeProto& node) {
  return node.op_type() == "Constant" && CanonicalDomain(node.domain()).empty() &&
         node.input().empty() && node.output_size() == 1 && !node.output(0).empty();
}

// A node's name is optional, and a report has to call it something.
const std::string& LabelOf(const NodeProto& node) {
  return node.name().empty() && !node.output().empty() ? node.output(0) : node.name();
}

class Reader {
 public:
  Reader(Document& document, LocalFunctions& functions, onnx::GraphProto& graph, Reader* outer,
         std::string path)
      : document_(document),
        functions_(functions),
        outer_(outer),
        depth_(outer != nullptr ? outer->depth_ + 1 : 0),
        scope_(new Scope{.proto = &graph, .path = std::move(path)}),
        host_(scope_->host) {}

  absl::StatusOr<std::unique_ptr<Scope>> Read() && {
    onnx::GraphProto& graph = *scope_->proto;
    host_.name = graph.name();
    host_.opset = VersionOf(functions_.imports(), "").value_or(0);
    for (NodeProto& node : *graph.mutable_node()) FW_RETURN_IF_ERROR(Expand(node, kNone, depth_));

    const size_t values = scope_->nodes.size() + graph.initializer_size() + graph.input_size();
    index_.reserve(values);
    host_.values.reserve(values);
    scope_->values.reserve(values);
    host_.nodes.resize(scope_->nodes.size());
    FW_RETURN_IF_ERROR(DefineInputsAndWeights());
    for (int i = 0; i < std::ssize(host_.nodes); ++i) FW_RETURN_IF_ERROR(DefineResults(i));
    for (int i = 0; i < std::ssize(host_.nodes); ++i) FW_RETURN_IF_ERROR(ReadNode(i));
    FW_RETURN_IF_ERROR(ReadCalls());
    FW_RETURN_IF_ERROR(ReadOutputs());
    FW_ASSIGN_OR_RETURN(scope_->order, StableOrder(host_));
    return std::move(scope_);
  }

 private:
  absl::Status Expand(NodeProto& node, int call, int depth) {
    if (depth > kMaxNesting) {
      return Invalid("its graphs and calls nest more than ", kMaxNesting, " deep");
    }
    if (functions_.Callee(node) == nullptr) {
      scope_->nodes.push_back({&node, call});
      return absl::OkStatus();
    }
    const int inner = static_cast<int>(scope_->calls.size());
    scope_->calls.push_back({&node, call});
    FW_ASSIGN_OR_RETURN(const std::vector<NodeProto*> body, functions_.Instantiate(node));
    for (NodeProto* part : body) FW_RETURN_IF_ERROR(Expand(*part, inner, depth + 1));
    return absl::OkStatus();
  }

  absl::StatusOr<int> Define(const std::string& name) {
    if (name.empty()) return Invalid("an input or an initializer has no name");
    const int value = static_cast<int>(host_.values.size());
    if (!index_.emplace(name, value).second) return Invalid("'", name, "' is defined twice");
    host_.values.push_back({.name = name});
    scope_->values.emplace_back();
    return value;
  }

  // kAbsent if no scope has the name. A value of an enclosing scope gets a number here too.
  int Find(const std::string& name) {
    if (const auto found = index_.find(name); found != index_.end()) return found->second;
    const int outer = outer_ != nullptr ? outer_->Find(name) : kAbsent;
    if (outer == kAbsent) return kAbsent;
    const int value = *Define(name);
    host_.values[value] = outer_->host_.values[outer];
    host_.values[value].is_output = false;
    scope_->values[value] = {.tensor = outer_->scope_->values[outer].tensor, .outer = outer};
    return value;
  }

  absl::Status SetConstant(int value, const onnx::TensorProto& tensor) {
    scope_->values[value].tensor = &tensor;
    HostValue& constant = host_.values[value];
    constant.type = TypeOf(tensor);
    constant.is_constant = true;
    FW_ASSIGN_OR_RETURN(constant.constant, Load(tensor, document_.external()));
    return absl::OkStatus();
  }

  void Declare(int value, const onnx::ValueInfoProto& info) {
    Scope::Source& source = scope_->values[value];
    source.is_listed = true;
    if (source.declared == nullptr && info.has_type()) source.declared = &info.type();
  }

  absl::Status DefineInputsAndWeights() {
    const onnx::GraphProto& graph = *scope_->proto;
    for (const onnx::ValueInfoProto& input : graph.input()) {
      FW_ASSIGN_OR_RETURN(const int value, Define(input.name()));
      Declare(value, input);
    }
    for (const onnx::TensorProto& tensor : graph.initializer()) {
      int value = index_.contains(tensor.name()) ? index_[tensor.name()] : kAbsent;
      if (value == kAbsent || scope_->values[value].tensor != nullptr) {
        FW_ASSIGN_OR_RETURN(value, Define(tensor.name()));
      }
      scope_->values[value].tensor = &tensor;
      if (value >= graph.input_size() || document_.listed_weights_are_constant()) {
        FW_RETURN_IF_ERROR(SetConstant(value, tensor));
      }
    }
    for (const onnx::SparseTensorProto& sparse : graph.sparse_initializer()) {
      if (index_.contains(sparse.values().name())) continue;
      FW_ASSIGN_OR_RETURN(const int value, Define(sparse.values().name()));
      host_.values[value].type.dtype = TypeOf(sparse.values()).dtype;
      host_.values[value].is_constant = true;
      // It is never loaded, but its bytes are compared.
      auto* bytes = google::protobuf::Arena::Create<onnx::TensorProto>(&document_.arena());
      bytes->set_raw_data(sparse.SerializeAsString());
      scope_->values[value].tensor = bytes;
    }
    for (int value = 0; value < graph.input_size(); ++value) {
      if (!host_.values[value].is_constant) host_.inputs.push_back(value);
    }
    return absl::OkStatus();
  }

  absl::Status DefineResults(int index) {
    const NodeProto& node = *scope_->nodes[index].proto;
    std::vector<int>& outputs = host_.nodes[index].outputs;
    for (const std::string& name : node.output()) {
      outputs.push_back(kAbsent);
      if (name.empty()) continue;
      FW_ASSIGN_OR_RETURN(outputs.back(), Define(name));
      scope_->values[outputs.back()] = {.producer = index, .call = scope_->nodes[index].call};
    }
    if (!IsConstantNode(node)) return absl::OkStatus();
    const onnx::TensorProto* tensor = ValueOfConstant(node, document_.arena());
    return tensor != nullptr ? SetConstant(outputs[0], *tensor) : absl::OkStatus();
  }

  absl::StatusOr<int> Operand(const NodeProto& node, const std::string& name) {
    const int value = name.empty() ? kAbsent : Find(name);
    if (value != kAbsent || name.empty()) return value;
    return Invalid("the ", node.op_type(), " node '", LabelOf(node), "' reads '", name,
                   "', which nothing defines");
  }

  absl::Status ReadNode(int index) {
    NodeProto& proto = *scope_->nodes[index].proto;
    HostNode& node = host_.nodes[index];
    node.name = LabelOf(proto);
    node.op = proto.op_type();
    node.domain = proto.domain();
    if (node.op.empty()) return Invalid("the node '", node.name, "' has no op type");
    for (const std::string& name : proto.input()) {
      FW_ASSIGN_OR_RETURN(node.inputs.emplace_back(), Operand(proto, name));
    }
    if (IsConstantNode(proto) && host_.values[node.outputs[0]].is_constant) return absl::OkStatus();

    if (proto.device_configurations_size() > 0) node.pinned = "it is sharded over devices";
    if (document_.model().training_info_size() > 0) {
      node.pinned = "the model has training graphs, which may read any value and change any weight";
    }
    for (const onnx::AttributeProto& attribute : proto.attribute()) {
      if (attribute.has_g() || attribute.graphs_size() > 0) continue;
      FW_ASSIGN_OR_RETURN(node.attributes[attribute.name()], Load(attribute, document_.external()));
    }
    absl::Status status;
    ForEachSubgraph(proto, [&](const std::string& attribute, onnx::GraphProto& graph) {
      if (status.ok()) status = ReadChild(index, attribute, graph);
    });
    return status;
  }

  absl::Status ReadChild(int index, const std::string& attribute, onnx::GraphProto& graph) {
    // Fusing neither adds nor reorders names of this kind, so the path outlasts it.
    const NodeProto& proto = *scope_->nodes[index].proto;
    std::string path = absl::StrCat(scope_->path, scope_->path.empty() ? "" : "/",
                                    proto.output().empty() ? "" : proto.output(0), ".", attribute);
    if (const int earlier = paths_[path]++; earlier > 0) absl::StrAppend(&path, "#", earlier);
    FW_ASSIGN_OR_RETURN(std::unique_ptr<Scope> child,
                        Reader(document_, functions_, graph, this, std::move(path)).Read());
    HostNode& node = host_.nodes[index];
    node.pinned = "it has subgraphs";
    for (const Scope::Source& source : child->values) {
      if (source.outer != kNone) node.captures.push_back(source.outer);
    }
    scope_->children.push_back({index, attribute, std::move(child)});
    return absl::OkStatus();
  }

  // A call that is written back as a call needs all its operands, even those that its body ignores.
  absl::Status ReadCalls() {
    absl::flat_hash_set<std::pair<int, int>> reads;
    for (size_t i = 0; i < host_.nodes.size(); ++i) {
      for (int call = scope_->nodes[i].call; call != kNone; call = scope_->calls[call].call) {
        for (const int value : host_.nodes[i].inputs) reads.emplace(call, value);
      }
    }
    for (int call = static_cast<int>(scope_->calls.size()) - 1; call >= 0; --call) {
      const auto [proto, caller] = scope_->calls[call];
      for (const std::string& name : proto->input()) {
        FW_ASSIGN_OR_RETURN(const int value, Operand(*proto, name));
        if (value != kAbsent && !reads.contains({call, value}))
          host_.values[value].is_output = true;
      }
      for (const std::string& name : proto->output()) {
        FW_ASSIGN_OR_RETURN(const int value, Operand(*proto, name));
        if (value != kAbsent) scope_->values[value].call = caller;
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadOutputs() {
    const onnx::GraphProto& graph = *scope_->proto;
    for (const onnx::ValueInfoProto& output : graph.output()) {
      const int value = Find(output.name());
      if (value == kAbsent) return Invalid("nothing defines the output '", output.name(), "'");
      host_.outputs.push_back(value);
      host_.values[value].is_output = true;
      Declare(value, output);
    }
    for (const onnx::ValueInfoProto& info : graph.value_info()) {
      if (const auto found = index_.find(info.name()); found != index_.end()) {
        Declare(found->second, info);
      }
    }
    const auto keep = [&](const std::string& name) {
      if (const int value = Find(name); value != kAbsent) host_.values[value].is_output = true;
    };
    for (const onnx::TensorAnnotation& annotation : graph.quantization_annotation()) {
      keep(annotation.tensor_name());
      for (const auto& entry : annotation.quant_parameter_tensor_names()) keep(entry.value());
    }
    return absl::OkStatus();
  }

  Document& document_;
  LocalFunctions& functions_;
  Reader* outer_;
  int depth_;
  std::unique_ptr<Scope> scope_;
  HostGraph& host_;
  absl::flat_hash_map<std::string_view, int> index_;  // The keys point into the messages.
  absl::flat_hash_map<std::string, int> paths_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Scope>> ReadScopes(Document& document, LocalFunctions& functions) {
  return Reader(document, functions, *document.model().mutable_graph(), nullptr, "").Read();
}

std::vector<Scope*> Flatten(Scope& root) {
  std::vector<Scope*> all = {&root};
  for (size_t i = 0; i < all.size(); ++i) {  // NOLINT(*-loop-convert): it grows.
    for (const Scope::Child& child : all[i]->children) all.push_back(child.scope.get());
  }
  return all;
}

}  // namespace fusewell::onnx_file
