// What follows for a node from its operands.
#pragma once

#include "absl/status/status.h"
#include "graph/graph.h"

namespace fusewell {

// Fills in node.type, or says why the operands do not fit the op.
absl::Status InferType(const Graph& graph, Node& node);

// Fills in node.is_static and node.contents, once the type is known. A static integer or bool
// always has contents when every shape before it is known.
absl::Status InferContents(const Graph& graph, Node& node);

// A symbol that equals no other.
Expr UnknownDim();
bool IsUnknownDim(const Expr& dim);

// The elements [first, second) of a vector of `length` that a slice node takes.
std::pair<int64_t, int64_t> SliceBounds(const Node& slice, int64_t length);

}  // namespace fusewell
