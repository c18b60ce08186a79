// The graph that ONNX Runtime shows a provider, as the pass sees it.
#pragma once

#include "graph/host_graph.h"
#include "plugin/ort/api.h"

namespace fusewell::ort {

// The nodes are in the order of graph.GetNodes(), which is topological.
HostGraph ReadGraph(const Ort::ConstGraph& graph);

}  // namespace fusewell::ort
