#include "ops/cpu/x86/pointers.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>

namespace fusewell::cpu::x86 {
namespace {

using Xbyak::util::qword, Xbyak::util::rax, Xbyak::util::rcx;

// By number: rbx, rbp, rdi and r8 to r15.
constexpr int kFreeRegisters[] = {3, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15};
constexpr int64_t kNear = 1 << 28;

}  // namespace

Pointers::Pointers(Assembler& code, const Routine& routine, const Trace& trace, Axis vector_axis)
    : code_(code),
      routine_(routine),
      vector_axis_(vector_axis),
      pointer_of_(routine.operands.size(), -1) {
  for (const bool broadcast : {false, true}) {
    for (const Uop& uop : trace) {
      if (uop.operand >= 0 && IsBroadcast(uop.operand) == broadcast) Add(uop.operand);
    }
  }
  code.mov(rcx, code.frame());
  code.mov(rcx, qword[rcx + offsetof(Frame, bases)]);
  for (const Pointer& pointer : pointers_) {
    code.mov(pointer.reg, qword[rcx + pointer.origin.base * sizeof(char*)]);
    if (pointer.word) code.mov(*pointer.word, rax);
    pointer.word ? code.AddTo(*pointer.word, pointer.origin.offset)
                 : code.AddTo(pointer.reg, pointer.origin.offset);
  }
  code.xor_(rcx, rcx);
}

void Pointers::Add(int index) {
  const Operand& wanted = operand(index);
  const auto found = std::ranges::find_if(pointers_, [&](const Pointer& pointer) {
    return pointer.origin.base == wanted.base && pointer.origin.strides == wanted.strides &&
           std::abs(pointer.origin.offset - wanted.offset) < kNear;
  });
  pointer_of_[index] = static_cast<int>(found - pointers_.begin());
  if (found != pointers_.end()) return;
  if (pointers_.size() < std::size(kFreeRegisters)) {
    pointers_.push_back({wanted, Xbyak::Reg64(kFreeRegisters[pointers_.size()])});
  } else {
    pointers_.push_back({wanted, rax, code_.NewWord()});
  }
}

Xbyak::RegExp Pointers::At(int index, int64_t bytes) {
  const Pointer& pointer = pointers_[pointer_of_[index]];
  if (pointer.word) code_.mov(rax, *pointer.word);
  const Xbyak::RegExp start =
      pointer.reg + static_cast<size_t>(operand(index).offset - pointer.origin.offset + bytes);
  return IsBroadcast(index) ? start
                            : start + rcx * static_cast<int>(pointer.origin.strides[vector_axis_]);
}

void Pointers::Advance(Axis axis, int64_t steps) {
  for (const Pointer& pointer : pointers_) {
    const int64_t bytes = pointer.origin.strides[axis] * steps;
    pointer.word ? code_.AddTo(*pointer.word, bytes) : code_.AddTo(pointer.reg, bytes);
  }
}

std::vector<Xbyak::Address> Pointers::Save(Axis axis) {
  std::vector<Xbyak::Address> saved;
  for (const Pointer& pointer : pointers_) {
    if (pointer.origin.strides[axis] == 0) continue;
    if (pointer.word) code_.mov(rax, *pointer.word);
    code_.mov(saved.emplace_back(code_.NewWord()), pointer.reg);
  }
  return saved;
}

void Pointers::Restore(Axis axis, const std::vector<Xbyak::Address>& saved) {
  auto next = saved.begin();
  for (const Pointer& pointer : pointers_) {
    if (pointer.origin.strides[axis] == 0) continue;
    code_.mov(pointer.reg, *next++);
    if (pointer.word) code_.mov(*pointer.word, rax);
  }
}

}  // namespace fusewell::cpu::x86
