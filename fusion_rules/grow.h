// Grows a region from a seed, along the edges of the host graph.
#pragma once

#include <vector>

#include "fusion_rules/dataflow.h"

namespace fusewell {

// A set of a region's nodes fits one word.
inline constexpr int kMaxRegionNodes = 64;

// The free nodes around `seed` that could be one node with it, in the order in which they joined.
// Shapes are not looked at. Reductions join only a seed that reduces.
std::vector<int> Grow(Dataflow& flow, int seed);

}  // namespace fusewell
