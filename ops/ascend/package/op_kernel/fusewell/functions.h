// The primitives that the vector unit has no instruction for, each within a few ulp of fp32.
// No argument may be another. The coefficients are minimax fits, highest power first.
#pragma once

#include "vector.h"

namespace fusewell::device {

template <typename... Rest>
__aicore__ inline void Polynomial(const Vec& dst, const Vec& x, float first, float second,
                                  Rest... rest) {
  Mul(dst, x, first);
  Add(dst, dst, second);
  ((Mul(dst, dst, x), Add(dst, dst, rest)), ...);
}

// Completes an odd function. `dst` holds its magnitude for |x| >= limit; nearer to 0 it is
// x + x * P(x^2).
template <typename... Coefficients>
__aicore__ inline Vec FinishOdd(const Vec& dst, const Vec& x, const Vec& work0, const Vec& work1,
                                const Vec& mask, float limit, Coefficients... coefficients) {
  Neg(work0, dst);
  Test(mask, x, AscendC::CMPMODE::LT, 0.0f);
  Pick(dst, mask, work0, dst);

  Mul(work0, x, x);
  Test(mask, work0, AscendC::CMPMODE::LT, limit * limit);
  Polynomial(work1, work0, coefficients...);
  Mul(work1, work1, x);
  Add(work1, work1, x);
  return Pick(dst, mask, work1, dst);
}

// Away from 0: 1 - 2 / (exp(2 |x|) + 1)
__aicore__ inline Vec Tanh(const Vec& dst, const Vec& x, const Vec& work0, const Vec& work1,
                           const Vec& mask) {
  Abs(work0, x);
  Mul(work0, work0, 2.0f);
  Exp(work0, work0);
  Add(work0, work0, 1.0f);
  Fill(dst, 2.0f);
  Div(dst, dst, work0);
  Sub(dst, 1.0f, dst);
  return FinishOdd(dst, x, work0, work1, mask, 0.625f, -0.005717011f, 0.020650554f, -0.053743485f,
                   0.13331491f, -0.33333284f, 0.0f);
}

// Away from 0: 1 - exp(P(|x| - 1)), which rounds to 1 from 4 on.
__aicore__ inline Vec Erf(const Vec& dst, const Vec& x, const Vec& work0, const Vec& work1,
                          const Vec& mask) {
  Abs(work0, x);
  Minimum(work0, work0, 4.0f);
  Sub(work0, work0, 1.0f);
  Polynomial(dst, work0, 0.00018557753f, -0.0018261757f, 0.009890907f, -0.041500695f, -0.8431183f,
             -2.6389668f, -1.8496056f);
  Exp(dst, dst);
  Sub(dst, 1.0f, dst);
  return FinishOdd(dst, x, work0, work1, mask, 1.0f, 7.889109e-05f, -0.0008020838f, 0.005189535f,
                   -0.026854444f, 0.112836f, -0.37612626f, 0.12837917f);
}

// pi / 2 - asin(x) up to |x| = 1/2. Beyond it acos|x| = 2 asin(sqrt((1 - |x|) / 2)), so the series
// never sees more than 1/2, and nothing cancels near 1.
__aicore__ inline Vec Acos(const Vec& dst, const Vec& x, const Vec& square, const Vec& work,
                           const Vec& mask) {
  constexpr float kPi = 3.14159265f;
  Abs(square, x);
  Test(mask, square, AscendC::CMPMODE::GT, 0.5f);
  Sub(square, 1.0f, square);
  Mul(square, square, 0.5f);
  Sqrt(work, square);
  Pick(work, mask, work, x);
  Mul(dst, x, x);
  Pick(square, mask, square, dst);

  Polynomial(dst, square, 0.04221848f, 0.024147648f, 0.045477092f, 0.074952416f, 0.16666754f, 0.0f);
  Mul(dst, dst, work);
  Add(work, dst, work);

  Sub(dst, kPi / 2, work);
  Mul(work, work, 2.0f);
  Pick(dst, mask, work, dst);
  Sub(work, kPi, work);
  Test(mask, x, AscendC::CMPMODE::LT, -0.5f);
  return Pick(dst, mask, work, dst);
}

// log(u) * x / (u - 1) with u = 1 + x: the quotient makes up for the rounding of u.
__aicore__ inline Vec Log1p(const Vec& dst, const Vec& x, const Vec& work, const Vec& mask) {
  Add(work, x, 1.0f);
  Sub(work, work, 1.0f);
  Div(dst, x, work);
  Test(mask, x, AscendC::CMPMODE::LT, kInfinity);
  Pick(dst, mask, dst, 1.0f);
  Test(mask, work, AscendC::CMPMODE::EQ, 0.0f);
  Add(work, x, 1.0f);
  Log(work, work);
  Mul(dst, dst, work);
  return Pick(dst, mask, x, dst);
}

// x to a small multiple of 1/2, by multiplication: exp(y * log(x)) would lose up to 88 ulp.
__aicore__ inline Vec Pow(const Vec& dst, const Vec& x, float exponent, const Vec& base,
                          const Vec& mask) {
  const int32_t halves = static_cast<int32_t>(exponent < 0 ? -2 * exponent : 2 * exponent);
  if (halves % 2 != 0) {
    // To such a power, -0 counts as 0 and -infinity as infinity.
    Test(mask, x, AscendC::CMPMODE::LT, -3.40282347e38f);
    Fill(base, kInfinity);
    Pick(base, mask, base, x);
    Add(base, base, 0.0f);
    Sqrt(dst, base);
  } else {
    Copy(base, x);
    Fill(dst, 1.0f);
  }
  // Dividing at each step reaches the subnormal results, whose reciprocals overflow.
  if (exponent < 0) {
    Fill(mask, 1.0f);
    Div(dst, mask, dst);
  }
  for (int32_t i = 0; i < halves / 2; ++i) {
    if (exponent < 0) {
      Div(dst, dst, base);
    } else {
      Mul(dst, dst, base);
    }
  }
  return dst;
}

// C's pow: exp(y * log|x|), but a square by multiplication, and then its special cases.
__aicore__ inline Vec Pow(const Vec& dst, const Vec& x, const Vec& y, const Vec& work0,
                          const Vec& work1, const Vec& mask) {
  // Where one factor is 0 the product is 0, even if the other is infinite or NaN.
  Log(work0, Abs(work0, x));
  Mul(dst, work0, y);
  Fill(work1, 0.0f);
  Test(mask, work0, AscendC::CMPMODE::EQ, 0.0f);
  Pick(dst, mask, work1, dst);
  Test(mask, y, AscendC::CMPMODE::EQ, 0.0f);
  Pick(dst, mask, work1, dst);
  Exp(dst, dst);
  Test(mask, y, AscendC::CMPMODE::EQ, 2.0f);
  Pick(dst, mask, Mul(work0, x, x), dst);

  // What a negative x gives: minus that for an odd y, and NaN for a fraction unless x is 0 or -inf.
  Mul(work1, y, 0.5f);
  Convert(work0.data, work1.data, dst.count);
  Abs(work0, Sub(work0, work0, work1));
  Test(mask, work0, AscendC::CMPMODE::EQ, 0.5f);
  Pick(work1, mask, Neg(work1, dst), dst);
  Convert(work0.data, y.data, dst.count);
  Test(mask, work0, AscendC::CMPMODE::EQ, y);
  Pick(work0, mask, work1, kNan);
  Test(mask, x, AscendC::CMPMODE::LT, 0.0f);
  Pick(dst, mask, work0, dst);
  Div(work0, Fill(work0, 1.0f), x);
  Minimum(work0, work0, x);
  Test(mask, work0, AscendC::CMPMODE::EQ, -kInfinity);
  return Pick(dst, mask, work1, dst);
}

}  // namespace fusewell::device
