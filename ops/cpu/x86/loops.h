// The loops of a sweep.
#pragma once

#include "ops/cpu/x86/assembler.h"

namespace fusewell::cpu::x86 {

void EmitSweep(Assembler& code, const Routine& routine, const Sweep& sweep);

}  // namespace fusewell::cpu::x86
