// What every file format checks of the fused nodes that it reads.
#pragma once

#include "absl/status/status.h"
#include "graph/host_graph.h"

namespace fusewell {

// Fails on a `program` or `tmp_buffers` attribute that is damaged or from a later release. Fused
// nodes are those of the domain ai.fusewell, and any other with such an op type and a program.
absl::Status CheckFusedNodes(const HostGraph& graph);

}  // namespace fusewell
