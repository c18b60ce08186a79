// Gives registers to the values of straight-line code, and spills when they run out.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "ops/cpu/x86/assembler.h"

namespace fusewell::cpu::x86 {

struct Value {
  bool in_k = false;    // Whether it belongs in a mask register.
  bool pinned = false;  // It keeps its register, whatever uses it.
  int reg = -1;
  int slot = -1;  // Of a spill.
  std::optional<Xbyak::RegExp> memory;
  absl::InlinedVector<int, 4> uses;  // The positions of those to come, the nearest last.
};

// A register or memory.
class Source {
 public:
  explicit Source(const Xbyak::Xmm& reg) : reg_(reg) {}
  explicit Source(const Xbyak::RegExp& memory) : memory_(Xbyak::util::ptr[memory]) {}
  // NOLINTNEXTLINE(*-explicit-constructor)
  operator const Xbyak::Operand&() const {
    if (memory_) return *memory_;
    return reg_;
  }

 private:
  Xbyak::Xmm reg_;
  std::optional<Xbyak::Address> memory_;
};

// The registers that one instruction gets stay as they are until Next.
class Allocator {
 public:
  explicit Allocator(Assembler& code);

  // Takes a vector register out of use, and gives it back. Only between blocks.
  int Pin();
  void Unpin(int reg) { vectors_[reg].pinned = false; }
  int unpinned() const;

  // Each of these three counts as one use.
  Xbyak::Xmm Register(Value& value);
  Source Any(Value& value);
  Xbyak::Opmask Mask(Value& value);
  bool IsLastUse(const Value& value) const {
    return value.reg >= 0 && !value.pinned && value.uses.size() == 1;
  }

  // For a result. It may be that of an operand which has had its last use.
  int Define(Value& value);
  // For a result that starts as a copy of `from`, in a register that no other operand has.
  Xbyak::Xmm Overwrite(Value& from, Value& value);
  Xbyak::Xmm Temporary();
  void Next();

 private:
  struct State {
    Value* value = nullptr;
    bool pinned = false;
    bool locked = false;
  };

  std::vector<State>& FileOf(const Value& value) { return value.in_k ? masks_ : vectors_; }
  int Take(std::vector<State>& file);
  void Evict(State& state);
  void Bring(Value& value);
  void Use(Value& value);

  Assembler& code_;
  std::vector<State> vectors_;
  std::vector<State> masks_;
  absl::InlinedVector<State*, 8> locked_;
  absl::InlinedVector<Value*, 4> dead_;
};

}  // namespace fusewell::cpu::x86
