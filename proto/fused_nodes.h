// The fused nodes of a model, with the types of their operands.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "proto/model.h"

namespace fusewell {

struct FusedNode {
  std::string name;
  std::string op;
  std::string program;
  std::vector<std::optional<Type>> inputs;  // Nothing for one that is not connected.
};

// Those of all its graphs, each graph's in topological order.
absl::StatusOr<std::vector<FusedNode>> FusedNodesOf(const Model& model);

}  // namespace fusewell
