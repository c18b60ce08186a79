// Counts the bytes that a rewrite saves.
#pragma once

#include "fusion_rules/body.h"
#include "fusion_rules/report.h"

namespace fusewell {

// A report's entry that holds only the traffic of `nodes` and of the body that replaces them.
// `graph` is the body's, with ranks.
FusedGroup TrafficOf(const Dataflow& flow, Nodes nodes, const Body& body, const Graph& graph);

}  // namespace fusewell
