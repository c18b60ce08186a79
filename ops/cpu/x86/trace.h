// A sweep as single vector instructions, before loops and registers.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "ops/cpu/routine.h"

namespace fusewell::cpu::x86 {

struct Isa {
  bool avx512 = false;  // Else AVX2.

  int64_t lanes() const { return avx512 ? 16 : 8; }
  int64_t vector_bytes() const { return lanes() * kFloatBytes; }
  int vector_registers() const { return avx512 ? 32 : 16; }
};

// A vector of constants.
using Words = std::array<uint32_t, kMaxLanes>;

enum class Micro : uint8_t {
  kConstant,  // Number `immediate` of the routine's.
  kLoad,      // f32 and f16 as floats; bf16 and bool as integers. AVX-512 leaves bf16 packed.
  // Two operands, which may be swapped.
  kAdd,
  kMul,
  kAnd,
  kOr,
  kXor,
  kAddBits,
  // Two operands, in order. kMax and kMin give the second if either is NaN.
  kSub,
  kDiv,
  kMax,
  kMin,
  kSubBits,
  kLookup,        // The floats of b that a names, with AVX-512.
  kLookupHalves,  // The same for 16 bits.
  kAndNot,        // ~a & b
  kMulAdd,
  kMulSub,
  kNegMulAdd,
  kSqrt,
  kShiftLeft,  // By `immediate`.
  kShiftSignedRight,
  kBitsToFloat,
  kSwap,  // Exchanges neighbouring groups of `immediate` lanes.
  kRoundToF16,
  kCompare,       // A mask, by the predicate `immediate`.
  kNoCommonBits,  // A mask. AVX2 has it only for a second operand of all ones.
  kSelect,
  kLookupTwo,  // The floats of b, then c, that a names, with AVX-512.
  kOrAnd,      // a | (b & c), with AVX-512.
  kKeepNan,    // b if it is NaN, else a, with AVX-512.
  // Effects.
  kStore,  // From what kLoad would give, but that integers are signed.
  kPrefetch,
  kReduce,  // By the Code `immediate`.
};

// Sets of axes.
using Axes = uint8_t;
constexpr Axes Along(Axis axis) { return 1 << axis; }
inline constexpr Axes kAllAxes = Along(kRow) | Along(kLine) | Along(kCol);

struct Uop {
  Micro micro = Micro::kConstant;
  Args args = kNoArgs;
  uint32_t immediate = 0;
  int operand = -1;
  Axes varies = 0;  // All of them for an effect.

  bool is_effect() const { return micro >= Micro::kStore; }
  bool is_mask() const { return micro == Micro::kCompare || micro == Micro::kNoCommonBits; }
};

// Nothing in it is dead or repeated.
using Trace = std::vector<Uop>;

// The constants that a routine's code reads.
class Constants {
 public:
  uint32_t NumberOf(const Words& words);
  uint32_t NumberOf(uint32_t bits);
  const std::vector<Words>& all() const { return all_; }

 private:
  std::vector<Words> all_;
};

Trace TraceOf(const Routine& routine, const Sweep& sweep, Isa isa, Constants& constants);

}  // namespace fusewell::cpu::x86
