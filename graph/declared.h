// Whether the shapes that arrive are those that were declared.
#pragma once

#include <optional>

#include "absl/types/span.h"
#include "graph/graph.h"

namespace fusewell {

// A symbol is bound to the first extent that it meets. An unknown rank admits every shape.
bool IsAsDeclared(const std::optional<Shape>& declared, const Ints& dims, Bindings& bindings);

// Whether inputs of these shapes give every value of `graph` the shape that it has now.
bool IsAsDeclared(const Graph& graph, absl::Span<const Ints> input_dims);

}  // namespace fusewell
