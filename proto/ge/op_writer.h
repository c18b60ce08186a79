// A node that the pass adds, as an OpDef.
#pragma once

#include "dialects/ge/edit.h"
#include "proto/ge/ge_ir.pb.h"

namespace fusewell::ge_file {

// All but its edges. `graph` is the one before the edit.
OpDef WriteOp(const GeNewNode& node, const GraphDef& graph);

// Records, as GE's own fusions do, which nodes of `graph` the op stands for.
void RecordOriginals(const std::vector<int>& originals, const GraphDef& graph, OpDef& op);

}  // namespace fusewell::ge_file
