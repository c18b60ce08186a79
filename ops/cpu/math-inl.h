// What each function of a routine computes, written once for every target.
//
// This text is included inside a namespace that defines the vector V, the mask M and the operations
// on them: once per Highway target (simd/vector-inl.h), and once where those operations record
// instructions for the code generator (x86/trace.cc). So it has no guard and no includes.
//
// Polynomials are minimax fits, with coefficients rounded to float one at a time and the rest
// fitted again.

inline constexpr float kInfinity = __builtin_inff();
inline constexpr float kLog2E = 1.44269504F;
inline constexpr float kLn2 = 0.693147182F;
// ln 2 in two parts. The first has few digits, so that its product with an exponent is exact.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = -2.12194440e-4F;
// Adding this rounds to an integer n and leaves n + 127, a biased exponent, in the low bits.
inline constexpr float kRounder = 12582912.0F + 127;
inline constexpr uint32_t kSignBit = 0x80000000;

FW_VECTOR V Negate(V x) { return Xor(x, Bits(kSignBit)); }
FW_VECTOR V Magnitude(V x) { return And(x, Bits(~kSignBit)); }
FW_VECTOR V WithSignOf(V x, V magnitude) { return OrAnd(magnitude, x, Bits(kSignBit)); }
FW_VECTOR V NanWhere(M mask, V x) { return Select(mask, Bits(0x7fc00000), x); }
FW_VECTOR V ToFloat(M mask) { return Select(mask, Splat(1), Splat(0)); }
FW_VECTOR M IsFalse(V x) { return Eq(x, Splat(0)); }

// c0 + c1 * x + c2 * x^2 + ...
template <typename... Rest>
FW_VECTOR V Polynomial([[maybe_unused]] V x, float c0, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return Splat(c0);
  } else {
    return MulAdd(Polynomial(x, rest...), x, Splat(c0));
  }
}

// 2^n, from n + kRounder. It is 0 for n = -127 and infinite for n = 128.
FW_VECTOR V PowerOfTwo(V rounded) { return ShiftBitsLeft<23>(rounded); }

// x - n * ln 2
FW_VECTOR V ReduceByLn2(V x, V n) {
  return NegMulAdd(n, Splat(kLn2Low), NegMulAdd(n, Splat(kLn2High), x));
}

// (exp(r) - 1 - r) / r^2
FW_VECTOR V ExpTail(V r) {
  return Polynomial(r, 0.49999997F, 0.16666546F, 0.041667435F, 0.008366259F, 0.0013870646F);
}

// A result that would be denormal is 0.
FW_VECTOR V Exp(V x) {
  const V rounded = MulAdd(x, Splat(kLog2E), Splat(kRounder - 127));
  const V r = ReduceByLn2(x, Sub(rounded, Splat(kRounder - 127)));
  const V p = MulAdd(MulAdd(ExpTail(r), r, Splat(1)), r, Splat(1));
  // Adding to the exponent's bits reaches 2^128 * p, and cannot stall.
  const V y = Select(Lt(x, Splat(-87.33654F)), Splat(0), AddBits(p, ShiftBitsLeft<23>(rounded)));
  return Select(Le(x, Splat(88.72283F)), y, AtLeast(kInfinity, x));
}

// Softmax spends its time here, so this is as short as it can be: one part of ln 2 costs 0.03 ulp
// per unit of n, which is far less than the rounding of the argument does.
FW_VECTOR V ExpByPolynomial(V x) {
  x = AtLeast(-88, x);
  const V rounded = MulAdd(x, Splat(kLog2E), Splat(kRounder));
  const V n = Sub(rounded, Splat(kRounder));
  const V r = kFusesMulAdd ? NegMulAdd(n, Splat(kLn2), x) : ReduceByLn2(x, n);
  const V p = Polynomial(r, 1.0F, 0.9999997F, 0.49999148F, 0.16667649F, 0.041898157F, 0.00828962F);
  return Mul(p, PowerOfTwo(rounded));
}

