// The machine instructions for one micro-operation.
#pragma once

#include <array>

#include "ops/cpu/x86/allocator.h"
#include "ops/cpu/x86/pointers.h"
#include "ops/cpu/x86/streamer.h"

namespace fusewell::cpu::x86 {

// A micro-operation at one place in the tile.
struct Instance {
  const Uop* uop = nullptr;
  Value* result = nullptr;  // For a reduction, its accumulator.
  std::array<Value*, 3> args = {};
  int64_t bytes = 0;    // Its distance from the current element of its operand.
  bool ragged = false;  // Whether only some lanes count.
  bool first = false;   // A reduction whose accumulator holds nothing yet.
};

class Encoder {
 public:
  Encoder(Assembler& code, Allocator& registers, Pointers& pointers, const Trace& trace)
      : code_(code),
        registers_(registers),
        pointers_(pointers),
        streamer_(code, registers, pointers, trace) {}

  Streamer& streamer() { return streamer_; }

  void Encode(const Instance& instance);

  // The rest take no part in allocation, but may use a temporary.
  void Load(const Xbyak::Xmm& to, int operand, int64_t bytes, bool ragged);
  void Store(const Xbyak::Xmm& from, int operand, int64_t bytes, bool ragged);
  // to = a + b, or their maximum or minimum, as two parts of a reduction are joined.
  void Join(Code reduction, const Xbyak::Xmm& to, const Xbyak::Xmm& a, const Xbyak::Operand& b);
  void Clear(Code reduction, const Xbyak::Xmm& to);

 private:
  void Binary(const Instance& instance);
  void MulAdd(const Instance& instance);
  void Unary(const Instance& instance);
  void Test(const Instance& instance);
  void Select(const Instance& instance);
  void Reduce(const Instance& instance);
  void Repeat(const Xbyak::Xmm& to, int64_t size, const Xbyak::Address& from);
  template <typename Move>
  void ForRaggedLanes(Move move);

  Assembler& code_;
  Allocator& registers_;
  Pointers& pointers_;
  Streamer streamer_;
};

}  // namespace fusewell::cpu::x86
