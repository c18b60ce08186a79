// Expands host nodes into primitives.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "fusion_rules/dialect.h"

namespace fusewell {

// One node's meaning. Unlike Dialect::Expand it also reads Fusewell's fused nodes, and it turns an
// error in the builder into a refusal. Nothing is added to `graph` on a refusal.
// `operands` has one entry per node input, -1 for an absent one.
OrRefusal<std::vector<ValueId>> ExpandNode(const HostGraph& host, const HostNode& node,
                                           const Dialect& dialect,
                                           absl::Span<const ValueId> operands, Graph& graph);

// Some nodes of a host graph, expanded one after another into one graph.
class Expansion {
 public:
  Expansion(const HostGraph& host, const Dialect& dialect) : host_(host), dialect_(dialect) {}

  void BindInput(int value, Type type) { ids_[value] = graph_.AddInput(std::move(type)); }
  void BindConstant(int value, Tensor tensor) {
    ids_[value] = graph_.AddConstant(std::move(tensor));
  }
  bool IsBound(int value) const { return ids_.contains(value); }
  // The primitive for a host value. One that is not yet bound becomes a constant if it is a loaded
  // one, else an input of the host's type.
  ValueId IdOf(int value);

  // Binds the node's outputs, or says why it is opaque.
  std::optional<Refusal> Expand(const HostNode& node);

  Graph& graph() { return graph_; }

 private:
  const HostGraph& host_;
  const Dialect& dialect_;
  Graph graph_;
  absl::flat_hash_map<int, ValueId> ids_;
};

// Whether the node only holds constants. Such a node is never expanded.
bool IsConstantNode(const HostGraph& host, const HostNode& node);
// Whether it is one of Fusewell's own, with a program.
bool IsFusedNode(const HostNode& node);

// "node 'name' (Op)"
std::string Describe(const HostNode& node);

}  // namespace fusewell