// Entry j is 2^(j / 32), with j << 18 taken off its bits.
inline constexpr Table kRootsOfTwo[] = {
    {1.0F, 0.9953236F, 0.99088687F, 0.98669523F, 0.9827539F, 0.9790684F, 0.9756443F, 0.97248745F,
     0.96960354F, 0.9669987F, 0.9646789F, 0.9626505F, 0.9609198F, 0.95949334F, 0.9583778F,
     0.95758F},
    {0.95710677F, 0.9569654F, 0.9571631F, 0.9577072F, 0.9586054F, 0.95986545F, 0.96149516F,
     0.96350276F, 0.9658964F, 0.9686847F, 0.9718761F, 0.97547954F, 0.97950405F, 0.98395884F,
     0.9888533F, 0.9941971F}};

// Three multiplications fewer than the formula above, for vectors that can hold a table. With
// x = (32 n + j) * ln 2 / 32 + r, it is 2^n * 2^(j / 32) * (1 + r * slope).
template <bool kMayOverflow>
FW_VECTOR V ExpByPieces(V x) {
  constexpr float kRoundsTo32nds = 393216;
  x = AtLeast(-127 * kLn2, x);
  const V rounded = MulAdd(x, Splat(kLog2E), Splat(kRoundsTo32nds));
  const V r = NegMulAdd(Sub(rounded, Splat(kRoundsTo32nds)), Splat(kLn2), x);
  const V slope = Polynomial(r, 1.0000147F, 0.5F);
  const V exponent = ShiftBitsLeft<18>(rounded);
  const V power = AddBits(Lookup(kRootsOfTwo[0], kRootsOfTwo[1], rounded), exponent);
  // The second form rounds less, but would make NaN of an infinite power.
  return kMayOverflow ? Mul(power, MulAdd(r, slope, Splat(1)))
                      : MulAdd(power, Mul(r, slope), power);
}

FW_VECTOR V ExpAtMostZero(V x) {
  return HoldsTables() ? ExpByPieces<false>(x) : ExpByPolynomial(x);
}

FW_VECTOR V ExpShifted(V x) {
  x = AtMost(128 * kLn2, x);
  return HoldsTables() ? ExpByPieces<true>(x) : ExpByPolynomial(x);
}

// The e for which x / 2^e is in [sqrt(1/2), sqrt(2)), in the place of a float's exponent.
FW_VECTOR V CentredExponent(V x) { return And(SubBits(x, Bits(0x3f3504f3)), Bits(0xff800000)); }
FW_VECTOR V ExponentAsFloat(V exponent) { return BitsToFloat(ShiftSignedRight<23>(exponent)); }

// log(2^e * (1 + f)), where `argument` is that number before its reduction.
FW_VECTOR V FinishLog(V argument, V e, V f) {
  const V p = Polynomial(f, -0.4999999F, 0.33333948F, -0.2500178F, 0.19962141F, -0.16570207F,
                         0.1491722F, -0.14308624F, 0.08737377F);
  V y = MulAdd(e, Splat(kLn2), MulAdd(Mul(p, f), f, f));
  y = Select(Lt(argument, Splat(kInfinity)), y, argument);
  y = Select(Eq(argument, Splat(0)), Splat(-kInfinity), y);
  return NanWhere(Lt(argument, Splat(0)), y);
}

FW_VECTOR V Log(V x) {
  const M denormal = Lt(x, Splat(0x1p-126F));
  const V normal = Select(denormal, Mul(x, Splat(0x1p23F)), x);
  const V exponent = CentredExponent(normal);
  const V e = Sub(ExponentAsFloat(exponent), Select(denormal, Splat(23), Splat(0)));
  return FinishLog(x, e, Sub(SubBits(normal, exponent), Splat(1)));
}

FW_VECTOR V Log1p(V x) {
  const V sum = Add(x, Splat(1));
  const V exponent = CentredExponent(sum);
  // f = x / 2^e + (2^-e - 1) takes x's digits, not the rounded sum's. 4 / 2^e is never denormal.
  const V f =
      Add(SubBits(x, exponent), MulAdd(SubBits(Splat(4), exponent), Splat(0.25F), Splat(-1)));
  return WithSignOf(x, Magnitude(FinishLog(sum, ExponentAsFloat(exponent), f)));
}

FW_VECTOR V Log1pUnit(V x) {
  return Mul(x, Polynomial(x, 1.0F, -0.49999648F, 0.3332133F, -0.24857217F, 0.19153848F,
                           -0.13754188F, 0.07920883F, -0.0300683F, 0.0053654225F));
}

