// A patch, as groups of nodes that a provider can claim.
//
// A provider cannot edit the graph. It names a group, and ONNX Runtime makes one node of it whose
// inputs and outputs are whatever crosses the group's edge. So a replacement can be claimed only if
// that edge carries all that its program reads, and its program gives all that leaves the group.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fusion_rules/patch.h"
#include "fusion_rules/report.h"
#include "graph/host_graph.h"

namespace fusewell::ort {

struct Claim {
  std::vector<int> nodes;
  std::string program;
  std::shared_ptr<const Graph> written;  // As Replacement::written.
  // The names of the program's inputs and outputs.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

struct Claims {
  std::vector<Claim> claims;  // They share no node, and together they make no cycle.
  std::vector<LeftGroup> declined;
};

// The nodes of `graph` must be in topological order.
Claims ChooseClaims(const HostGraph& graph, const Patch& patch);

}  // namespace fusewell::ort
