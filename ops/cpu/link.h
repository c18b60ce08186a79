// Gives a schedule its addresses, and compiles it.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "ops/cpu/stage_plan.h"

namespace fusewell::cpu {

// `plan` has all but its steps. `buffers` has, for each tensor that is staged, the number of its
// tile or row buffer.
absl::StatusOr<Step> LinkStep(Schedule schedule, const StagePlan& plan,
                              const std::vector<int>& buffers, const Target& target);

}  // namespace fusewell::cpu
