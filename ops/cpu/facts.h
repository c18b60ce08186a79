// What can be proved about the values of a tile program, so that a cheaper formula may compute
// them.
#pragma once

#include <vector>

#include "ops/tile_program.h"

namespace fusewell::cpu {

// "Unless it is NaN" goes with each statement about a value.
struct Facts {
  int uses = 0;  // By instructions and as a result.
  bool at_most_zero = false;
  bool at_least_zero = false;
  bool at_most_one = false;
  // It is 0, infinite, or so far from both that its reciprocal is a normal float.
  bool invertible = false;

  // For x - max(x), its exponential and the sum of that: the maximum. Else -1.
  int shifted_by = -1;
  // Whether that shift is 0 where the maximum is infinite, as in logsumexp.
  bool finite_shift = false;
  // For a maximum: the first such sum. For a mean: the variance of the same values. Else -1.
  int partner = -1;
  // For a maximum: a NaN in the row reaches all results that use it by another way as well.
  bool may_skip_nan = false;
};

// One per instruction.
std::vector<Facts> FactsOf(const TileProgram& program);

}  // namespace fusewell::cpu
