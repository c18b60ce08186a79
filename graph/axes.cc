#include "graph/axes.h"

#include <algorithm>

#include "graph/status.h"

namespace fusewell {

Ints AxesBetween(int64_t first, int64_t end) {
  Ints axes;
  for (int64_t axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

absl::StatusOr<Ints> NormalizeAxes(const Ints& axes, int64_t rank) {
  Ints result = axes;
  for (int64_t& axis : result) {
    if (axis < -rank || axis >= rank)
      return Invalid("axis ", axis, " is out of range at rank ", rank);
    if (axis < 0) axis += rank;
  }
  std::ranges::sort(result);
  result.erase(std::unique(result.begin(), result.end()), result.end());
  return result;
}

std::optional<Shape> ReducedDims(const Graph& graph, ValueId reduction) {
  const Node& node = graph[reduction];
  if (KindOf(node.op) != OpKind::kReduce) return std::nullopt;
  const std::optional<Shape>& shape = graph[node.args[0]].type.shape;
  if (!shape || node.axes.empty()) return shape;
  const absl::StatusOr<Ints> axes = NormalizeAxes(node.axes, std::ssize(*shape));
  if (!axes.ok()) return std::nullopt;
  Shape row;
  for (const int64_t axis : *axes) row.push_back((*shape)[axis]);
  return row;
}

std::optional<Expr> RowLength(const Graph& graph, ValueId reduction) {
  const std::optional<Shape> row = ReducedDims(graph, reduction);
  return row ? std::optional(ElementCount(*row)) : std::nullopt;
}

}  // namespace fusewell
