// Which values and nodes of two host graphs are meant to be the same.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "fusion_rules/dialect.h"

namespace fusewell {

// One of two graphs that are being compared.
struct Side {
  static constexpr int kNone = -1;

  HostGraph host;
  const Dialect* dialect = nullptr;
  // The bytes of a constant, or of an input's default. Empty for any other value.
  std::function<absl::StatusOr<std::string>(int value)> read_constant;

  // Pair fills in the rest.
  struct Value {
    int producer = kNone;  // kNone for an input or a constant.
    int partner = kNone;   // The other side's value.
    Type type;             // What the host says, and what inference adds.
    bool is_static = false;
    bool renamed = false;  // An input or output that is paired only by its position.
  };
  struct Node {
    int position = 0;  // In a topological order.
    bool expands = false;
    // The other side has the same op with the same attributes, between the partners of its values.
    bool unchanged = false;
  };
  std::vector<Value> values;
  std::vector<Node> nodes;
};

// Pairs values by name. Where a host names results after their node, so that fusing renames them,
// it pairs them by the node that reads them. The inputs and outputs that remain pair by position.
// A pairing claims nothing: a wrong one can only make equal graphs look different. Fails on a
// malformed graph.
absl::Status Pair(Side& before, Side& after);

}  // namespace fusewell
