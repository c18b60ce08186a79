#include "ops/cpu/x86/assembler.h"

#include <algorithm>
#include <array>
#include <cstddef>

namespace fusewell::cpu::x86 {
namespace {

using Xbyak::util::r12, Xbyak::util::r13, Xbyak::util::r14, Xbyak::util::r15;
using Xbyak::util::rbp, Xbyak::util::rbx;

// Code is written to the heap, and never run there.
class PlainMemory final : public Xbyak::Allocator {
 public:
  bool useProtect() const override { return false; }
};

Xbyak::Allocator* Heap() {
  static auto* const kHeap = new PlainMemory;
  return kHeap;
}

std::array<Xbyak::Reg64, 6> SavedRegisters() { return {rbx, rbp, r12, r13, r14, r15}; }

// With AVX2 the constants start with a vector of ones and one of zeros: masks are cut from these.
constexpr uint32_t kOnes = ~0U;

}  // namespace

Assembler::Assembler(Isa isa)
    : CodeGenerator(8 << 10, Xbyak::AutoGrow, Heap()),
      isa(isa),
      ragged_mask_(NewWord()),
      ragged_count_(NewWord()),
      frame_(NewWord()),
      caller_stack_(NewWord()) {
  setDefaultJmpNEAR(true);
  if (!isa.avx512) {
    Constant(kOnes);
    Constant(0);
  }
  endbr64();
  for (const Xbyak::Reg64& saved : SavedRegisters()) push(saved);
  mov(rax, rsp);
  sub(rsp, INT32_MAX);
  frame_size_at_ = getSize() - sizeof(int32_t);
  and_(rsp, -static_cast<int>(kCacheLine));
  mov(caller_stack_, rax);
  mov(frame_, rdi);
}

void Assembler::Finish() {
  mov(rsp, caller_stack_);
  const auto saved = SavedRegisters();
  std::for_each(saved.rbegin(), saved.rend(), [&](const Xbyak::Reg64& reg) { pop(reg); });
  vzeroupper();
  ret();
  rewrite(frame_size_at_, slots_ * isa.vector_bytes(), sizeof(int32_t));
  ready();
}

void Assembler::LoadExtent(const Xbyak::Reg64& reg, Axis axis) {
  mov(reg, frame_);
  mov(reg, qword[reg + offsetof(Frame, extents) + axis * sizeof(int64_t)]);
}

int Assembler::NewSlot() {
  if (free_slots_.empty()) return slots_++;
  const int slot = free_slots_.back();
  free_slots_.pop_back();
  return slot;
}

Xbyak::Address Assembler::NewWord() {
  const int64_t offset = words_++ * 8 % isa.vector_bytes();
  if (offset == 0) word_slot_ = slots_++;
  return qword[Slot(word_slot_) + offset];
}

void Assembler::SetRagged(int64_t count) {
  const bool known = count != Routine::kAtRunTime;
  known_ragged_count_ = count;
  if (isa.avx512) {
    if (known) {
      mov(eax, (1U << count) - 1);
    } else {
      mov(ragged_count_, -1);
      bzhi(rax, ragged_count_, rax);
    }
    kmovw(k1, eax);
    return;
  }
  if (known) return;
  mov(ragged_count_, rax);
  neg(rax);
  lea(rax, ptr[Constant(0) + rax * kFloatBytes]);
  mov(ragged_mask_, rax);
}

void Assembler::LoadRaggedMask(const Xbyak::Xmm& mask) {
  if (known_ragged_count_ != Routine::kAtRunTime) {
    return vmovups(mask, ptr[Constant(0) - known_ragged_count_ * kFloatBytes]);
  }
  mov(rax, ragged_mask_);
  vmovups(mask, ptr[rax]);
}

void Assembler::AddTo(const Xbyak::Operand& target, int64_t bytes) {
  if (bytes == 0) return;
  if (bytes == static_cast<int32_t>(bytes)) return add(target, static_cast<uint32_t>(bytes));
  mov(rax, bytes);
  add(target, rax);
}

}  // namespace fusewell::cpu::x86
