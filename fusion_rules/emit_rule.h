// Writes the host nodes for a rule that fits, and says what they compute.
#pragma once

#include <utility>
#include <vector>

#include "fusion_rules/dialect.h"
#include "fusion_rules/fit.h"

namespace fusewell {

// A small graph of its own, whose last node is the rule's op.
struct Emission {
  HostGraph graph;
  std::vector<Port> ports;    // For each of its values; none for a new one.
  std::vector<int> operands;  // Each of the rule's operands as the op is given it, or kAbsent.
};

// A refusal comes from the rule's guard.
OrRefusal<Emission> EmitRule(const Site& site, const Pattern& pattern, const Match& match,
                             const Fit& fit, const Dialect& dialect);

// The outputs that the op takes over: as the region computes them, and as the emitted nodes do.
// Where the dialect does not know the op, the rule's formula stands for it.
OrRefusal<std::pair<Graph, Graph>> BeforeAndAfter(const Site& site, const Pattern& pattern,
                                                  const Match& match, const Fit& fit,
                                                  const Emission& emission, const Dialect& dialect);

// Whether `after` keeps each narrowing cast that `before` computes on, and adds none to arithmetic
// that was all in fp32.
bool RoundsAlike(const Graph& before, const Graph& after);

}  // namespace fusewell
