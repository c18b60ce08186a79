#include "fusion_rules/import.h"

#include <algorithm>

#include "fusion_rules/expansion.h"
#include "fusion_rules/order.h"
#include "graph/axes.h"
#include "ops/computable.h"
#include "ops/loop_nest.h"

namespace fusewell {
namespace {

// Shape arithmetic beyond these limits is left to the host, which keeps copying it linear.
constexpr size_t kMaxSources = 8;
constexpr int kMaxCone = 1024;

// One reduction that equals `outer` of `inner`.
std::optional<Node> Merged(const Graph& graph, const Node& inner, const Node& outer) {
  if (inner.op != outer.op || inner.keep != outer.keep || inner.axes.empty()) return std::nullopt;
  const std::optional<Shape>& shape = graph[inner.args[0]].type.shape;
  if (!shape) return std::nullopt;
  const int64_t rank = std::ssize(*shape);
  Node merged = inner;
  merged.axes = NormalizeAxes(inner.axes, rank).value();
  Ints remaining = AxesBetween(0, rank);
  std::erase_if(remaining, [&](int64_t axis) {
    return !inner.keep && std::ranges::binary_search(merged.axes, axis);
  });
  const absl::StatusOr<Ints> named = NormalizeAxes(outer.axes, std::ssize(remaining));
  if (!named.ok()) return std::nullopt;
  for (const int64_t axis : *named) merged.axes.push_back(remaining[axis]);
  merged.axes = outer.axes.empty() ? Ints() : NormalizeAxes(merged.axes, rank).value();
  return merged;
}

class Importer {
 public:
  Importer(const HostGraph& host, const Dialect& dialect, Imported& result)
      : host_(host),
        dialect_(dialect),
        graph_(result.graph),
        nodes_(result.nodes),
        values_(result.values),
        reads_(host.values.size()),
        awaited_(host.nodes.size()) {
    nodes_.resize(host.nodes.size());
    values_.resize(host.values.size());
    for (int n = 0; n < std::ssize(host.nodes); ++n) {
      const HostNode& node = host.nodes[n];
      for (const int value : Present(node.outputs)) values_[value].producer = n;
      for (const int value : Present(node.inputs)) ++reads_[value];
      for (const int value : node.captures) ++reads_[value];
      for (const int earlier : node.after) awaited_[earlier] = true;
    }
    for (int value = 0; value < std::ssize(values_); ++value) {
      if (values_[value].producer == kAbsent) AddSource(value);
    }
  }

  void Add(int index, std::string_view kept) {
    const HostNode& node = host_.nodes[index];
    const Indices outputs = Present(node.outputs);
    ImportedNode& result = nodes_[index];
    result.inputs = Present(node.inputs);
    const bool tied = awaited_[index] || !node.after.empty();
    result.removable = !tied && node.pinned.empty();
    if (IsConstantNode(host_, node) && node.after.empty()) {
      result.standing = Standing::kSupport;
      for (const int value : outputs) AddSource(value);
      return;
    }

    result.first = graph_.size();
    std::optional<Refusal> refusal = Expand(node);
    const bool expanded = !refusal;
    result.removable &= expanded;
    result.end = graph_.size();
    if (!node.pinned.empty()) refusal = Refuse(node.pinned);
    if (!refusal && !node.captures.empty()) refusal = Refuse("it has a subgraph");
    if (!refusal && IsFusedNode(node)) refusal = Refuse("it is already fused");
    for (ValueId id = result.first; id < result.end && !refusal; ++id) {
      refusal = WhyNotComputable(graph_, id);
      if (const Node& step = graph_[id];
          step.op == Op::kSqueeze && step.axes.empty() && !step.type.shape) {
        refusal = Refuse("the rank of its result depends on the extents that arrive");
      }
      if (result.reduction < 0 && KindOf(graph_[id].op) == OpKind::kReduce) result.reduction = id;
    }
    const bool fixed = expanded && std::ranges::all_of(result.inputs, [&](int value) {
                         return values_[value].fixed;
                       });
    for (const int value : outputs) values_[value].fixed = fixed;
    if (!refusal && !tied && Fold(node, result)) return;

    const auto is_read = [&](int value) {
      return reads_[value] > 0 || host_.values[value].is_output;
    };
    const auto is_shape = [&](int value) {
      const Node& primitive = graph_[values_[value].primitive];
      return primitive.is_static && !IsFloat(primitive.type.dtype);
    };
    if (!refusal && fixed) refusal = Refuse("its inputs are constants, which the host folds");
    if (!refusal && std::ranges::any_of(outputs, is_shape)) refusal = Refuse("it computes a shape");
    if (!refusal && std::ranges::none_of(outputs, is_read)) refusal = Refuse("nothing reads it");
    if (!refusal && !kept.empty()) refusal = Refuse(kept);
    if (!refusal) {
      result.standing = Standing::kFusable;
      AbsorbInnerReduction(node, result);
      return;
    }
    result.reason = std::move(refusal->reason);
    MakeOpaque(outputs, result, expanded);
  }

