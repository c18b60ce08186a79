// Who waits for whom among a host graph's nodes, kept up to date as nodes are merged.
//
// Shape arithmetic is seen through: a node that reads `Shape(x)` counts as a reader of x.
#pragma once

#include <vector>

#include "absl/types/span.h"
#include "fusion_rules/import.h"

namespace fusewell {

using Nodes = absl::Span<const int>;

class Dataflow {
 public:
  explicit Dataflow(const Imported& imported);

  const Imported& imported() const { return imported_; }
  const HostGraph& host() const { return *imported_.host; }

  // The values that a node reads, each once, none of them folded.
  const Indices& Reads(int node) const { return reads_[node]; }
  const Indices& Readers(int value) const { return readers_[value]; }
  // Whether the value is needed even if all of `nodes` go.
  bool IsReadOutside(int value, Nodes nodes) const;
  // Notes that an emitted node reads the value.
  void Expose(int value) { escapes_[value] = true; }
  // Whether other nodes need the shape arithmetic that `node` reads, beside those of `nodes`.
  bool SharesSupport(int node, Nodes nodes) const;

  // Fusable, and neither merged nor settled.
  bool IsFree(int node) const { return free_[node]; }
  void Settle(int node) { free_[node] = false; }
  // A node's place in a topological order.
  int Position(int node) const { return positions_[node]; }
  void Sort(std::vector<int>& nodes) const;

  // Whether `nodes`, which could be one node, still could with `node` among them: no path may
  // leave them and come back. The search is bounded, and where it gives up the answer is no.
  bool CanJoin(Nodes nodes, int node);
  // Makes them one node. They are in order.
  void Merge(Nodes nodes);

 private:
  void AddReads(int node);
  bool Returns(int node, const std::vector<Indices>& edges, Nodes nodes, int low, int high);

  const Imported& imported_;
  std::vector<Indices> reads_;
  std::vector<Indices> readers_;
  std::vector<Indices> support_readers_;  // The direct readers of shape arithmetic.
  std::vector<bool> escapes_;
  std::vector<bool> free_;

  std::vector<int> units_;  // The node that stands for each node, itself until it is merged.
  std::vector<Indices> before_;
  std::vector<Indices> after_;
  std::vector<int> order_;  // kAbsent where a merged node was.
  std::vector<int> positions_;
  std::vector<int> marks_;
  int mark_ = 0;
};

}  // namespace fusewell
