// The pass's answer: "replace these nodes by those". The host applies it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/host_graph.h"

namespace fusewell {

struct Replacement {
  // The host nodes that go, in topological order. All replacements together leave no cycle.
  std::vector<int> nodes;
  // Constant nodes and shape arithmetic that `nodes` read and that `emitted` does not need, in
  // topological order. They may have other readers; Patch::dead_nodes has those that do not.
  // `support` and `nodes` together compute a fused node's outputs from its inputs and from
  // loaded constants.
  std::vector<int> support;
  // In order. One fused node, whose op has no number yet, in the domain ai.fusewell; or a rule's
  // op, after any Reshape that its operands need. Every result of `nodes` that is read elsewhere
  // is an output here.
  std::vector<HostNode> emitted;
  // If a fused node's program is not its nodes' formula as written: that formula, with the shapes
  // under which the two are equal.
  std::shared_ptr<const Graph> written;
  // The instance of Report::fused that this is.
  int group = 0;
};

struct Patch {
  std::vector<Replacement> replacements;
  // Values that emitted nodes add, numbered from HostGraph::values.size(): new constants, and
  // results that nothing reads. Their names are unique within this HostGraph.
  std::vector<HostValue> new_values;
  // Nodes outside the replacements, and constants without a node, that were read only by nodes
  // that go. A constant that belongs to an enclosing graph may still have readers there.
  std::vector<int> dead_nodes;
  std::vector<int> dead_constants;
};

}  // namespace fusewell
