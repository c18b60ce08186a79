// A GraphDef as a GeGraph.
#pragma once

#include "absl/status/statusor.h"
#include "dialects/ge/ge_graph.h"
#include "proto/ge/ge_ir.pb.h"
#include "proto/weight_files.h"

namespace fusewell::ge_file {

// The constants of the result read from `def`, which must outlive them.
absl::StatusOr<GeGraph> ReadGraph(const GraphDef& def, bool is_main, WeightFiles& weights);

}  // namespace fusewell::ge_file
