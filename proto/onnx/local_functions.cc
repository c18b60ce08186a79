#include "proto/onnx/local_functions.h"

#include "absl/container/flat_hash_map.h"
#include "dialects/onnx/ops.h"
#include "graph/status.h"
#include "ops/fused_node.h"
#include "proto/onnx/schemas.h"
#include "proto/onnx/walk.h"

namespace fusewell::onnx_file {
namespace {

using onnx::AttributeProto;
using onnx::FunctionProto;
using onnx::NodeProto;

// An estimate of the memory that a node takes once it is read, and the most that all calls may.
constexpr double kBytesPerNode = 2048;
constexpr double kMaxExpandedNodes = 500'000;

// Attributes can be passed down and multiplied, so their copies have a limit of their own.
constexpr size_t kMaxCopiedMebibytes = 64;

FunctionId IdOf(const FunctionProto& function) {
  return {function.domain(), function.name(), function.overload()};
}
FunctionId IdOf(const NodeProto& call) { return {call.domain(), call.op_type(), call.overload()}; }

const AttributeProto* Named(const google::protobuf::RepeatedPtrField<AttributeProto>& attributes,
                            const std::string& name) {
  const auto found = std::find_if(attributes.begin(), attributes.end(),
                                  [&](const auto& attribute) { return attribute.name() == name; });
  return found == attributes.end() ? nullptr : &*found;
}

// Turns copies of a function's nodes into the nodes of one call.
class Binder {
 public:
  Binder(Document& document, const FunctionProto& function, const NodeProto& call,
         size_t& copied_bytes)
      : document_(document), function_(function), call_(call), copied_bytes_(copied_bytes) {
    const auto result = std::find_if(call.output().begin(), call.output().end(),
                                     [](const std::string& name) { return !name.empty(); });
    prefix_ = !call.name().empty() || result == call.output().end() ? call.name() : *result;
    // Names would otherwise grow with the depth of the calls.
    constexpr size_t kLongest = 200;
    if (prefix_.size() > kLongest) prefix_ = function.name();
    values_[""] = "";
    for (int i = 0; i < function.input_size(); ++i) {
      values_[function.input(i)] = i < call.input_size() ? call.input(i) : "";
    }
  }

  std::vector<NodeProto*> Run() {
    std::vector<int> passed_through;
    for (int i = 0; i < call_.output_size(); ++i) {
      if (!call_.output(i).empty() &&
          !values_.emplace(function_.output(i), call_.output(i)).second) {
        passed_through.push_back(i);
      }
    }
    std::vector<NodeProto*> nodes;
    for (const NodeProto& original : function_.node()) {
      Bind(*nodes.emplace_back(&(document_.NewNode() = original)));
    }
    for (const int i : passed_through) {
      NodeProto& identity = *nodes.emplace_back(&document_.NewNode());
      identity.set_op_type("Identity");
      identity.add_input(values_[function_.output(i)]);
      identity.add_output(call_.output(i));
    }
    return nodes;
  }

 private:
  std::string NewName(const std::string& local) {
    return document_.UniqueName(absl::StrCat(prefix_, "/", local));
  }

  void Rename(std::string& value) {
    const auto [entry, is_new] = values_.try_emplace(value);
    if (is_new) entry->second = NewName(value);
    value = entry->second;
  }

  void Bind(onnx::GraphProto& graph) {
    for (auto* infos :
         {graph.mutable_input(), graph.mutable_output(), graph.mutable_value_info()}) {
      for (onnx::ValueInfoProto& info : *infos) Rename(*info.mutable_name());
    }
    for (auto& tensor : *graph.mutable_initializer()) Rename(*tensor.mutable_name());
    for (auto& tensor : *graph.mutable_sparse_initializer()) {
      Rename(*tensor.mutable_values()->mutable_name());
    }
    for (NodeProto& node : *graph.mutable_node()) Bind(node);
  }

  void Bind(NodeProto& node) {
    for (std::string& value : *node.mutable_input()) Rename(value);
    for (std::string& value : *node.mutable_output()) Rename(value);
    if (!node.name().empty()) node.set_name(NewName(node.name()));
    ForEachSubgraph(node, [&](const std::string& /*name*/, onnx::GraphProto& body) { Bind(body); });
    for (AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.ref_attr_name().empty()) continue;
      const AttributeProto* given = Named(call_.attribute(), attribute.ref_attr_name());
      if (given == nullptr) given = Named(function_.attribute_proto(), attribute.ref_attr_name());
      if (given == nullptr || copied_bytes_ >> 20 >= kMaxCopiedMebibytes) continue;
      copied_bytes_ += given->ByteSizeLong();
      const std::string name = attribute.name();
      attribute = *given;
      attribute.set_name(name);
    }
    erase_if(*node.mutable_attribute(),
             [](const AttributeProto& attribute) { return !attribute.ref_attr_name().empty(); });
  }

