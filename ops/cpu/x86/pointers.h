// The pointers with which one sweep walks its operands.
#pragma once

#include <optional>
#include <vector>

#include "ops/cpu/x86/assembler.h"

namespace fusewell::cpu::x86 {

// Operands that move together share a pointer. Those in most use are in registers, the rest on the
// stack.
class Pointers {
 public:
  // Emits the code that points them at the start of the tile. rcx counts along `vector_axis`.
  Pointers(Assembler& code, const Routine& routine, const Trace& trace, Axis vector_axis);

  const Operand& operand(int index) const { return routine_.operands[index]; }
  Axis vector_axis() const { return vector_axis_; }
  bool IsBroadcast(int index) const { return operand(index).strides[vector_axis_] == 0; }
  bool IsInRegister(int index) const { return !pointers_[pointer_of_[index]].word; }

  // `bytes` past the operand's current element. It may be in rax.
  Xbyak::RegExp At(int index, int64_t bytes);

  void Advance(Axis axis, int64_t steps);
  // Remembers those that move along `axis`. The result brings them back.
  std::vector<Xbyak::Address> Save(Axis axis);
  void Restore(Axis axis, const std::vector<Xbyak::Address>& saved);

 private:
  struct Pointer {
    Operand origin;
    Xbyak::Reg64 reg;
    std::optional<Xbyak::Address> word;
  };

  void Add(int index);

  Assembler& code_;
  const Routine& routine_;
  const Axis vector_axis_;
  std::vector<Pointer> pointers_;
  std::vector<int> pointer_of_;  // Per operand.
};

}  // namespace fusewell::cpu::x86
