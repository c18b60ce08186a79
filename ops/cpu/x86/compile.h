// Compiles routines to machine code, for processors with AVX2 or AVX-512.
#pragma once

#include <memory>

#include "ops/cpu/target.h"

namespace fusewell::cpu::x86 {

// False where the system does not let a process make memory executable.
bool CanGenerateCode();

// Equal routines share their code. Null if there is no memory for it.
std::shared_ptr<const Executable> CompileForAvx512(const Routine& routine);
std::shared_ptr<const Executable> CompileForAvx2(const Routine& routine);

}  // namespace fusewell::cpu::x86
