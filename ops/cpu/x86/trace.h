// A sweep as single vector instructions, before loops and registers.
#pragma once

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

enum class Micro : uint8_t {
  kConstant,  // Of the bits `immediate`.
  kLoad,      // f32 and f16 as floats; bf16 and bool as integers.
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
  kAndNot,  // ~a & b
  kMulAdd,
  kMulSub,
  kNegMulAdd,
  kSqrt,
  kShiftLeft,  // By `immediate`.
  kShiftSignedRight,
  kBitsToFloat,
  kRoundToF16,
  kCompare,       // A mask, by the predicate `immediate`.
  kNoCommonBits,  // A mask. AVX2 has it only for a second operand of all ones.
  kSelect,
  kOrAnd,    // a | (b & c), with AVX-512.
  kKeepNan,  // b if it is NaN, else a, with AVX-512.
  // Effects.
  kStore,  // f32 and f16 from floats; bf16 and bool from signed integers.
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

Trace TraceOf(const Routine& routine, const Sweep& sweep, Isa isa);

}  // namespace fusewell::cpu::x86
