// Finds the one nest of loops that a set of primitives runs over.
//
// Every dimension of every value starts as a loop of its own. Each node then says which loops are
// the same: broadcasting pairs them from the end, a transpose permutes them, and a reshape splits
// them until both shapes are made of the same pieces. Views disappear that way, and a graph that
// only looks like a row-wise op shows itself: in `x - mean(x, axes=[1], keepdims=0)` both
// dimensions of x turn out to be the same loop.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "graph/graph.h"
#include "graph/status.h"
#include "ops/tile_program.h"

namespace fusewell {

using LoopSet = uint64_t;  // One bit per loop.

class LoopNest {
 public:
  // The nest of these elementwise, reducing and view nodes. They and their operands need ranks.
  // Two symbolic extents that meet are taken to be equal.
  static OrRefusal<LoopNest> Of(const Graph& graph, absl::Span<const ValueId> nodes);
  // The nest of all that the graph computes from tensor data.
  static OrRefusal<LoopNest> Of(const Graph& graph);

  const std::vector<Loop>& loops() const { return loops_; }
  LoopSet all() const { return all_; }
  LoopSet reduced() const { return reduced_; }

  // The loops along which a value varies. None for a value outside the nest.
  LoopSet SetOf(ValueId value) const { return sets_[value]; }
  // As Access::dims.
  std::vector<std::vector<int>> DimsOf(ValueId value) const;
  // Those loops as one list, outermost first.
  std::vector<int> OrderOf(ValueId value) const;

  // Whether a stage over the loops `space` stores each element of `value` exactly once.
  bool CanStore(ValueId value, LoopSet space) const {
    return sets_[value] == space || sets_[value] == (space & ~reduced_);
  }

 private:
  class Solver;
  static constexpr int8_t kEndOfDim = -1;

  std::vector<Loop> loops_;
  LoopSet all_ = 0;
  LoopSet reduced_ = 0;
  std::vector<LoopSet> sets_;
  std::vector<absl::InlinedVector<int8_t, 16>> dims_;  // Each dimension's loops, then kEndOfDim.
};

// The operands whose elements a node reads: not a view's shape, nor the operand of `shape`.
absl::Span<const ValueId> DataOperands(const Node& node);

// Whether a node is worked out once per stage, from constants and shapes, and needs no loop.
bool IsUniform(const Node& node);

// The nodes that run in loops to compute the graph's outputs, in order.
std::vector<ValueId> LoopedNodes(const Graph& graph);

}  // namespace fusewell
