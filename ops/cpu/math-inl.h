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
  const V power = AddBits(Lookup(kRootsOfTwo, rounded), exponent);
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

// An odd function that is constant beyond `limit`. Piece k is a polynomial in scale * |x| - k.
template <typename Row, int kTerms>
FW_VECTOR V ByPieces(const Row (&pieces)[kTerms], float scale, float limit, V x) {
  const V a = AtMost(limit, Magnitude(x));
  const V piece = MulAdd(a, Splat(scale), Splat(kRounder - 127));
  const V r = MulSub(a, Splat(scale), Sub(piece, Splat(kRounder - 127)));
  V p = Lookup(pieces[kTerms - 1], piece);
#pragma GCC unroll 5
  for (int degree = kTerms - 2; degree >= 0; --degree)
    p = MulAdd(p, r, Lookup(pieces[degree], piece));
  return WithSignOf(x, p);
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

// Row d has each piece's coefficient of degree d.
inline constexpr Table kTanhPieces[][2] = {
    {{0.0F, 0.28791955F, 0.53175765F, 0.7108445F, 0.8290796F, 0.9017452F, 0.9444556F, 0.96890384F,
      0.9826868F, 0.9903905F, 0.9946755F, 0.99705267F, 0.99836934F, 0.9990981F, 0.9995012F,
      0.9997242F},
     {0.99984753F, 0.99991566F, 0.9999534F, 0.99997425F, 0.99998575F, 0.99999213F, 0.99999565F,
      0.9999976F, 0.9999987F, 0.9999993F, 0.9999996F, 0.99999976F, 0.9999999F, 0.99999994F,
      0.99999994F, 1.0F}},
    {{0.2962963F, 0.27173415F, 0.21251377F, 0.1465778F, 0.092630215F, 0.05536463F, 0.032001045F,
      0.01814084F, 0.0101708425F, 0.005667161F, 0.003146834F, 0.0017440086F, 0.00096552033F,
      0.00053421786F, 0.00029548394F, 0.00016340714F},
     {9.0357644e-05F, 4.9961425e-05F, 2.7624314e-05F, 1.5273581e-05F, 8.444737e-06F, 4.6690575e-06F,
      2.5814938e-06F, 1.42729e-06F, 7.891381e-07F, 4.363084e-07F, 2.412315e-07F, 1.3337498e-07F,
      7.374197e-08F, 4.0771347e-08F, 2.2542153e-08F, 0.0F}},
    {{-6.2596534e-08F, -0.023179887F, -0.033482455F, -0.030873127F, -0.02275529F, -0.014793289F,
      -0.008954306F, -0.005207657F, -0.0029609788F, -0.0016625427F, -0.0009265994F, -0.00051609287F,
      -0.00028501157F, -0.00015882858F, -8.6927656e-05F, -4.8303977e-05F},
     {-2.7452885e-05F, -1.3937384e-05F, -8.38488e-06F, -5.331865e-06F, -2.6642751e-06F,
      -1.7422269e-06F, -9.288151e-07F, -1.1999739e-06F, -8.8334906e-07F, -7.993993e-07F,
      2.5232393e-07F, 3.861307e-07F, -1.8863285e-07F, -3.0535426e-07F, 6.809774e-07F, 0.0F}},
    {{-0.008670757F, -0.00597614F, -0.000944535F, 0.0022128895F, 0.0028791428F, 0.0023321586F,
      0.0015695252F, 0.00096423976F, 0.0005646228F, 0.00032216866F, 0.00018124116F, 0.00010117106F,
      5.6233355e-05F, 3.1182146e-05F, 1.7267977e-05F, 9.555953e-06F},
     {5.2859805e-06F, 2.9233681e-06F, 1.6165525e-06F, 8.9384486e-07F, 4.942308e-07F, 2.732637e-07F,
      1.5108489e-07F, 8.353469e-08F, 4.618603e-08F, 2.5535915e-08F, 1.4118602e-08F, 7.806201e-09F,
      4.315937e-09F, 2.3862694e-09F, 1.3193422e-09F, 0.0F}},
    {{2.6003788e-06F, 0.001170205F, 0.0011206741F, 0.00044302572F, -3.711602e-05F, -0.00018589945F,
      -0.00018016981F, -0.00012553457F, -7.9583464e-05F, -4.7896025e-05F, -2.966476e-05F,
      -1.1364296e-05F, -1.0705616e-05F, -1.880438e-06F, -4.876228e-06F, -1.8162797e-06F},
     {1.9498102e-06F, -3.8899434e-06F, 5.6021173e-07F, 3.0900455e-06F, 5.746199e-07F,
      1.3932902e-06F, 6.3265475e-07F, 3.0929348e-06F, 2.5887944e-06F, 2.674153e-06F, -1.296068e-06F,
      -1.7021406e-06F, 6.6585903e-07F, 1.1716274e-06F, -2.7482115e-06F, 0.0F}},
    {{0.0002970727F, 0.00012511385F, -0.000108685395F, -0.00013114333F, -5.8576745e-05F,
      -8.218107e-06F, 9.005318e-06F, 1.0562125e-05F, 7.860289e-06F, 5.013133e-06F, 2.9885052e-06F,
      1.718444e-06F, 9.704224e-07F, 5.4236267e-07F, 3.024697e-07F, 1.6756411e-07F},
     {9.2927614e-08F, 5.144992e-08F, 2.8458432e-08F, 1.5762673e-08F, 8.694514e-09F, 4.80623e-09F,
      2.664336e-09F, 1.4720465e-09F, 8.134334e-10F, 4.498345e-10F, 2.487604e-10F, 1.3718458e-10F,
      7.598339e-11F, 4.1952053e-11F, 2.3216052e-11F, 0.0F}}};

// No division and half the multiplications, for vectors that can hold a table.
FW_VECTOR V TanhByPieces(V x) { return ByPieces(kTanhPieces, 3.375F, 9.3F, x); }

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

// The last piece starts from 1, so that erf ends at exactly that: GELU multiplies the gap by x.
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
FW_VECTOR V ErfByPieces(V x) { return ByPieces(kErfPieces, 3.875F, 3.99F, x); }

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
      return HoldsTables() ? TanhByPieces(a) : Tanh(a);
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
