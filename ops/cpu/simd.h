// The instruction sets that kernels are compiled for, and the choice among them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace fusewell::cpu {

// Those that this machine can run, best first: "avx512", "avx2", "sse2", "sve", "neon", ...
std::vector<std::string> SimdTargets();

// The target of a plan that names none: the best, unless the environment variable FUSEWELL_SIMD
// names another. Fails if this machine cannot run that one.
absl::StatusOr<std::string_view> DefaultSimdTarget();

}  // namespace fusewell::cpu