  Document& document_;
  const FunctionProto& function_;
  const NodeProto& call_;
  size_t& copied_bytes_;
  std::string prefix_;
  absl::flat_hash_map<std::string, std::string> values_;
};

}  // namespace

LocalFunctions::LocalFunctions(Document& document, bool expand_fused)
    : document_(document), imports_(document.model().opset_import()) {
  for (const FunctionProto& function : document.model().functions()) {
    all_.emplace(IdOf(function), &function);
    for (const auto& entry : function.opset_import()) {
      Import(imports_, entry.domain(), entry.version());
    }
    // For these domains a runtime prefers its kernel to the function.
    const bool has_kernel = onnx_ops::IsDefaultDomain(function.domain()) ||
                            function.domain() == onnx_ops::kRuntimeDomain ||
                            (function.domain() == kDomain && !expand_fused);
    if (!has_kernel && MeansTheSameInline(function)) expandable_.insert(&function);
  }
  in_use_ = Reachable({});
}

bool LocalFunctions::MeansTheSameInline(const FunctionProto& function) const {
  bool same = true;
  ForEachNode(function, [&](const NodeProto& node) {
    const auto own = VersionOf(function.opset_import(), node.domain());
    const auto models = VersionOf(imports_, node.domain());
    same &= !own || own == models || SchemaOf(node, *own) == SchemaOf(node, models.value_or(0));
  });
  return same;
}

const FunctionProto* LocalFunctions::Callee(const NodeProto& node) const {
  if (expandable_.empty()) return nullptr;
  const auto found = all_.find(IdOf(node));
  return found != all_.end() && expandable_.contains(found->second) ? found->second : nullptr;
}

// In nodes, with large attributes counted as many.
absl::StatusOr<double> LocalFunctions::ExpandedSize(const NodeProto& call, int depth) {
  const FunctionProto* function = Callee(call);
  if (function == nullptr) return 0;
  if (const auto found = sizes_.find(function); found != sizes_.end()) return found->second;
  if (depth > kMaxNesting) {
    return Invalid("the function '", function->name(), "' is recursive, or is called more than ",
                   kMaxNesting, " deep");
  }
  absl::StatusOr<double> size = static_cast<double>(function->ByteSizeLong()) / kBytesPerNode;
  ForEachNode(*function, [&](const NodeProto& node) {
    if (!size.ok()) return;
    const absl::StatusOr<double> inner = ExpandedSize(node, depth + 1);
    size = inner.ok() ? *size + *inner + 1 : inner;
  });
  if (size.ok()) sizes_[function] = *size;
  return size;
}

absl::Status LocalFunctions::Check() {
  if (std::ssize(all_) != document_.model().functions_size()) {
    return Invalid("two of its functions have the same name");
  }
  absl::Status status;
  double total = 0;
  ForEachNode(document_.model().graph(), [&](const NodeProto& node) {
    if (!status.ok()) return;
    const absl::StatusOr<double> size = ExpandedSize(node, 1);
    status = size.status();
    total += size.value_or(0);
  });
  if (!status.ok() || total <= kMaxExpandedNodes) return status;
  return Invalid("its function calls expand to more than ", kMaxExpandedNodes, " nodes");
}

absl::StatusOr<std::vector<NodeProto*>> LocalFunctions::Instantiate(const NodeProto& call) {
  const FunctionProto& function = *Callee(call);
  if (call.input_size() > function.input_size() || call.output_size() > function.output_size()) {
    return Invalid("a call of the function '", function.name(), "' has too many inputs or outputs");
  }
  std::vector<NodeProto*> nodes = Binder(document_, function, call, copied_bytes_).Run();
  if (copied_bytes_ >> 20 < kMaxCopiedMebibytes) return nodes;
  return Invalid("its function calls pass more than ", kMaxCopiedMebibytes, " MiB of attributes");
}

std::set<FunctionId> LocalFunctions::Reachable(std::set<FunctionId> roots) const {
  if (all_.empty()) return {};
  std::vector<FunctionId> pending(roots.begin(), roots.end());
  const auto visit = [&](const NodeProto& node) {
    if (all_.contains(IdOf(node)) && roots.insert(IdOf(node)).second) pending.push_back(IdOf(node));
  };
  ForEachNode(document_.model().graph(), visit);
  while (!pending.empty()) {
    const FunctionProto& function = *all_.at(pending.back());
    pending.pop_back();
    ForEachNode(function, visit);
  }
  return roots;
}

void LocalFunctions::EraseAbandoned() {
  std::set<FunctionId> never_used;
  for (const auto& [id, function] : all_) {
    if (!in_use_.contains(id)) never_used.insert(id);
  }
  const std::set<FunctionId> kept = Reachable(std::move(never_used));
  erase_if(*document_.model().mutable_functions(), [&](const FunctionProto& function) {
    return in_use_.contains(IdOf(function)) && !kept.contains(IdOf(function));
  });
}

}  // namespace fusewell::onnx_file
