#include "fusion_rules/region.h"

#include <algorithm>

namespace fusewell {

bool KeepsNumbers(const Graph& graph, const Node& node) {
  if (node.op != Op::kCast) return KindOf(node.op) == OpKind::kView;
  const DType from = graph[node.args[0]].type.dtype;
  return from == node.type.dtype || (ComputesInF32(from) && node.type.dtype == DType::kF32);
}

OrRefusal<Region> Region::Of(const Graph& graph, bool guessed) {
  OrRefusal<LoopNest> nest = LoopNest::Of(graph);
  if (!nest) return nest.refusal();
  return Region(graph, *std::move(nest), guessed);
}

Region::Region(const Graph& graph, LoopNest nest, bool guessed)
    : graph_(&graph), nest_(std::move(nest)), guessed_(guessed) {
  const auto repeats = [&](const Node& node, ValueId earlier) {
    const Node& other = graph[earlier];
    if (other.op != node.op || other.type.dtype != node.type.dtype) return false;
    if (node.op == Op::kConstant) return *other.constant == *node.constant;
    if (KindOf(node.op) != OpKind::kElementwise) return false;
    const auto same = [&](ValueId a, ValueId b) { return originals_[a] == originals_[b]; };
    return std::ranges::equal(node.args, other.args, same) ||
           ((node.op == Op::kAdd || node.op == Op::kMul) && same(node.args[0], other.args[1]) &&
            same(node.args[1], other.args[0]));
  };
  for (ValueId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (first_reduction_ < 0 && KindOf(node.op) == OpKind::kReduce) first_reduction_ = id;
    ValueId same = KeepsNumbers(graph, node) ? node.args[0] : 0;
    while (same < id && !KeepsNumbers(graph, node) && !repeats(node, same)) ++same;
    originals_.push_back(same < id ? originals_[same] : id);
  }
}

bool Region::ReducesRow(ValueId reduction) const {
  const Node& node = graph()[reduction];
  if (nest_.reduced() != 0) return nest_.SetOf(node.args[0]) != nest_.SetOf(reduction);
  return node.axes == graph()[first_reduction_].axes;  // A row of one element.
}

bool Region::VariesAlongRow(ValueId value) const {
  return nest_.reduced() == 0 || (nest_.SetOf(value) & nest_.reduced()) != 0;
}

std::vector<ValueId> Region::Subjects(bool of_reduction) const {
  std::vector<bool> wanted(graph().size(), !of_reduction);
  std::vector<ValueId> subjects;
  for (ValueId id = graph().size() - 1; id >= 0; --id) {
    const Node& node = graph()[id];
    if (wanted[id] || KindOf(node.op) == OpKind::kReduce) {
      for (const ValueId arg : DataOperands(node)) wanted[arg] = true;
    }
    if (wanted[id] && originals_[id] == id && !node.is_static && ComputesInF32(node.type.dtype) &&
        (!of_reduction || nest_.SetOf(id) == nest_.all())) {
      subjects.push_back(id);
    }
  }
  return subjects;
}

bool Region::HoldsAtAnyRank(absl::Span<const ValueId> values) const {
  const Node* first = nullptr;
  bool dropped_axes = false;
  for (const ValueId id : values) {
    const Node& node = graph()[id];
    if (KindOf(node.op) == OpKind::kView) return false;
    for (const ValueId arg : DataOperands(node)) {
      const Node& operand = graph()[arg];
      if (operand.is_static && (operand.op != Op::kConstant || !operand.constant->dims().empty())) {
        return false;
      }
    }
    if (KindOf(node.op) != OpKind::kReduce) {
      // A statistic without its axes lines up with the row only at some ranks.
      if (dropped_axes && VariesAlongRow(id) && std::ranges::any_of(node.args, [&](ValueId arg) {
            return !VariesAlongRow(arg) && !graph()[arg].is_static;
          })) {
        return false;
      }
      continue;
    }
    if (first != nullptr && first->axes != node.axes) return false;
    first = &node;
    dropped_axes |= !node.keep;
  }
  return true;
}

}  // namespace fusewell
