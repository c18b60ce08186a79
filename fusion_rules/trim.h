// Cuts a grown region down to what shares one nest of loops and gains from being fused.
#pragma once

#include <vector>

#include "fusion_rules/dataflow.h"
#include "graph/status.h"

namespace fusewell {

struct TrimOptions {
  bool share_support = true;  // As in PassOptions.
  bool must_gain = true;      // A rule may want even a node that is one pass over memory already.
};

// The part of what Grow returned that shares the seed's loops and is worth fusing, in order.
OrRefusal<std::vector<int>> Trim(const Dataflow& flow, Nodes grown, TrimOptions options);

}  // namespace fusewell
