// The Transposes that split attention's heads and join them again. ONNX Runtime folds them into
// nothing, and takes two to four times as long over them as our kernels do.
#pragma once

#include <vector>

#include "graph/host_graph.h"

namespace fusewell::onnx_ops {

// As PassOptions::transposes.
std::vector<int> HeadTransposes(const HostGraph& graph);

}  // namespace fusewell::onnx_ops
