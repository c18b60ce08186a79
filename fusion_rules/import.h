// A host graph as primitives.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "fusion_rules/dialect.h"
#include "graph/graph.h"
#include "graph/host_graph.h"

namespace fusewell {

// The host's nodes, each after all that it depends on. Fails on a cycle, or on a value with two
// producers.
absl::StatusOr<std::vector<int>> TopologicalOrder(const HostGraph& host);

// One node's meaning. Unlike Dialect::Expand it also reads Fusewell's fused nodes, and it turns an
// error in the builder into a refusal. Nothing is added to `graph` on a refusal.
// `operands` has one entry per node input, -1 for an absent one.
OrRefusal<std::vector<ValueId>> ExpandNode(const HostGraph& host, const HostNode& node,
                                           const Dialect& dialect,
                                           absl::Span<const ValueId> operands, Graph& graph);

}  // namespace fusewell
