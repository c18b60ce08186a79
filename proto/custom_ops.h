// The fused nodes of a model as the ops of an Ascend package.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ops/ascend/custom_op.h"
#include "proto/model.h"

namespace fusewell {

struct Coverage {
  struct Unserved {
    std::string node;
    std::string reason;  // Follows "because".
  };

  int64_t fused_nodes = 0;
  std::vector<Unserved> unserved;  // Those of them that get no kernel.
};

// Adds the fused nodes of all graphs of `model` to `ops`.
absl::StatusOr<Coverage> AddCustomOps(const Model& model, std::vector<ascend::CustomOp>& ops);

}  // namespace fusewell
