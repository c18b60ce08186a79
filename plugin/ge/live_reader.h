// The graph that a host lends, as a GeGraph.
#pragma once

#include "absl/status/statusor.h"
#include "dialects/ge/ge_graph.h"
#include "plugin/ge/host.h"

namespace fusewell::ge_live {

absl::StatusOr<GeGraph> ReadGraph(const FwGeHost& host);

}  // namespace fusewell::ge_live
