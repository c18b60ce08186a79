// A body whose primitives share one nest of loops.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "ops/loop_nest.h"

namespace fusewell {

// Whether a node is a view or a cast that rounds nothing.
bool KeepsNumbers(const Graph& graph, const Node& node);

// Within a region a view changes nothing, and every reduction runs over the same row.
class Region {
 public:
  // `graph` has ranks and outlives the region. `guessed` says that GuessRanks supplied them.
  static OrRefusal<Region> Of(const Graph& graph, bool guessed);

  const Graph& graph() const { return *graph_; }
  const LoopNest& nest() const { return nest_; }
  bool guessed() const { return guessed_; }

  // The first value that holds the same numbers: before any view or widening cast, and before a
  // second copy of the same arithmetic.
  ValueId Original(ValueId value) const { return originals_[value]; }
  // Whether a reduction runs over the row, and not merely over other axes of extent 1.
  bool ReducesRow(ValueId reduction) const;
  bool VariesAlongRow(ValueId value) const;
  // The originals that could be a formula's subject, the latest first.
  std::vector<ValueId> Subjects(bool of_reduction) const;
  // Whether these values mean the same at any rank, so that a guessed one does no harm.
  bool HoldsAtAnyRank(absl::Span<const ValueId> values) const;

 private:
  Region(const Graph& graph, LoopNest nest, bool guessed);

  const Graph* graph_;
  LoopNest nest_;
  bool guessed_;
  std::vector<ValueId> originals_;
  ValueId first_reduction_ = -1;
};

}  // namespace fusewell
