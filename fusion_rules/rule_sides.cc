#include "fusion_rules/rule_sides.h"

#include <limits>

#include "absl/algorithm/container.h"
#include "fusion_rules/expansion.h"
#include "graph/formulas.h"
#include "graph/text.h"

namespace fusewell {
namespace {

// Of values that are computed on, and not only returned.
int CountRoundings(const Graph& graph) {
  const auto narrows = [&](ValueId id) {
    const Node& node = graph[id];
    return node.op == Op::kCast && !node.is_static &&
           SizeOf(node.type.dtype) < SizeOf(graph[node.args[0]].type.dtype);
  };
  int count = 0;
  for (ValueId id = 0; id < graph.size(); ++id) count += absl::c_any_of(graph[id].args, narrows);
  return count;
}

// The rule's formula over the op's inputs, computed in fp32.
std::vector<Val> Instantiate(const Pattern& pattern, const Match& match, const Fit& fit,
                             const std::vector<std::optional<Val>>& inputs, Builder& builder) {
  constexpr int64_t kEnd = std::numeric_limits<int64_t>::max();
  const Layout& layout = fit.layout;
  const Val subject = builder[fit.operands[0].id];
  Ints axes = layout.axes();
  for (int64_t& axis : axes) axis += layout.groups() != 0 ? 1 : 0;
  Names names;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Role role = pattern.rule.operands[i].role;
    Val value = Widen(inputs[i].value_or(builder.Scalar(DType::kF32, match.operands[i].number)));
    const bool is_weight = inputs[i] && (role == Role::kAlongRow || role == Role::kPerChannel);
    if (is_weight && subject.rank() && !layout.OtherAxes(role).empty()) {
      value = Unsqueeze(value, layout.OtherAxes(role));
    }
    if (layout.groups() != 0 && value.rank() == layout.rank()) {
      const Val shape = ShapeOf(value);
      const Val outer = Slice(shape, 0, 1);
      const Val split = builder.Vector({layout.groups(), -1});
      value = Reshape(value, Concat({outer, split, Slice(shape, 2, kEnd)}));
    }
    names.emplace(pattern.rule.operands[i].name, value);
  }
  builder.Fail(ParseFormula(pattern.rule.formula, axes, builder, names));
  std::vector<Val> results;
  for (size_t i = 0; i < fit.outputs.size() && builder.status().ok(); ++i) {
    if (fit.outputs[i].value == kAbsent) continue;
    Val value = names.find(ParseOutput(pattern.rule.outputs[i]).first)->second;
    if (layout.groups() != 0) value = Reshape(value, ShapeOf(subject));
    if (pattern.statistics[i] && !fit.keep) value = Squeeze(value, axes);
    results.push_back(Cast(value, builder[fit.outputs[i].id].dtype()));
  }
  return results;
}

}  // namespace

bool RoundsAlike(const Graph& before, const Graph& after) {
  const int added = CountRoundings(after) - CountRoundings(before);
  for (ValueId id = 0; added > 0 && id < before.size(); ++id) {
    const Node& node = before[id];
    const bool computes = KindOf(node.op) == OpKind::kElementwise && node.op != Op::kCast;
    if (computes && !node.is_static && SizeOf(node.type.dtype) == 2) return true;
  }
  return added == 0;
}

OrRefusal<std::pair<Graph, Graph>> BeforeAndAfter(const Site& site, const Pattern& pattern,
                                                  const Match& match, const Fit& fit,
                                                  const Emission& emission,
                                                  const Dialect& dialect) {
  Graph graph = site.body.graph;
  Builder builder(graph);
  const HostGraph& local = emission.graph;
  std::vector<ValueId> ids;
  for (size_t i = 0; i < local.values.size(); ++i) {
    const bool is_new_constant = emission.ports[i].id < 0 && local.values[i].constant;
    ids.push_back(is_new_constant ? graph.AddConstant(*local.values[i].constant)
                                  : emission.ports[i].id);
  }
  bool known = true;
  for (const HostNode& node : local.nodes) {
    std::vector<ValueId> operands;
    for (const int value : node.inputs) operands.push_back(ids[value]);
    const OrRefusal<std::vector<ValueId>> results =
        ExpandNode(local, node, dialect, operands, graph);
    known = static_cast<bool>(results);
    if (!known && &node != &local.nodes.back()) return results.refusal();
    for (size_t i = 0; known && i < node.outputs.size(); ++i) ids[node.outputs[i]] = (*results)[i];
  }

  std::vector<ValueId> before;
  std::vector<ValueId> after;
  for (size_t i = 0; i < fit.outputs.size(); ++i) {
    if (fit.outputs[i].value == kAbsent) continue;
    before.push_back(fit.outputs[i].id);
    if (known) after.push_back(ids[local.nodes.back().outputs[i]]);
  }
  if (!known) {
    std::vector<std::optional<Val>> inputs;
    for (const int value : emission.operands) {
      inputs.push_back(value == kAbsent ? std::nullopt : std::optional(builder[ids[value]]));
    }
    for (const Val value : Instantiate(pattern, match, fit, inputs, builder)) {
      after.push_back(value.id());
    }
    if (!builder.status().ok()) return Refuse(builder.status().message());
  }
  return std::pair(graph.Extract(graph.inputs(), before), graph.Extract(graph.inputs(), after));
}

}  // namespace fusewell
