// Checks a rewrite by running it.
#pragma once

#include <optional>

#include "graph/graph.h"
#include "graph/status.h"

namespace fusewell {

// Runs `after` on the real kernels, and `before` on the reference interpreter in float64 and in
// its own precision, over ordinary and hard inputs. Returns nothing if `after` keeps within the
// error bound and has NaN and infinity where it must; else what differed, and on which input.
//
// The graphs have the same inputs and outputs. Input shapes may be symbolic, huge or unknown: the
// check chooses small ones that fit. It is deterministic.
std::optional<Refusal> Verify(const Graph& before, const Graph& after);

}  // namespace fusewell
