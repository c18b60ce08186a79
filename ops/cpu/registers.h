// The interpreter's registers: blocks of floats in scratch, one for each live value of a sweep.
#pragma once

#include <cstdint>

#include "ops/cpu/routine.h"
#include "ops/lifetimes.h"

namespace fusewell::cpu {

inline constexpr int64_t kRegisterFloats = 512;

// The register of each action. Those of constants and reductions are theirs for the whole sweep.
Slots RegistersOf(const Sweep& sweep);

}  // namespace fusewell::cpu
