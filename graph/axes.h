// Lists of axes, and the rows that they select.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "graph/graph.h"

namespace fusewell {

// No value has a higher rank.
inline constexpr int64_t kMaxAxes = 64;

// first, first + 1, ..., end - 1
Ints AxesBetween(int64_t first, int64_t end);

// The axes that a reduction, squeeze or unsqueeze names, sorted and counted from the front.
absl::StatusOr<Ints> NormalizeAxes(const Ints& axes, int64_t rank);

// The dimensions that a node reduces. Nothing unless it is a reduction whose operand has a rank.
std::optional<Shape> ReducedDims(const Graph& graph, ValueId reduction);
// Their product.
std::optional<Expr> RowLength(const Graph& graph, ValueId reduction);

}  // namespace fusewell