// m / (m + 2), with m = expm1(2 |x|).
FW_VECTOR V Tanh(V x) {
  const V a = AtMost(10, Magnitude(x));
  const V twice = Add(a, a);
  const V rounded = MulAdd(twice, Splat(kLog2E), Splat(kRounder));
  const V r = ReduceByLn2(twice, Sub(rounded, Splat(kRounder)));
  const V power = PowerOfTwo(rounded);
  const V m = MulAdd(power, MulAdd(Mul(r, r), ExpTail(r), r), Sub(power, Splat(1)));
  return WithSignOf(x, Div(m, Add(m, Splat(2))));
}

// 1 - 2^t, with t = log2(erfc |x|). One formula serves all x, as 2^t - 1 is accurate near 0.
FW_VECTOR V Erf(V x) {
  const V a = AtMost(4, Magnitude(x));
  const V q = Polynomial(a, -1.627907F, -0.9184447F, -0.14832157F, 0.02785221F, -0.0002651112F,
                         -0.0018281672F, 0.00055735384F, -5.9753846e-05F);
  const V rounded = MulAdd(a, q, Splat(kRounder));
  const V r = MulSub(a, q, Sub(rounded, Splat(kRounder)));
  const V p = Polynomial(r, 0.6931472F, 0.24022649F, 0.055503674F, 0.009618307F, 0.001338739F,
                         0.00015383655F);
  const V power = PowerOfTwo(rounded);
  return WithSignOf(x, NegMulAdd(Mul(power, r), p, Sub(Splat(1), power)));
}

// Piece k is a polynomial in 3.875 |x| - k. Row d has each piece's coefficient of degree d. The
// last piece starts from 1, so that erf ends at exactly that: GELU multiplies the gap by x.
inline constexpr Table kErfPieces[] = {
    {0.0F, 0.28485748F, 0.5345589F, 0.7264286F, 0.85566413F, 0.93196756F, 0.97145766F, 0.9893723F,
     0.99649596F, 0.9989788F, 0.9997373F, 0.99994045F, 0.9999881F, 0.9999979F, 0.9999997F, 1.0F},
    {0.29119462F, 0.2724335F, 0.22309612F, 0.15991081F, 0.10032703F, 0.05509503F, 0.026482636F,
     0.011142029F, 0.004103191F, 0.0013226152F, 0.00037316387F, 9.2155235e-05F, 1.9920248e-05F,
     3.76898e-06F, 6.241762e-07F, 9.0478075e-08F},
    {3.8809637e-07F, -0.01814263F, -0.029715013F, -0.031949393F, -0.026726516F, -0.018346917F,
     -0.010583148F, -0.0051940437F, -0.0021867547F, -0.0007919389F, -0.00024812642F, -6.801321e-05F,
     -1.5104975e-05F, -3.4027125e-06F, -1.3723297e-06F, 4.5037507e-07F},
    {-0.0064682337F, -0.005241744F, -0.0023141508F, 0.00070531433F, 0.0025191137F, 0.0028494915F,
     0.0022310356F, 0.0013669706F, 0.0006853852F, 0.00028740783F, 0.00010205188F, 3.0923486e-05F,
     8.038737e-06F, 1.7994178e-06F, 3.4779313e-07F, 1.4753425e-07F},
    {1.3199067e-05F, 0.0005715205F, 0.0008094356F, 0.00063903915F, 0.0002602451F, -6.149146e-05F,
     -0.00020508422F, -0.00020345903F, -0.00013146868F, -7.196946e-05F, -3.0203939e-05F,
     -7.91843e-06F, -6.143803e-06F, -1.6194906e-07F, 2.997959e-06F, -2.3944074e-06F},
    {0.00011504301F, 8.696981e-05F, 3.889004e-06F, -6.3888176e-05F, -7.724804e-05F, -4.7682395e-05F,
     -1.0928579e-05F, 1.0416204e-05F, 1.4809174e-05F, 1.0680269e-05F, 5.561714e-06F, 2.2785975e-06F,
     7.6160677e-07F, 2.119584e-07F, 4.9680143e-08F, -7.6874824e-07F}};

