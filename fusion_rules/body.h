// Some host nodes, cut out of the imported graph as a graph of their own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fusion_rules/dataflow.h"
#include "graph/graph.h"

namespace fusewell {

struct Body {
  Graph graph;
  std::vector<int> inputs;  // The host values of the graph's inputs and outputs.
  std::vector<int> outputs;
  std::vector<int> support;      // As Replacement::support.
  std::vector<ValueId> origins;  // Each value's number in the imported graph.

  // The value that stands for a host value; -1 if none does.
  ValueId ValueOf(const Imported& imported, int host_value) const;
};

enum class Results : uint8_t { kAll, kReadOutside };

// `nodes` are in order.
Body CutOut(const Dataflow& flow, Nodes nodes, Results results);
// Body::support alone.
std::vector<int> SupportOf(const Imported& imported, Nodes nodes);

// If an input's rank is unknown: the same graph, node for node, with a rank at which it is valid.
// That is good for choosing what to fuse, since a fused op runs on whatever shapes arrive. It
// proves nothing about the graph.
std::optional<Graph> GuessRanks(const Graph& graph);

// Equal for graphs that differ at most in the names of their dimensions.
std::string KeyOf(const Graph& graph);

}  // namespace fusewell
