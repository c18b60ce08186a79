#include "fusion_rules/expansion.h"

#include <algorithm>
#include <vector>

#include "fusion_rules/import.h"

namespace fusewell {

ValueId Expansion::IdOf(int value) {
  if (!IsBound(value)) {
    const HostValue& source = host_.values[value];
    if (source.is_constant && source.constant) {
      BindConstant(value, *source.constant);
    } else {
      BindInput(value, source.type);
    }
  }
  return ids_.at(value);
}

std::optional<Refusal> Expansion::Expand(const HostNode& node) {
  std::vector<ValueId> operands;
  operands.reserve(node.inputs.size());
  for (const int input : node.inputs) operands.push_back(input == kAbsent ? -1 : IdOf(input));
  const OrRefusal<std::vector<ValueId>> results =
      ExpandNode(host_, node, dialect_, operands, graph_);
  if (!results) return results.refusal();
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i] != kAbsent) ids_[node.outputs[i]] = (*results)[i];
  }
  return std::nullopt;
}

bool IsConstantNode(const HostGraph& host, const HostNode& node) {
  return !node.outputs.empty() && std::ranges::all_of(node.outputs, [&](int value) {
    return value != kAbsent && host.values[value].is_constant;
  });
}

std::string Describe(const HostNode& node) {
  return absl::StrCat("node '", node.name, "' (", node.op, ")");
}

}  // namespace fusewell
