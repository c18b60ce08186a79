// What the pass needs to know about a host's ops.
#pragma once

#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "fusion_rules/rule.h"
#include "graph/builder.h"
#include "graph/host_graph.h"
#include "graph/status.h"

namespace fusewell {

// One entry per input of a host node; nothing for an absent one.
using Operands = absl::Span<const std::optional<Val>>;

class Dialect {
 public:
  virtual ~Dialect() = default;

  // The outputs of `node` as primitives, one per entry of node.outputs, or why it is opaque. An
  // error left in `builder` counts as a refusal too. Fusewell's own fused nodes and the host's
  // constant nodes never get here.
  virtual OrRefusal<std::vector<Val>> Expand(const HostGraph& graph, const HostNode& node,
                                             Operands operands, Builder& builder) const = 0;

  // Whether `node` is or holds a reduction, so that the report must account for it.
  virtual bool Reduces(const HostNode& node) const = 0;

  // The host's own ops that this graph may use, the most preferred first.
  virtual std::vector<Rule> BuiltinRules(const HostGraph& graph) const = 0;

  // The op that takes a tensor and a constant shape.
  virtual std::string ReshapeOp() const { return "Reshape"; }

  // For each node, why the host does better with it than a fused op would; empty where it does
  // not. The result may be empty altogether. Not consulted for Emit::kBuiltin.
  virtual std::vector<std::string> HostKeeps(const HostGraph& /*graph*/) const { return {}; }
};

}  // namespace fusewell
