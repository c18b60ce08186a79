#include "proto/native/graph_reader.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/strip.h"
#include "dialects/native/dialect.h"
#include "fusion_rules/expansion.h"
#include "fusion_rules/order.h"
#include "graph/text.h"
#include "ops/check_fused_nodes.h"
#include "proto/native/attributes.h"
#include "proto/native/constants.h"

namespace fusewell::native {
namespace {

// A few bytes of file must not be able to ask for all of the memory.
constexpr int64_t kMaxFilledElements = int64_t{1} << 26;
constexpr size_t kMaxQuoted = 100;

absl::Status About(std::string_view subject, const absl::Status& status) {
  return status.ok() ? status : Invalid(subject, ": ", status.message());
}

absl::StatusOr<Type> ReadType(const std::string& text) {
  if (text.empty()) return Invalid("it has no type");
  absl::StatusOr<Type> type = ParseType(text);
  if (!type.ok()) {
    return Invalid("in the type \"", text.substr(0, kMaxQuoted), "\", ",
                   absl::StripPrefix(type.status().message(), "line 1, "));
  }
  for (const Expr& dim : type->shape.value_or(Shape{})) {
    if (!dim.constant() && dim.Symbols().empty()) {
      return Invalid("a dimension overflows, has too many terms or divides by zero");
    }
  }
  FW_RETURN_IF_ERROR(CheckSize(*type));
  return type;
}

bool Contradict(const Type& a, const Type& b) {
  const auto may_be_equal = [](const Expr& x, const Expr& y) {
    return !x.constant() || !y.constant() || x == y;
  };
  return a.dtype != b.dtype ||
         (a.shape && b.shape && !std::ranges::equal(*a.shape, *b.shape, may_be_equal));
}

class Reader {
 public:
  Reader(const pb::Graph& message, const Locations& locations)
      : message_(message), locations_(locations) {}

  absl::StatusOr<HostGraph> Read() && {
    host_.name = message_.name();
    for (int i = 0; i < message_.constant_size(); ++i) {
      const pb::Constant& constant = message_.constant(i);
      FW_RETURN_IF_ERROR(At("constant", i, constant.name(), AddConstant(constant)));
    }
    for (int i = 0; i < message_.input_size(); ++i) {
      FW_RETURN_IF_ERROR(At("input", i, message_.input(i).name(), AddInput(message_.input(i))));
    }
    for (int i = 0; i < message_.node_size(); ++i) FW_RETURN_IF_ERROR(AtNode(i, AddNode(i)));
    for (int i = 0; i < message_.node_size(); ++i) FW_RETURN_IF_ERROR(AtNode(i, Connect(i)));

    if (message_.output().empty()) return Invalid("the graph has no output");
    for (int i = 0; i < message_.output_size(); ++i) {
      const absl::StatusOr<int> value = Find(message_.output(i));
      FW_RETURN_IF_ERROR(locations_.At("output", i, About("an output", value.status())));
      host_.outputs.push_back(*value);
      host_.values[*value].is_output = true;
    }

    FW_ASSIGN_OR_RETURN(const std::vector<int> order, TopologicalOrder(host_));
    Expansion whole(host_, NativeDialect());
    for (const int i : order) FW_RETURN_IF_ERROR(AtNode(i, InferTypes(host_.nodes[i], whole)));
    FW_RETURN_IF_ERROR(CheckFusedNodes(host_));
    return std::move(host_);
  }

 private:
  absl::Status At(std::string_view field, int index, const std::string& name,
                  const absl::Status& status) const {
    if (status.ok()) return status;
    return locations_.At(field, index, About(absl::StrCat(field, " '", name, "'"), status));
  }
  absl::Status AtNode(int index, const absl::Status& status) const {
    return At("node", index, host_.nodes[index].name, status);
  }

  absl::StatusOr<int> Define(const std::string& name, Type type) {
    if (name.empty()) return Invalid("it has no name");
    const int index = static_cast<int>(host_.values.size());
    if (!values_.emplace(name, index).second) return Invalid("'", name, "' is defined twice");
    host_.values.push_back({name, std::move(type)});
    return index;
  }

