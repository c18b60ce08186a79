// Turns a body of primitives into tile programs.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "ops/tile_program.h"

namespace fusewell {

// The stages that compute the outputs of `body`, in order. Every input needs a rank.
//
// A region of the pass is one stage. When the shapes that arrive do not share one nest of loops,
// there are several, and an Access may name a value that is neither an input nor an output of the
// body, or lies past its end: a dense fp32 temporary, written by one stage and read by later ones
// (an empty one is never written). A constant of more than one element is read through an Access
// too. Each distinct output of the body that is not empty is stored exactly once, even if it is
// also an input or a constant.
//
// With static shapes the result is exact. With symbolic ones, two symbols that meet in a broadcast
// are taken to be equal. Fails if the body needs float64 or integer arithmetic on tensor data.
absl::StatusOr<std::vector<Stage>> Lower(const Graph& body);

}  // namespace fusewell
