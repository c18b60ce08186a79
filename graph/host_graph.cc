#include "graph/host_graph.h"

namespace fusewell {

const std::string& NameOf(const HostGraph& host, int node) {
  const HostNode& named = host.nodes[node];
  if (!named.name.empty() || named.outputs.empty() || named.outputs[0] == kAbsent) {
    return named.name;
  }
  return host.values[named.outputs[0]].name;
}

}  // namespace fusewell
