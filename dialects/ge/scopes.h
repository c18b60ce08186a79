// Which nodes of a GE graph may share a kernel: those that run on the same stream, under the same
// limits and in the same branch.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "graph/host_graph.h"

namespace fusewell {

// Nodes are fused only if they agree on these, and the new nodes inherit them.
inline constexpr std::string_view kGeScopeAttributes[] = {
    "_stream_label",         "_user_stream_label",   "_super_kernel_scope",
    "_super_kernel_options", "_op_aicore_num",       "_op_vectorcore_num",
    "_deterministic",        "_deterministic_level", "_keep_dtype",
};

// Sets every HostNode::scope, or pins the node if it cannot tell. `order` is topological.
void AssignGeScopes(HostGraph& host, absl::Span<const int> order);

}  // namespace fusewell
