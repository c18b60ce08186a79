#include "dialects/ge/new_node.h"

#include "dialects/ge/op_table.h"
#include "dialects/ge/port_types.h"
#include "ops/ascend/op_type.h"
#include "ops/fused_node.h"

namespace fusewell {
namespace {

void AddMissingOutputs(const GeOp& op, GeNewNode& node) {
  Graph graph;
  Builder builder(graph);
  std::vector<std::optional<Val>> operands;
  operands.reserve(node.inputs.size());
  for (const GeNewPort& input : node.inputs)
    operands.emplace_back(builder.Input(TypeOf(input.desc).value_or(Type{})));
  const OrRefusal<Vals> results = ExpandGeOp(op, node.attributes, operands, builder);
  for (size_t port = node.outputs.size(); port < op.outputs.size(); ++port) {
    const bool is_known = results && builder.status().ok();
    node.outputs.push_back({.desc = DescOf(is_known ? (*results)[port].node().type : Type{})});
  }
}

void FollowPrototype(const GeOp& op, GeNewNode& node) {
  for (const GeAttribute& attribute : op.attributes) {
    Attribute& value = node.attributes.emplace(attribute.name, attribute.fallback).first->second;
    // GE does not convert an attribute: one of the wrong type is not found.
    value = ConvertLike(value, attribute.fallback).value_or(value);
  }
  if (node.outputs.size() < op.outputs.size()) AddMissingOutputs(op, node);
  if (!op.last_output_switch.empty()) {
    node.attributes[std::string(op.last_output_switch)] = node.outputs.back().peer.has_value();
  }
  // GE keeps a slot for an optional input, and marks it as unused by this desc.
  const GeNewPort unused = {.desc = {.format = kGeFormatUnset}};
  node.inputs.resize(std::max(node.inputs.size(), op.inputs.size()), unused);
  for (size_t i = 0; i < op.inputs.size(); ++i) node.inputs[i].name = op.inputs[i];
  for (size_t i = 0; i < op.outputs.size(); ++i) node.outputs[i].name = op.outputs[i];
}

}  // namespace

void CompleteGeNode(const HostNode& emitted, GeNewNode& node) {
  node.type = emitted.op;
  node.attributes = emitted.attributes;
  for (size_t i = 0; i < node.inputs.size(); ++i) node.inputs[i].name = ascend::InputPort(i);
  for (size_t i = 0; i < node.outputs.size(); ++i) node.outputs[i].name = ascend::OutputPort(i);
  if (emitted.domain == kDomain) {
    node.type = GeFusedType(emitted);
  } else if (const GeOp* op = FindGeOp(emitted.op)) {
    FollowPrototype(*op, node);
  }
}

std::string GeFusedType(const HostNode& fused) {
  const std::string* program = ProgramOf(fused.attributes);
  FW_ASSERT(program != nullptr);
  return ascend::OpTypeOf(fused.op, *program);
}

}  // namespace fusewell
