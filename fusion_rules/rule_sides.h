// The two sides of a rule's rewrite as primitives, so that they can be compared.
#pragma once

#include <utility>

#include "fusion_rules/emit_rule.h"

namespace fusewell {

// The outputs that the op takes over: as the region computes them, and as the emitted nodes do.
// Where the dialect does not know the op, the rule's formula stands for it.
OrRefusal<std::pair<Graph, Graph>> BeforeAndAfter(const Site& site, const Pattern& pattern,
                                                  const Match& match, const Fit& fit,
                                                  const Emission& emission, const Dialect& dialect);

// Whether `after` keeps each narrowing cast that `before` computes on, and adds none to arithmetic
// that was all in fp32.
bool RoundsAlike(const Graph& before, const Graph& after);

}  // namespace fusewell
