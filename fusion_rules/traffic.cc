#include "fusion_rules/traffic.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "ops/loop_nest.h"

namespace fusewell {
namespace {

Expr BytesOf(const Node& node) {
  if (node.is_static && node.op != Op::kConstant) return 0;
  return node.type.shape && !IsUniform(node)
             ? ElementCount(*node.type.shape) * SizeOf(node.type.dtype)
             : 0;
}

// A reshape or the like only renames memory.
bool MovesData(const Imported& imported, int node) {
  for (ValueId id = imported.nodes[node].first; id < imported.nodes[node].end; ++id) {
    const Node& step = imported.graph[id];
    const bool renames = step.op == Op::kReshape || step.op == Op::kSqueeze ||
                         step.op == Op::kUnsqueeze ||
                         (step.op == Op::kCast && step.type == imported.graph[step.args[0]].type);
    if (!renames && !step.is_static) return true;
  }
  return false;
}

}  // namespace

FusedGroup TrafficOf(const Dataflow& flow, Nodes nodes, const Body& body, const Graph& graph) {
  const Imported& imported = flow.imported();
  FusedGroup group;
  std::vector<int> streamed;
  for (const int node : nodes) {
    const HostNode& host = flow.host().nodes[node];
    Indices touched = imported.nodes[node].inputs;
    touched.insert(touched.end(), host.outputs.begin(), host.outputs.end());
    std::ranges::sort(touched);
    touched.erase(std::unique(touched.begin(), touched.end()), touched.end());
    for (const int value : touched) {
      const ValueId id = value == kAbsent ? -1 : body.ValueOf(imported, value);
      if (id < 0) continue;
      if (MovesData(imported, node)) group.bytes_before = group.bytes_before + BytesOf(graph[id]);
      const bool crosses =
          absl::c_linear_search(body.inputs, value) || absl::c_linear_search(body.outputs, value);
      if (!crosses || absl::c_linear_search(streamed, value)) continue;
      streamed.push_back(value);
      group.bytes_after = group.bytes_after + BytesOf(graph[id]);
    }
  }
  return group;
}

}  // namespace fusewell
