// Writes the tile program of nodes that share one nest of loops.
#pragma once

#include "absl/types/span.h"
#include "ops/loop_nest.h"
#include "ops/tile_program.h"

namespace fusewell {

// The stage that computes `nodes`, whose nest this is, and stores `outputs`. It loads every other
// operand that is not uniform.
Stage LowerStage(const Graph& graph, const LoopNest& nest, absl::Span<const ValueId> nodes,
                 absl::Span<const ValueId> outputs);

}  // namespace fusewell
