#include "graph/graph.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "graph/infer.h"
#include "graph/status.h"

namespace fusewell {

absl::StatusOr<ValueId> Graph::Add(Node node) {
  const OpInfo& info = InfoOf(node.op);
  if (info.arity < 0 ? node.args.empty() : std::ssize(node.args) != info.arity) {
    return Invalid(info.name, " cannot take ", node.args.size(), " operands");
  }
  for (const ValueId arg : node.args) FW_ASSERT(arg >= 0 && arg < size());
  absl::Status status = InferType(*this, node);
  if (status.ok()) status = InferContents(*this, node);
  if (!status.ok()) return Invalid(info.name, ": ", status.message());
  if (node.op == Op::kInput) inputs_.push_back(size());
  nodes_.push_back(std::move(node));
  return size() - 1;
}

ValueId Graph::AddInput(Type type, std::string name) {
  inputs_.push_back(size());
  nodes_.push_back({.name = std::move(name), .type = std::move(type)});
  return size() - 1;
}

ValueId Graph::AddConstant(Tensor tensor) {
  return *Add({.op = Op::kConstant, .constant = std::make_shared<const Tensor>(std::move(tensor))});
}

void Graph::Refine(ValueId value, const Shape& shape) {
  Node& node = nodes_[value];
  if (node.is_static) return;
  if (!node.type.shape) node.type.shape = shape;
  if (node.type.shape->size() != shape.size()) return;
  for (size_t i = 0; i < shape.size(); ++i) {
    Expr& dim = (*node.type.shape)[i];
    // An inferred unknown is shared with the operands, and the host's is not.
    const bool is_named = IsUnknownDim(dim) && !IsUnknownDim(shape[i]);
    if (!dim.constant() && (shape[i].constant() || is_named)) dim = shape[i];
  }
}

void Graph::Truncate(ValueId count) {
  nodes_.resize(count);
  while (!inputs_.empty() && inputs_.back() >= count) inputs_.pop_back();
  std::erase_if(outputs_, [&](ValueId value) { return value >= count; });
}

absl::StatusOr<std::vector<ValueId>> Graph::Inline(const Graph& other,
                                                   absl::Span<const ValueId> args) {
  if (args.size() != other.inputs_.size()) {
    return Invalid("the body takes ", other.inputs_.size(), " inputs, not ", args.size());
  }
  std::vector<ValueId> copies(other.size());
  for (size_t i = 0; i < args.size(); ++i) {
    const DType wanted = other[other.inputs_[i]].type.dtype;
    const DType given = nodes_[args[i]].type.dtype;
    if (wanted != given)
      return Invalid("input ", i, " of the body is ", NameOf(wanted), ", not ", NameOf(given));
    copies[other.inputs_[i]] = args[i];
  }
  for (ValueId id = 0; id < other.size(); ++id) {
    if (other[id].op == Op::kInput) continue;
    Node node = other[id];
    for (ValueId& arg : node.args) arg = copies[arg];
    FW_ASSIGN_OR_RETURN(copies[id], Add(std::move(node)));
  }
  std::vector<ValueId> results = other.outputs_;
  for (ValueId& result : results) result = copies[result];
  return results;
}

absl::StatusOr<Graph> Graph::WithShapes(absl::Span<const std::optional<Shape>> shapes) const {
  if (shapes.size() != inputs_.size()) {
    return Invalid("the body takes ", inputs_.size(), " inputs, not ", shapes.size());
  }
  Graph result;
  result.nodes_.reserve(nodes_.size());
  for (Node node : nodes_) {
    if (node.op == Op::kInput) node.type.shape = shapes[result.inputs_.size()];
    FW_RETURN_IF_ERROR(result.Add(std::move(node)).status());
  }
  result.outputs_ = outputs_;
  return result;
}

Graph Graph::Extract(absl::Span<const ValueId> inputs, absl::Span<const ValueId> outputs,
                     std::vector<ValueId>* origins) const {
  Graph result;
  absl::flat_hash_map<ValueId, ValueId> copies;
  for (const ValueId input : inputs)
    copies.emplace(input, result.AddInput(nodes_[input].type, nodes_[input].name));
  std::vector<ValueId> needed;
  const auto need = [&](ValueId value) {
    if (copies.emplace(value, -1).second) needed.push_back(value);
  };
  std::ranges::for_each(outputs, need);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows.
  for (size_t i = 0; i < needed.size(); ++i) std::ranges::for_each(nodes_[needed[i]].args, need);
  std::ranges::sort(needed);
  for (const ValueId id : needed) {
    Node node = nodes_[id];
    FW_ASSERT(node.op != Op::kInput);
    for (ValueId& arg : node.args) arg = copies[arg];
    // The type stays, with all that was refined. What was cut off is no longer static.
    FW_ASSERT(InferContents(result, node).ok());
    copies[id] = result.size();
    result.nodes_.push_back(std::move(node));
  }
  for (const ValueId output : outputs) result.AddOutput(copies[output]);
  if (origins != nullptr) {
    origins->assign(inputs.begin(), inputs.end());
    origins->insert(origins->end(), needed.begin(), needed.end());
  }
  return result;
}

}  // namespace fusewell
