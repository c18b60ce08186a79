// The nodes that ONNX Runtime fuses better itself. Taking one of them would block that fusion.
#pragma once

#include <string>
#include <vector>

#include "graph/host_graph.h"

namespace fusewell::onnx_ops {

// As Dialect::HostKeeps.
std::vector<std::string> HostKeeps(const HostGraph& graph);

}  // namespace fusewell::onnx_ops
