// Finds regions: convex sets of host nodes that run over one nest of loops.
#pragma once

#include <vector>

#include "fusion_rules/dataflow.h"
#include "graph/status.h"

namespace fusewell {

// A set of a region's nodes fits one word.
inline constexpr int kMaxRegionNodes = 64;

// The free nodes around `seed` that could be one node with it, in the order in which they joined.
// Shapes are not looked at. Reductions join only a seed that reduces.
std::vector<int> Grow(Dataflow& flow, int seed);

struct TrimOptions {
  bool share_support = true;  // As in PassOptions.
  bool must_gain = true;      // A rule may want even a node that is one pass over memory already.
};

// The part of what Grow returned that shares the seed's loops and is worth fusing, in order.
OrRefusal<std::vector<int>> Trim(const Dataflow& flow, Nodes grown, TrimOptions options);

// The number of elements in a reduction's row, if its operand has a rank.
std::optional<Expr> RowLength(const Graph& graph, ValueId reduction);

}  // namespace fusewell