  absl::StatusOr<int> Find(const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) return Invalid("'", name, "' is not defined");
    return found->second;
  }

  absl::Status AddConstant(const pb::Constant& constant) {
    FW_ASSIGN_OR_RETURN(const Type type, ReadType(constant.type()));
    FW_RETURN_IF_ERROR(CheckConstant(constant, type));
    const int64_t elements = ElementCount(type.shape.value()).constant().value();
    if (constant.has_fill()) {
      if (elements > kMaxFilledElements - filled_) {
        return Invalid("'fill' makes at most ", kMaxFilledElements, " elements in one graph");
      }
      filled_ += elements;
    }
    FW_ASSIGN_OR_RETURN(const int index, Define(constant.name(), type));
    HostValue& value = host_.values[index];
    value.is_constant = true;
    if (elements <= kMaxLoadedElements) {
      value.constant = std::make_shared<const Tensor>(LoadConstant(constant, type));
    }
    return absl::OkStatus();
  }

  absl::Status AddInput(const pb::Input& input) {
    FW_ASSIGN_OR_RETURN(Type type, ReadType(input.type()));
    FW_ASSIGN_OR_RETURN(const int index, Define(input.name(), std::move(type)));
    host_.inputs.push_back(index);
    return absl::OkStatus();
  }

  absl::Status AddNode(int index) {
    const pb::Node& from = message_.node(index);
    HostNode& node = host_.nodes.emplace_back(HostNode{from.name(), from.op(), from.domain()});
    if (node.name.empty() && !from.output().empty()) node.name = from.output(0);
    if (from.op().empty()) return Invalid("it has no op");
    if (from.output().empty()) return Invalid("it has no output");
    if (!from.name().empty() && !node_names_.insert(from.name()).second) {
      return Invalid("another node has this name");
    }
    if (from.type().empty() && !IsNativeOp(node)) {
      return Invalid("'", node.op, "' is not an op that Fusewell knows; to keep it as an opaque ",
                     "op, give its 'type'");
    }
    if (!from.type().empty() && from.type_size() != from.output_size()) {
      return Invalid("it needs one 'type' for each output");
    }
    FW_ASSIGN_OR_RETURN(node.attributes, ReadAttributes(from));

    node.outputs.assign(from.output_size(), kAbsent);
    for (int i = 0; i < from.output_size(); ++i) {
      if (from.output(i).empty()) continue;
      FW_ASSIGN_OR_RETURN(Type type, from.type().empty() ? Type{} : ReadType(from.type(i)));
      FW_ASSIGN_OR_RETURN(node.outputs[i], Define(from.output(i), std::move(type)));
    }
    return absl::OkStatus();
  }

  absl::Status Connect(int index) {
    for (const std::string& name : message_.node(index).input()) {
      FW_ASSIGN_OR_RETURN(const int value, name.empty() ? kAbsent : Find(name));
      host_.nodes[index].inputs.push_back(value);
    }
    return absl::OkStatus();
  }

  absl::Status InferTypes(const HostNode& node, Expansion& whole) {
    if (!IsNativeOp(node)) return absl::OkStatus();
    if (const std::optional<Refusal> refusal = whole.Expand(node)) return Invalid(refusal->reason);
    for (const int index : node.outputs) {
      if (index == kAbsent) continue;
      HostValue& value = host_.values[index];
      const ValueId id = whole.IdOf(index);
      if (value.type.dtype != DType::kOther && Contradict(value.type, whole.graph()[id].type)) {
        return Invalid("'", value.name, "' is ", ToString(whole.graph()[id].type), ", not ",
                       ToString(value.type));
      }
      if (value.type.shape) whole.graph().Refine(id, *value.type.shape);
      value.type = whole.graph()[id].type;
    }
    return absl::OkStatus();
  }

  const pb::Graph& message_;
  const Locations& locations_;
  HostGraph host_;
  int64_t filled_ = 0;
  absl::flat_hash_map<std::string_view, int> values_;
  absl::flat_hash_set<std::string_view> node_names_;
};

}  // namespace

absl::StatusOr<HostGraph> ReadGraph(const pb::Graph& message, const Locations& locations) {
  return Reader(message, locations).Read();
}

}  // namespace fusewell::native
