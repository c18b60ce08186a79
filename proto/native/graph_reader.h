// Checks a graph message and turns it into a HostGraph.
#pragma once

#include "absl/status/statusor.h"
#include "graph/host_graph.h"
#include "proto/native/graph.pb.h"
#include "proto/native/message_file.h"

namespace fusewell::native {

// Nodes keep the message's order. Values are its constants, in order, then its inputs, then the
// nodes' results, each with its inferred type. Only small constants are loaded.
absl::StatusOr<HostGraph> ReadGraph(const pb::Graph& message, const Locations& locations);

}  // namespace fusewell::native
