// Elementwise primitives on fp32 values in the UB. A bool is 0 or 1.
//
// Each call ends in a barrier, so no kernel depends on the compiler's automatic synchronisation.
// Each returns `dst`, which may be one of the sources.
#pragma once

#include "kernel_operator.h"
#include "tiling_data.h"

namespace fusewell::device {

using Floats = AscendC::LocalTensor<float>;
using Bytes = AscendC::LocalTensor<uint8_t>;

// A tile with its padding lanes, or one value for each of a tile's rows. There is room behind
// `count` up to a whole repeat.
struct Vec {
  Floats data;
  int32_t count;
};

constexpr float kInfinity = __builtin_inff();
constexpr float kNan = __builtin_nanf("");

template <typename T>
__aicore__ inline T Least(T a, T b) {
  return a < b ? a : b;
}
template <typename T>
__aicore__ inline T RoundUp(T n, int32_t unit) {
  return (n + unit - 1) / unit * unit;
}

__aicore__ inline void Barrier() { AscendC::PipeBarrier<PIPE_V>(); }

#define FUSEWELL_UNARY(Name, Call)                             \
  __aicore__ inline Vec Name(const Vec& dst, const Vec& src) { \
    AscendC::Call(dst.data, src.data, dst.count);              \
    Barrier();                                                 \
    return dst;                                                \
  }
#define FUSEWELL_BINARY(Name, Call)                                        \
  __aicore__ inline Vec Name(const Vec& dst, const Vec& a, const Vec& b) { \
    AscendC::Call(dst.data, a.data, b.data, dst.count);                    \
    Barrier();                                                             \
    return dst;                                                            \
  }
#define FUSEWELL_SCALAR(Name, Call)                                   \
  __aicore__ inline Vec Name(const Vec& dst, const Vec& a, float b) { \
    AscendC::Call(dst.data, a.data, b, dst.count);                    \
    Barrier();                                                        \
    return dst;                                                       \
  }

// Reciprocal and Rsqrt are missing on purpose: they are only good to about 1e-4.
FUSEWELL_UNARY(Abs, Abs)
FUSEWELL_UNARY(Exp, Exp)
FUSEWELL_UNARY(Log, Ln)
FUSEWELL_UNARY(Sqrt, Sqrt)
FUSEWELL_BINARY(Add, Add)
FUSEWELL_BINARY(Sub, Sub)
FUSEWELL_BINARY(Mul, Mul)
FUSEWELL_BINARY(Div, Div)
FUSEWELL_BINARY(Maximum, Max)
FUSEWELL_BINARY(Minimum, Min)
FUSEWELL_SCALAR(Add, Adds)
FUSEWELL_SCALAR(Mul, Muls)
FUSEWELL_SCALAR(Maximum, Maxs)
FUSEWELL_SCALAR(Minimum, Mins)

#undef FUSEWELL_UNARY
#undef FUSEWELL_BINARY
#undef FUSEWELL_SCALAR

__aicore__ inline Vec Fill(const Vec& dst, float value) {
  AscendC::Duplicate(dst.data, value, dst.count);
  Barrier();
  return dst;
}

__aicore__ inline Vec Copy(const Vec& dst, const Vec& src) { return Mul(dst, src, 1.0f); }
__aicore__ inline Vec Neg(const Vec& dst, const Vec& src) { return Mul(dst, src, -1.0f); }
__aicore__ inline Vec Sub(const Vec& dst, const Vec& a, float b) { return Add(dst, a, -b); }
__aicore__ inline Vec Sub(const Vec& dst, float a, const Vec& b) {
  return Add(dst, Neg(dst, b), a);
}

// One bit per element, into `mask`. Comparisons run on whole repeats.
__aicore__ inline void Test(const Vec& mask, const Vec& a, AscendC::CMPMODE mode, const Vec& b) {
  AscendC::Compare(mask.data.ReinterpretCast<uint8_t>(), a.data, b.data, mode,
                   static_cast<uint32_t>(RoundUp(a.count, kRepeatFloats)));
  Barrier();
}
__aicore__ inline void Test(const Vec& mask, const Vec& a, AscendC::CMPMODE mode, float b) {
  AscendC::CompareScalar(mask.data.ReinterpretCast<uint8_t>(), a.data, b, mode,
                         static_cast<uint32_t>(RoundUp(a.count, kRepeatFloats)));
  Barrier();
}

// `a` where the mask's bit is set, else `b`. The tiler keeps out of the 8 KiB that Select uses.
__aicore__ inline Vec Pick(const Vec& dst, const Vec& mask, const Vec& a, const Vec& b) {
  AscendC::Select(dst.data, mask.data.ReinterpretCast<uint8_t>(), a.data, b.data,
                  AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE, static_cast<uint32_t>(dst.count));
  Barrier();
  return dst;
}
__aicore__ inline Vec Pick(const Vec& dst, const Vec& mask, const Vec& a, float b) {
  AscendC::Select(dst.data, mask.data.ReinterpretCast<uint8_t>(), a.data, b,
                  AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE, static_cast<uint32_t>(dst.count));
  Barrier();
  return dst;
}

template <AscendC::CMPMODE kMode, typename B>
__aicore__ inline Vec Holds(const Vec& dst, const Vec& a, const B& b, const Vec& work) {
  Test(work, a, kMode, b);
  Fill(dst, 1.0f);
  return Pick(dst, work, dst, 0.0f);
}
template <typename B>
__aicore__ inline Vec Less(const Vec& dst, const Vec& a, const B& b, const Vec& work) {
  return Holds<AscendC::CMPMODE::LT>(dst, a, b, work);
}
template <typename B>
__aicore__ inline Vec LessEqual(const Vec& dst, const Vec& a, const B& b, const Vec& work) {
  return Holds<AscendC::CMPMODE::LE>(dst, a, b, work);
}
template <typename B>
__aicore__ inline Vec Equal(const Vec& dst, const Vec& a, const B& b, const Vec& work) {
  return Holds<AscendC::CMPMODE::EQ>(dst, a, b, work);
}

__aicore__ inline Vec Not(const Vec& dst, const Vec& src) { return Sub(dst, 1.0f, src); }
__aicore__ inline Vec IsNan(const Vec& dst, const Vec& src, const Vec& work) {
  return Not(dst, Equal(dst, src, src, work));
}

template <typename B>
__aicore__ inline Vec Where(const Vec& dst, const Vec& condition, const Vec& a, const B& b,
                            const Vec& work) {
  Test(work, condition, AscendC::CMPMODE::GT, 0.0f);
  return Pick(dst, work, a, b);
}
__aicore__ inline Vec Where(const Vec& dst, const Vec& condition, float a, const Vec& b,
                            const Vec& work) {
  Test(work, condition, AscendC::CMPMODE::EQ, 0.0f);
  return Pick(dst, work, b, a);
}

// One conversion that the hardware has. Whatever loses digits rounds to nearest, ties to even.
// From float to float it rounds to an integer.
template <typename To, typename From>
__aicore__ inline void Convert(const AscendC::LocalTensor<To>& dst,
                               const AscendC::LocalTensor<From>& src, int32_t count) {
  constexpr bool kExact = sizeof(To) > sizeof(From);
  AscendC::Cast(dst, src, kExact ? AscendC::RoundMode::CAST_NONE : AscendC::RoundMode::CAST_RINT,
                static_cast<uint32_t>(count));
  Barrier();
}

// A narrowing cast inside the graph: the result is fp32 again, with the digits of a T.
template <typename T>
__aicore__ inline Vec RoundTo(const Vec& dst, const Vec& src, const Vec& work) {
  Convert(work.data.ReinterpretCast<T>(), src.data, dst.count);
  Convert(dst.data, work.data.ReinterpretCast<T>(), dst.count);
  return dst;
}

}  // namespace fusewell::device
