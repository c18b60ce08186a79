// The fused nodes of a model as the ops of an Ascend package.
#pragma once

#include <string>
#include <vector>

#include "ops/ascend/custom_op.h"
#include "proto/fused_nodes.h"

namespace fusewell {

struct Unserved {
  std::string node;
  std::string reason;  // Follows "because".
};

// Adds `nodes` to `ops`, and returns those that get no kernel.
std::vector<Unserved> AddCustomOps(const std::vector<FusedNode>& nodes,
                                   std::vector<ascend::CustomOp>& ops);

}  // namespace fusewell
