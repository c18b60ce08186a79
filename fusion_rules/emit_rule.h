// Writes the host nodes for a rule that fits.
#pragma once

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

}  // namespace fusewell
