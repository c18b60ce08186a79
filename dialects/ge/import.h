// A GE graph as a HostGraph.
#pragma once

#include <compare>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "dialects/ge/ge_graph.h"

namespace fusewell {

// A port, by its node's number. Nodes that an edit adds are numbered after those of the graph.
struct GeEnd {
  int node = 0;
  int index = 0;  // kGeControl for a control edge.

  auto operator<=>(const GeEnd&) const = default;
};

struct GeImport {
  // Its nodes have the GeGraph's numbers, and each has a value for every output port.
  HostGraph host;
  std::vector<GeEnd> ends;  // The port of each value.
  // Each node's control edges. In `host` a constant has none, in or out: the nodes behind it wait
  // for what it waits for, as they must even once it has become an attribute.
  std::vector<std::vector<int>> after;
  std::vector<int> listed;  // The values of GeGraph::outputs.
  // The graph names no outputs, so GE takes the results of the nodes that nothing reads.
  bool outputs_are_implied = false;
};

enum class GeConstants : uint8_t { kSmall, kAll };

// Fails on a malformed graph, and with GeConstants::kAll on one whose constants were stripped.
absl::StatusOr<GeImport> ImportGeGraph(const GeGraph& graph,
                                       GeConstants load = GeConstants::kSmall);

// The attributes that mean something to the import. A live node cannot list its own.
std::vector<std::string_view> GeAttributesToRead(std::string_view type);

// Whether this is the type of one of Fusewell's own fused ops.
bool IsGeFusedType(std::string_view type);

}  // namespace fusewell
