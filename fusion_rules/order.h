// Sorts a host graph's nodes.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "graph/host_graph.h"

namespace fusewell {

// The host's nodes, each after all that it depends on, and as close to its first reader as can be.
// Fails on a cycle, or on a value with two producers.
absl::StatusOr<std::vector<int>> TopologicalOrder(const HostGraph& host);

// The same, but a graph that is sorted already keeps its order.
absl::StatusOr<std::vector<int>> StableOrder(const HostGraph& host);

}  // namespace fusewell
