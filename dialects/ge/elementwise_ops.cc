// GE's elementwise ops as primitives.

#include <cmath>
#include <numbers>

#include "dialects/ge/ge_graph.h"
#include "dialects/ge/op_table.h"
#include "graph/formulas.h"

namespace fusewell {
namespace {

// Integers give floats in some of these ops and round in others, which the prototypes leave open.
Val Floating(GeCall& c, size_t input = 0) {
  return IsFloat(c[input].dtype()) ? c[input] : c.Decline(Refuse("it computes on integers"));
}

// An op of several steps, which rounds to a 16-bit type only once.
template <typename Formula>
Vals InF32(GeCall& c, Formula formula) {
  const Val x = Floating(c);
  return {Cast(formula(Widen(x)), x.dtype())};
}

// Two operands. GE computes a pair of different float types in fp32.
Val Binary(Op op, Val a, Val b) {
  return a.dtype() == b.dtype() ? Apply(op, {a, b}) : Apply(op, {Widen(a), Widen(b)});
}

template <Op op>
Vals Plain(GeCall& c) {
  return {InfoOf(op).arity == 1 ? Apply(op, {c[0]}) : Binary(op, c[0], c[1])};
}

template <Op op>
Vals OfFloats(GeCall& c) {
  Floating(c);
  return Plain<op>(c);
}

template <Op op>
Vals Mirrored(GeCall& c) {
  return {Binary(op, c[1], c[0])};
}

template <Val (*formula)(Val)>
Vals Steps(GeCall& c) {
  return InF32(c, formula);
}

// Exp, Log and Power first apply scale * x + shift.
bool IsAffine(const GeCall& c) { return c.Real("scale") != 1 || c.Real("shift") != 0; }

Val Affine(const GeCall& c, Val x) {
  if (c.Real("scale") != 1) x = x * c.Real("scale");
  return c.Real("shift") != 0 ? x + c.Real("shift") : x;
}

// A base of -1 stands for e.
double LogOfBase(GeCall& c) {
  const double base = c.Real("base");
  if (base == -1) return 1;
  if (!(base > 0)) c.Decline(Refuse("its base is not positive"));
  return std::log(base);
}

Vals ExpOp(GeCall& c) {
  const double log_base = LogOfBase(c);
  if (log_base == 1 && !IsAffine(c)) return {Exp(Floating(c))};
  if (c[0].dtype() == DType::kF64) return {c.Decline(Refuse("GE ignores its attributes on f64"))};
  return InF32(c,
               [&](Val x) { return Exp(log_base == 1 ? Affine(c, x) : Affine(c, x) * log_base); });
}

Vals LogOp(GeCall& c) {
  const double log_base = LogOfBase(c);
  if (log_base == 1 && !IsAffine(c)) return {Log(Floating(c))};
  return InF32(
      c, [&](Val x) { return log_base == 1 ? Log(Affine(c, x)) : Log(Affine(c, x)) / log_base; });
}

Vals PowerOp(GeCall& c) {
  if (!IsAffine(c)) return {Pow(Floating(c), c.Real("power"))};
  return InF32(c, [&](Val x) { return Pow(Affine(c, x), c.Real("power")); });
}

// The attribute is a float whatever the tensor's type.
template <Op op>
Vals WithValue(GeCall& c) {
  const double value = c.Real("value");
  if (RoundTo(c[0].dtype(), value) == value) return {Apply(op, {c[0], value})};
  return InF32(c, [&](Val x) { return Apply(op, {x, value}); });
}

Vals CastOp(GeCall& c) {
  const DType to = DTypeOfCannNumber(c.Int("dst_type"));
  return {to == DType::kOther ? c.Decline(Refuse("it casts to an unsupported type"))
                              : Cast(c[0], to)};
}

Vals AddN(GeCall& c) {
  Val sum = Widen(c[0]);
  for (size_t i = 1; i < c.size(); ++i) sum = sum + Widen(c[i]);
  return {Cast(sum, c[0].dtype())};
}

Vals BiasAdd(GeCall& c) {
  const std::string& format = c.Text("data_format");
  if (format == "NHWC" || format == "NDHWC") return {c[0] + c[1]};
  const int64_t rank = c[0].rank().value_or(0);
  if ((format != "NCHW" || rank != 4) && (format != "NCDHW" || rank != 5)) {
    return {c.Decline(Refuse("its channel axis is not known"))};
  }
  return {c[0] + Unsqueeze(c[1], rank == 4 ? Ints{1, 2} : Ints{1, 2, 3})};
}

// TensorFlow's first Select matches a vector condition to axis 0, where NumPy takes the last.
Vals Select(GeCall& c) {
  const std::optional<int64_t> rank = c[0].rank();
  if (!rank || (*rank != 0 && rank != c[1].rank())) {
    return {c.Decline(Refuse("its condition is not known to have the rank of its values"))};
  }
  return {Where(c[0], c[1], c[2])};
}

Vals GeluV2(GeCall& c) {
  const std::string& approximate = c.Text("approximate");
  if (approximate != "none" && approximate != "tanh") {
    return {c.Decline(Refuse("its approximation is neither none nor tanh"))};
  }
  return InF32(c, [&](Val x) {
    const Val s = approximate == "none"
                      ? Erf(x / std::numbers::sqrt2)
                      : Tanh((x + Pow(x, 3) * 0.044715) * std::sqrt(2 / std::numbers::pi));
    return (s + 1) * x * 0.5;
  });
}

Vals Same(GeCall& c) { return {c[0]}; }
Vals Reciprocal(GeCall& c) { return {1 / Floating(c)}; }
Vals Clip(GeCall& c) { return {Minimum(Maximum(c[0], c[1]), c[2])}; }

}  // namespace

std::vector<GeOp> GeElementwiseOps() {
  const GeAttribute scale = {"scale", 1.0};
  const GeAttribute shift = {"shift", 0.0};
  const GeAttribute base = {"base", -1.0};
  const GeAttribute value = {"value", 0.0, true};
  return {
      {"Identity", 1, {}, Same, {"x"}, {"y"}},
      {"StopGradient", 1, {}, Same},
      {"Cast", 1, {{"dst_type", int64_t{0}, true}}, CastOp, {"x"}, {"y"}},

      {"Neg", 1, {}, Plain<Op::kNeg>},
      {"Abs", 1, {}, Plain<Op::kAbs>},
      {"Square", 1, {}, [](GeCall& c) -> Vals { return {c[0] * c[0]}; }},
      {"Sqrt", 1, {}, OfFloats<Op::kSqrt>},
      {"Rsqrt", 1, {}, [](GeCall& c) -> Vals { return {Rsqrt(Floating(c))}; }},
      {"Reciprocal", 1, {}, Reciprocal},
      {"Inv", 1, {}, Reciprocal},
      {"Exp", 1, {base, scale, shift}, ExpOp},
      {"Log", 1, {base, scale, shift}, LogOp},
      {"Power", 1, {{"power", 1.0}, scale, shift}, PowerOp},
      {"Log1p", 1, {}, OfFloats<Op::kLog1p>},
      {"Tanh", 1, {}, OfFloats<Op::kTanh>},
      {"Erf", 1, {}, OfFloats<Op::kErf>},
      {"Acos", 1, {}, OfFloats<Op::kAcos>},
      {"IsNan", 1, {}, OfFloats<Op::kIsNan>},
      {"IsInf", 1, {}, [](GeCall& c) -> Vals { return {IsInf(Floating(c))}; }},
      {"IsFinite", 1, {}, [](GeCall& c) -> Vals { return {Less(Abs(Floating(c)), INFINITY)}; }},
      {"LogicalNot", 1, {}, Plain<Op::kNot>},
      {"Adds", 1, {value}, WithValue<Op::kAdd>},
      {"Muls", 1, {value}, WithValue<Op::kMul>},

      // Gelu is left out: its prototype does not say whether it is the exact form.
      {"Relu", 1, {}, [](GeCall& c) -> Vals { return {Relu(c[0])}; }},
      {"Sigmoid", 1, {}, Steps<Sigmoid>},
      {"Softplus", 1, {}, Steps<Softplus>},
      {"GeluV2", 1, {{"approximate", std::string("none")}}, GeluV2},
      {"Swish",
       1,
       {scale},
       [](GeCall& c) {
         return InF32(
             c, [&](Val x) { return x * Sigmoid(c.Real("scale") == 1 ? x : x * c.Real("scale")); });
       }},

      {"Add", 2, {}, Plain<Op::kAdd>},
      {"AddV2", 2, {}, Plain<Op::kAdd>},
      {"AddN", 1, {}, AddN},
      {"BiasAdd", 2, {{"data_format", std::string("NHWC")}}, BiasAdd},
      {"Sub", 2, {}, Plain<Op::kSub>},
      {"Mul", 2, {}, Plain<Op::kMul>},
      {"Div", 2, {}, OfFloats<Op::kDiv>},
      {"RealDiv", 2, {}, OfFloats<Op::kDiv>},
      {"DivNoNan",
       2,
       {},
       [](GeCall& c) -> Vals {
         const Val quotient = Floating(c) / c[1];
         return {Where(Equal(c[1], 0), 0, quotient)};
       }},
      {"SquaredDifference",
       2,
       {},
       [](GeCall& c) -> Vals {
         const Val difference = c[0] - c[1];
         return {difference * difference};
       }},
      {"Pow", 2, {}, OfFloats<Op::kPow>},
      {"Pows", 2, {}, OfFloats<Op::kPow>},
      {"Maximum", 2, {}, Plain<Op::kMaximum>},
      {"Minimum", 2, {}, Plain<Op::kMinimum>},
      {"Axpy",
       2,
       {{"alpha", 0.0, true}},
       [](GeCall& c) {
         return InF32(c, [&](Val x) { return x + Widen(c[1]) * c.Real("alpha"); });
       }},
      {"AtanGrad",
       2,
       {},
       [](GeCall& c) { return InF32(c, [&](Val y) { return Widen(c[1]) / (y * y + 1); }); }},

      {"Less", 2, {}, Plain<Op::kLess>},
      {"LessEqual", 2, {}, Plain<Op::kLessEqual>},
      {"Greater", 2, {}, Mirrored<Op::kLess>},
      {"GreaterEqual", 2, {}, Mirrored<Op::kLessEqual>},
      {"Equal", 2, {}, Plain<Op::kEqual>},
      {"NotEqual", 2, {}, [](GeCall& c) -> Vals { return {Not(Binary(Op::kEqual, c[0], c[1]))}; }},
      {"LogicalAnd", 2, {}, Plain<Op::kAnd>},
      {"LogicalOr", 2, {}, Plain<Op::kOr>},

      {"Select", 3, {}, Select},
      {"SelectV2", 3, {}, [](GeCall& c) -> Vals { return {Where(c[0], c[1], c[2])}; }},
      {"MaskedFill", 3, {}, [](GeCall& c) -> Vals { return {Where(c[1], c[2], c[0])}; }},
      {"ClipByValue", 3, {}, Clip},
      {"ClipByValueV2", 3, {}, Clip},
  };
}

}  // namespace fusewell
