#include "proto/custom_ops.h"

#include <map>

#include "ops/fused_node.h"

namespace fusewell {
namespace {

std::optional<Refusal> AddCustomOp(const FusedNode& node, std::vector<ascend::CustomOp>& ops) {
  std::vector<std::optional<Shape>> shapes;
  for (const std::optional<Type>& input : node.inputs) {
    if (!input) return Refuse("one of its inputs is not connected");
    shapes.push_back(input->shape);
  }
  absl::StatusOr<Graph> body = DecodeProgram(node.program);
  if (body.ok()) body = body->WithShapes(shapes);
  if (!body.ok()) return Refuse(body.status().message());
  return ascend::AddFusedNode(node.op, node.program, *body, ops);
}

}  // namespace

std::vector<Unserved> AddCustomOps(const std::vector<FusedNode>& nodes,
                                   std::vector<ascend::CustomOp>& ops) {
  std::map<std::string, std::optional<Refusal>> answers;  // Repeated layers are looked at once.
  std::vector<Unserved> unserved;
  for (const FusedNode& node : nodes) {
    std::string key = node.op + node.program;
    for (const std::optional<Type>& input : node.inputs) key += input ? ToString(*input) : "-";
    const auto [answer, is_new] = answers.try_emplace(key);
    std::optional<Refusal>& refusal = answer->second;
    if (is_new) refusal = AddCustomOp(node, ops);
    if (refusal) unserved.push_back({node.name, refusal->reason});
  }
  return unserved;
}

}  // namespace fusewell
