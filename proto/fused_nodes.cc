#include "proto/fused_nodes.h"

#include <algorithm>

#include "fusion_rules/import.h"
#include "ops/fused_node.h"

namespace fusewell {
namespace {

bool IsFused(const HostNode& node) {
  return IsFusedOp(node.op) && ProgramOf(node.attributes) != nullptr;
}

// A host may say less than the pass infers: GE's ports are blank until GE has run.
std::optional<Type> InferredType(const Imported& imported, int value) {
  if (value == kAbsent) return std::nullopt;
  const ValueId primitive = imported.values[value].primitive;
  return primitive >= 0 ? imported.graph[primitive].type : imported.host->values[value].type;
}

}  // namespace

absl::StatusOr<std::vector<FusedNode>> FusedNodesOf(const Model& model) {
  FW_ASSIGN_OR_RETURN(const std::vector<ModelGraph> graphs, model.Graphs());
  std::vector<FusedNode> nodes;
  for (const ModelGraph& each : graphs) {
    const HostGraph& host = each.graph;
    if (std::ranges::none_of(host.nodes, IsFused)) continue;
    FW_ASSIGN_OR_RETURN(const Imported imported, Import(host, model.dialect()));
    for (const int index : imported.order) {
      const HostNode& node = host.nodes[index];
      if (!IsFused(node)) continue;
      nodes.push_back({NameOf(host, index), node.op, *ProgramOf(node.attributes)});
      for (const int input : node.inputs) {
        nodes.back().inputs.push_back(InferredType(imported, input));
      }
    }
  }
  return nodes;
}

}  // namespace fusewell
