// Swaps the stable, one-pass form in for the statistics that a region spells out.
//
//   mean((x - mean(x))^2), mean(x^2) - mean(x)^2   ->  variance(x), which kernels do by Welford
//   exp(x) / sum(exp(x)), log(sum(exp(x)))         ->  the same, shifted by the finite maximum
//   x - log_sum_exp(x)                             ->  w - log(sum(exp(w))) with w = x - shift
//   log(exp(a) + exp(b))                           ->  log_add_exp(a, b)
//
// Each keeps its source's NaN and infinities, except those of an overflow or a cancellation.
// Everything else stays exactly as written.
#pragma once

#include "fusion_rules/region.h"

namespace fusewell {

// The result has the region's inputs and outputs.
Graph WithCores(const Region& region);

}  // namespace fusewell
