// Random graphs, and random changes to a graph.
#pragma once

#include <optional>
#include <string>

#include "graph/graph.h"
#include "test/fusion/host.h"
#include "test/support/random.h"

namespace fusewell::test {

struct SourceOptions {
  int steps = 12;  // The most statements.
  // The source is also a graph in the text form, and the kernels can compute all of it.
  bool plain = false;
};

// A source for ReadSource, rich in what misleads a matcher: shared values, views, casts, square
// shapes, extents of 0 and 1, and reductions over the wrong axes.
std::string RandomSource(Random& random, SourceOptions options);

// Hides some of what is known of each shape.
Blur RandomBlur(Random& random);

// The same formula, as another exporter might write it. `graph` has static shapes.
Graph Respell(const Graph& graph, Random& random);

// `graph` with one op, operand, constant, axis or output changed, if that is well formed.
std::optional<Graph> Mutate(const Graph& graph, Random& random);

}  // namespace fusewell::test
