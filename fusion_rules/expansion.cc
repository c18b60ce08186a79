#include "fusion_rules/expansion.h"

#include <algorithm>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "ops/fused_node.h"

namespace fusewell {
namespace {

OrRefusal<std::vector<ValueId>> ExpandFused(const HostNode& node,
                                            absl::Span<const ValueId> operands, Graph& graph) {
  const auto* text = std::get_if<std::string>(&node.attributes.find(kProgramAttribute)->second);
  if (text == nullptr) return Refuse("its program attribute is not a string");
  const absl::StatusOr<Graph> body = DecodeProgram(*text);
  if (!body.ok()) return Refuse(body.status().message());
  if (std::ranges::count(operands, -1) != 0) return Refuse("one of its inputs is missing");
  absl::StatusOr<std::vector<ValueId>> results = graph.Inline(*body, operands);
  if (!results.ok()) return Refuse(results.status().message());
  return *std::move(results);
}

OrRefusal<std::vector<ValueId>> ExpandByDialect(const HostGraph& host, const HostNode& node,
                                                const Dialect& dialect,
                                                absl::Span<const ValueId> operands, Graph& graph) {
  Builder builder(graph);
  absl::InlinedVector<std::optional<Val>, 4> args;
  for (const ValueId id : operands) {
    args.push_back(id < 0 ? std::nullopt : std::optional(builder[id]));
  }
  const OrRefusal<std::vector<Val>> values = dialect.Expand(host, node, args, builder);
  if (!values) return values.refusal();
  if (!builder.status().ok()) return Refuse(builder.status().message());
  std::vector<ValueId> results;
  for (const Val value : *values) results.push_back(value.is_number() ? -1 : value.id());
  return results;
}

}  // namespace

OrRefusal<std::vector<ValueId>> ExpandNode(const HostGraph& host, const HostNode& node,
                                           const Dialect& dialect,
                                           absl::Span<const ValueId> operands, Graph& graph) {
  const ValueId first = graph.size();
  OrRefusal<std::vector<ValueId>> results =
      IsFusedNode(node) ? ExpandFused(node, operands, graph)
                        : ExpandByDialect(host, node, dialect, operands, graph);
  if (results && results->size() != node.outputs.size()) {
    results = Refuse("it has ", node.outputs.size(), " outputs, not ", results->size());
  }
  for (size_t i = 0; results && i < node.outputs.size(); ++i) {
    if (node.outputs[i] != kAbsent && (*results)[i] < 0) {
      results = Refuse("Fusewell has no formula for its output ", i);
    }
  }
  if (!results) graph.Truncate(first);
  return results;
}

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
  const auto is_constant = [&](int v) { return v != kAbsent && host.values[v].is_constant; };
  return std::ranges::any_of(node.outputs, is_constant) &&
         std::ranges::all_of(node.outputs, [&](int v) { return v == kAbsent || is_constant(v); });
}

bool IsFusedNode(const HostNode& node) {
  return IsFusedOp(node.op) && node.attributes.contains(kProgramAttribute);
}

std::string Describe(const HostNode& node) {
  return absl::StrCat("node '", node.name, "' (", node.op, ")");
}

}  // namespace fusewell