 private:
  static Indices Present(const std::vector<int>& values) {
    Indices present;
    std::ranges::remove_copy(values, std::back_inserter(present), kAbsent);
    return present;
  }

  void AddSource(int value) {
    const HostValue& source = host_.values[value];
    ImportedValue& result = values_[value];
    result.fixed = source.is_constant;
    const bool loaded = source.is_constant && source.constant != nullptr &&
                        source.constant->dtype() != DType::kOther;
    if (!loaded) {
      result.primitive = graph_.AddInput(source.type);
      return;
    }
    result.primitive = *graph_.Add({.op = Op::kConstant, .constant = source.constant});
    result.folded = IsFoldable(result.primitive);
  }

  // Gives each output a primitive of its own, with all that the host knows about its shape.
  std::optional<Refusal> Expand(const HostNode& node) {
    absl::InlinedVector<ValueId, 4> operands;
    for (const int value : node.inputs) {
      operands.push_back(value == kAbsent ? -1 : values_[value].primitive);
    }
    const ValueId first = graph_.size();
    OrRefusal<std::vector<ValueId>> results = ExpandNode(host_, node, dialect_, operands, graph_);
    if (!results) return results.refusal();
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] == kAbsent) continue;
      ValueId& id = (*results)[i];
      const DType dtype = graph_[id].type.dtype;
      const Type& declared = host_.values[node.outputs[i]].type;
      if (declared.dtype != DType::kOther && declared.dtype != dtype) {
        return Refuse("its result is declared ", NameOf(declared.dtype), " but computed as ",
                      NameOf(dtype));
      }
      if (id < first || std::ranges::count(*results, id) > 1) {
        const absl::StatusOr<ValueId> copy =
            graph_.Add({.op = Op::kCast, .args = {id}, .type = {dtype}});
        if (!copy.ok()) return Refuse(copy.status().message());
        id = *copy;
      }
      if (declared.shape) graph_.Refine(id, *declared.shape);
      values_[node.outputs[i]].primitive = id;
    }
    return std::nullopt;
  }

  // Shape arithmetic, or one number, which may be spread over a shape.
  bool IsFoldable(ValueId id, int depth = 0) const {
    const Node& node = graph_[id];
    if (!node.is_static || depth > 8) return false;
    if (!IsFloat(node.type.dtype) || IsUniform(node)) return true;
    return node.op != Op::kConstant && std::ranges::all_of(DataOperands(node), [&](ValueId arg) {
             return IsFoldable(arg, depth + 1);
           });
  }

  bool Fold(const HostNode& node, ImportedNode& result) {
    const Indices outputs = Present(node.outputs);
    if (result.reduction >= 0 || outputs.empty()) return false;
    for (const int value : outputs) {
      if (!IsFoldable(values_[value].primitive)) return false;
    }
    Indices sources;
    int cone = 1;
    for (const int value : result.inputs) {
      const ImportedValue& input = values_[value];
      // A fused op could not take it as an input.
      if (graph_[input.primitive].type.dtype == DType::kOther) return false;
      if (input.folded && input.producer != kAbsent) cone += nodes_[input.producer].cone;
      for (const int source : input.folded ? input.sources : Indices{value}) {
        if (std::ranges::count(sources, source) == 0) sources.push_back(source);
      }
    }
    if (sources.size() > kMaxSources || cone > kMaxCone) return false;
    result.standing = Standing::kSupport;
    result.cone = cone;
    result.reason = "it computes a shape or a constant";
    for (const int value : outputs) {
      values_[value].folded = true;
      values_[value].sources = sources;
    }
    return true;
  }

  bool IsOneReduction(const ImportedNode& node) const {
    return node.standing == Standing::kFusable && node.removable && node.end == node.first + 1 &&
           node.reduction == node.first && graph_[node.first].op != Op::kVariance;
  }

  // mean(mean(x, axes=[3]), axes=[2]) is one mean over both axes, and likewise for the others.
  void AbsorbInnerReduction(const HostNode& node, ImportedNode& outer) {
    if (!IsOneReduction(outer)) return;
    const auto* between = std::ranges::find_if(outer.inputs, [&](int value) {
      return values_[value].primitive == graph_[outer.first].args[0];
    });
    if (between == outer.inputs.end() || reads_[*between] != 1 ||
        host_.values[*between].is_output) {
      return;
    }
    const int producer = values_[*between].producer;
    if (producer == kAbsent || !IsOneReduction(nodes_[producer]) ||
        host_.nodes[producer].scope != node.scope || nodes_[producer].absorbed.size() >= 8) {
      return;
    }
    ImportedNode& inner = nodes_[producer];
    const std::optional<Node> merged = Merged(graph_, graph_[inner.first], graph_[outer.first]);
    if (!merged) return;
    const std::optional<Shape> shape = graph_[outer.first].type.shape;
    graph_.Truncate(outer.first);
    FW_ASSERT(graph_.Add(*merged).ok());
    if (shape) graph_.Refine(outer.first, *shape);
    inner.standing = Standing::kAbsorbed;
    inner.reason = "the reduction that reads it was left too";
    outer.absorbed = inner.absorbed;
    outer.absorbed.push_back(producer);
    outer.inputs.erase(between);
    outer.inputs.insert(outer.inputs.begin(), inner.inputs.begin(), inner.inputs.end());
  }

  // Of the node's meaning only the types of its results remain.
  void MakeOpaque(const Indices& outputs, ImportedNode& result, bool expanded) {
    absl::InlinedVector<Type, 2> types;
    for (const int value : outputs) {
      types.push_back(expanded ? graph_[values_[value].primitive].type : host_.values[value].type);
    }
    graph_.Truncate(result.first);
    result.end = result.first;
    result.reduction = -1;
    for (size_t i = 0; i < outputs.size(); ++i) {
      values_[outputs[i]].primitive = graph_.AddInput(std::move(types[i]));
    }
  }

  const HostGraph& host_;
  const Dialect& dialect_;
  Graph& graph_;
  std::vector<ImportedNode>& nodes_;
  std::vector<ImportedValue>& values_;
  std::vector<int> reads_;
  std::vector<bool> awaited_;  // The start of a control edge.
};

}  // namespace

absl::StatusOr<Imported> Import(const HostGraph& host, const Dialect& dialect,
                                const std::vector<std::string>& keeps) {
  Imported result{.host = &host};
  FW_ASSIGN_OR_RETURN(result.order, TopologicalOrder(host));
  Importer importer(host, dialect, result);
  for (const int node : result.order) {
    importer.Add(node, keeps.empty() ? std::string_view() : keeps[node]);
  }
  return result;
}

}  // namespace fusewell
