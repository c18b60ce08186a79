// Machine code under construction, with its stack frame and its constants.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/cpu/x86/trace.h"

#define XBYAK_NO_OP_NAMES
#include "xbyak/xbyak.h"

namespace fusewell::cpu::x86 {

// The code is a function (const Frame*, const void* constants) that may be copied anywhere.
//
//   rax  anything, within a few instructions    rcx  the position along the columns
//   rdx  where the innermost loop ends          rsi  the constants
//   k1   the lanes of a ragged vector
class Assembler : public Xbyak::CodeGenerator {
 public:
  explicit Assembler(Isa isa);

  const Isa isa;

  // Slots on the stack, each as large as a vector.
  int NewSlot();
  void FreeSlot(int slot) { free_slots_.push_back(slot); }
  Xbyak::RegExp Slot(int slot) const { return rsp + slot * isa.vector_bytes(); }
  // A slot for 64 bits. It is never freed.
  Xbyak::Address NewWord();

  Constants constants;
  Xbyak::RegExp ConstantNumber(uint32_t number) const { return rsi + number * isa.vector_bytes(); }
  // A whole vector of these bits.
  Xbyak::RegExp Constant(uint32_t bits) { return ConstantNumber(constants.NumberOf(bits)); }

  Xbyak::Xmm Vector(int index) const {
    return isa.avx512 ? Xbyak::Xmm(Xbyak::Zmm(index)) : Xbyak::Xmm(Xbyak::Ymm(index));
  }
  // What holds a vector's worth of 16-bit elements.
  Xbyak::Xmm Half(const Xbyak::Xmm& vector) const {
    return isa.avx512 ? Xbyak::Xmm(Xbyak::Ymm(vector.getIdx())) : Xbyak::Xmm(vector.getIdx());
  }

  // Sets how many lanes of a ragged vector count: a constant, or rax.
  void SetRagged(int64_t count);
  // With AVX2: their mask, their number, and that number if it is known now.
  void LoadRaggedMask(const Xbyak::Xmm& mask);
  const Xbyak::Address& ragged_count() const { return ragged_count_; }
  int64_t known_ragged_count() const { return known_ragged_count_; }

  void AddTo(const Xbyak::Operand& target, int64_t bytes);

  const Xbyak::Address& frame() const { return frame_; }
  void LoadExtent(const Xbyak::Reg64& reg, Axis axis);  // Of the frame.
  void Finish();

 private:
  int slots_ = 0;
  std::vector<int> free_slots_;
  int word_slot_ = 0;
  int64_t words_ = 0;

  size_t frame_size_at_ = 0;

  const Xbyak::Address ragged_mask_;  // Holds its address.
  const Xbyak::Address ragged_count_;
  const Xbyak::Address frame_;
  const Xbyak::Address caller_stack_;
  int64_t known_ragged_count_ = 0;
};

}  // namespace fusewell::cpu::x86