// Half the multiplications of the formula above, for vectors that can hold a table.
FW_VECTOR V ErfByPieces(V x) {
  const V a = AtMost(3.99F, Magnitude(x));
  const V piece = MulAdd(a, Splat(3.875F), Splat(kRounder - 127));
  const V r = MulSub(a, Splat(3.875F), Sub(piece, Splat(kRounder - 127)));
  V p = Lookup(kErfPieces[5], piece);
#pragma GCC unroll 5
  for (int degree = 4; degree >= 0; --degree) p = MulAdd(p, r, Lookup(kErfPieces[degree], piece));
  return WithSignOf(x, p);
}

FW_VECTOR V Acos(V x) {
  const V a = Magnitude(x);
  const V root = Sqrt(Sub(Splat(1), a));
  const V p = Polynomial(a, 1.5707963F, -0.21459326F, 0.08888608F, -0.049595192F, 0.0291849F,
                         -0.014519081F, 0.004760719F, -0.0007067883F);
  // acos(-x) = pi - acos(x). The first coefficient is below pi / 2, so pi is rounded down too.
  return MulAdd(WithSignOf(x, root), p, And(ShiftSignedRight<31>(x), Splat(3.1415925F)));
}

FW_VECTOR V PowHalf(V x) {
  return Select(Eq(x, Splat(-kInfinity)), Splat(kInfinity), Magnitude(Sqrt(x)));
}

// Of a number that is not negative.
FW_VECTOR M IsWhole(V x) {
  const V small = AtMost(0x1p23F, x);
  return Eq(Sub(Add(small, Splat(0x1p23F)), Splat(0x1p23F)), small);
}

// C's pow, special cases and all.
FW_VECTOR V Pow(V x, V y) {
  const V base = Magnitude(x);
  const V size = Magnitude(y);
  V result = Select(Eq(base, Splat(1)), Splat(1), Exp(Mul(y, Log(base))));
  const V odd = Select(IsWhole(Mul(size, Splat(0.5F))), Splat(0), Bits(kSignBit));
  const V fractional = NanWhere(Lt(Select(Lt(base, Splat(kInfinity)), x, base), Splat(0)), result);
  result = Select(IsWhole(size), OrAnd(result, x, odd), fractional);
  result = Select(Eq(y, Splat(2)), Mul(x, x), result);
  return Select(IsFalse(y), Splat(1), result);
}

// Operands that a function does not take are ignored.
FW_VECTOR V Apply(Code code, V a, V b, V c) {
  switch (code) {
    case Code::kCopy:
      return a;
    case Code::kNeg:
      return Negate(a);
    case Code::kAbs:
      return Magnitude(a);
    case Code::kExp:
      return Exp(a);
    case Code::kExpAtMostZero:
      return ExpAtMostZero(a);
    case Code::kExpShifted:
      return ExpShifted(a);
    case Code::kLog:
      return Log(a);
    case Code::kLog1p:
      return Log1p(a);
    case Code::kLog1pUnit:
      return Log1pUnit(a);
    case Code::kSqrt:
      return Sqrt(a);
    case Code::kPowHalf:
      return PowHalf(a);
    case Code::kTanh:
      return Tanh(a);
    case Code::kErf:
      return HoldsTables() ? ErfByPieces(a) : Erf(a);
    case Code::kAcos:
      return Acos(a);
    case Code::kIsNan:
      return ToFloat(IsEitherNaN(a, a));
    case Code::kNot:
      return ToFloat(IsFalse(a));
    case Code::kRoundToF16:
      return RoundToF16(a);
    case Code::kRoundToBF16:
      return RoundToBF16(a);
    case Code::kAdd:
      return Add(a, b);
    case Code::kSub:
      return Sub(a, b);
    case Code::kMul:
      return Mul(a, b);
    case Code::kDiv:
      return Div(a, b);
    case Code::kPow:
      return Pow(a, b);
    case Code::kMaximum:
      return Maximum(a, b);
    case Code::kMinimum:
      return Minimum(a, b);
    case Code::kLess:
      return ToFloat(Lt(a, b));
    case Code::kLessEqual:
      return ToFloat(Le(a, b));
    case Code::kEqual:
      return ToFloat(Eq(a, b));
    case Code::kAnd:
      return And(a, b);  // A bool is exactly 0 or 1.
    case Code::kOr:
      return Or(a, b);
    case Code::kWhere:
      return Select(IsFalse(a), c, b);
    case Code::kMulAdd:
      return MulAdd(a, b, c);
    case Code::kMulSub:
      return MulSub(a, b, c);
    default:
      return NegMulAdd(a, b, c);
  }
}
