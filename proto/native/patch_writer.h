// Applies a patch to a graph message.
#pragma once

#include "absl/status/status.h"
#include "fusion_rules/patch.h"
#include "proto/native/graph.pb.h"

namespace fusewell::native {

// `host` is what ReadGraph made of `message`. Nodes come out in topological order.
absl::Status ApplyPatch(HostGraph host, const Patch& patch, pb::Graph& message);

}  // namespace fusewell::native
