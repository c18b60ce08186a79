#include "proto/native/patch_writer.h"

#include <map>

#include "absl/container/flat_hash_set.h"
#include "dialects/native/dialect.h"
#include "fusion_rules/order.h"
#include "proto/native/attributes.h"
#include "proto/native/constants.h"

namespace fusewell::native {
namespace {

pb::Node WriteNode(const HostGraph& host, const HostNode& node) {
  pb::Node message;
  message.set_op(node.op);
  if (!node.domain.empty()) message.set_domain(node.domain);
  for (const int value : node.inputs) {
    message.add_input(value == kAbsent ? "" : host.values[value].name);
  }
  for (const int value : node.outputs) {
    message.add_output(value == kAbsent ? "" : host.values[value].name);
    if (IsNativeOp(node)) continue;
    message.add_type(value == kAbsent ? "" : ToString(host.values[value].type));
  }
  WriteAttributes(node.attributes, message);
  return message;
}

void PatchConstants(const Patch& patch, pb::Graph& message) {
  const absl::flat_hash_set<int> dead(patch.dead_constants.begin(), patch.dead_constants.end());
  google::protobuf::RepeatedPtrField<pb::Constant> old;
  old.Swap(message.mutable_constant());
  for (int i = 0; i < old.size(); ++i) {
    if (!dead.contains(i)) *message.add_constant() = std::move(old[i]);
  }
  for (const HostValue& value : patch.new_values) {
    if (value.constant) WriteConstant(value.name, *value.constant, *message.add_constant());
  }
}

}  // namespace

absl::Status ApplyPatch(HostGraph host, const Patch& patch, pb::Graph& message) {
  host.values.insert(host.values.end(), patch.new_values.begin(), patch.new_values.end());
  absl::flat_hash_set<int> gone(patch.dead_nodes.begin(), patch.dead_nodes.end());
  std::map<int, const Replacement*> by_last_node;
  for (const Replacement& replacement : patch.replacements) {
    gone.insert(replacement.nodes.begin(), replacement.nodes.end());
    by_last_node[replacement.nodes.back()] = &replacement;
  }

  std::vector<HostNode> nodes;
  std::vector<pb::Node> messages;
  for (int i = 0; i < message.node_size(); ++i) {
    if (!gone.contains(i)) {
      nodes.push_back(std::move(host.nodes[i]));
      messages.push_back(std::move(*message.mutable_node(i)));
    } else if (const auto found = by_last_node.find(i); found != by_last_node.end()) {
      for (const HostNode& node : found->second->emitted) {
        nodes.push_back(node);
        messages.push_back(WriteNode(host, node));
      }
    }
  }
  host.nodes = std::move(nodes);
  FW_ASSIGN_OR_RETURN(const std::vector<int> order, TopologicalOrder(host));
  message.clear_node();
  for (const int i : order) *message.add_node() = std::move(messages[i]);
  PatchConstants(patch, message);
  return absl::OkStatus();
}

}  // namespace fusewell::native
