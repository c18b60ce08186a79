// Finds a rule's formula in a region, in any spelling.
#pragma once

#include <vector>

#include "fusion_rules/reading.h"
#include "fusion_rules/rule.h"

namespace fusewell {

// What an operand stands for: an original value of the region, or else a number.
struct Binding {
  ValueId value = -1;
  double number = 0;
};

struct Match {
  std::vector<Binding> operands;
  // For each of the rule's outputs, the values that equal it. The first has exactly one.
  std::vector<std::vector<ValueId>> outputs;
  Cone cone;  // Of the first output.
  // Whether the formula also agrees with this spelling on infinities and in underflow.
  bool same_policy = true;

  ValueId root() const { return outputs[0][0]; }
};

// Every match whose first operand is the reading's subject.
std::vector<Match> FindMatches(const Pattern& pattern, Reading& reading);

}  // namespace fusewell
