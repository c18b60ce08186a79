#include <limits>
#include <numbers>
#include <string>

#include "dialects/onnx/dialect.h"
#include "dialects/onnx/ops.h"
#include "graph/formulas.h"

namespace fusewell::onnx_ops {
namespace {

template <Op kOp>
Val Unary(Call& c) {
  return Apply(kOp, {c[0]});
}

template <Op kOp>
Val Binary(Call& c) {
  return Apply(kOp, {c[0], c[1]});
}

template <Op kOp>
Val Variadic(Call& c) {
  Val result = c[0];
  for (size_t i = 1; i < c.input_count(); ++i) result = Apply(kOp, {result, c[i]});
  return result;
}

// A formula with constants that a 16-bit float would round: the op rounds only its result.
template <Val (*kFormula)(Call&, Val)>
Val Activation(Call& c) {
  return Cast(kFormula(c, Widen(c[0])), c[0].dtype());
}

Val Clamp(Val x, Val low, Val high) { return Minimum(Maximum(x, low), high); }

Val LeakyRelu(Call& c, Val x) { return Where(Less(x, 0), x * c.Float("alpha", 0.01F), x); }

Val ThresholdedRelu(Call& c, Val x) { return Where(Less(c.Float("alpha", 1), x), x, 0); }

Val Elu(Call& c, Val x) { return Where(Less(x, 0), (Exp(x) - 1) * c.Float("alpha", 1), x); }

Val Selu(Call& c, Val x) {
  const double alpha = c.Float("alpha", 1.67326319217681884765625F);
  return Where(Less(x, 0), (Exp(x) - 1) * alpha, x) * c.Float("gamma", 1.05070102214813232421875F);
}

Val Celu(Call& c, Val x) {
  const double alpha = c.Float("alpha", 1);
  return Maximum(x, 0) + Minimum((Exp(x / alpha) - 1) * alpha, 0);
}

Val HardSigmoid(Call& c, Val x) {
  return Clamp(x * c.Float("alpha", 0.2F) + c.Float("beta", 0.5F), 0, 1);
}

Val HardSwish(Call& /*c*/, Val x) { return x * Clamp(x * (1.0 / 6) + 0.5, 0, 1); }

Val Swish(Call& c, Val x) {
  const double alpha = c.Float("alpha", 1);
  return x * Sigmoid(alpha == 1 ? x : x * alpha);
}

Val Gelu(Call& c, Val x) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  const auto approximation = c.Get<std::string>("approximate", "none");
  if (approximation == "none") return x * 0.5 * (Erf(x / sqrt2) + 1);
  if (approximation != "tanh") return c.Refuse("its approximation is neither none nor tanh");
  return x * 0.5 * (Tanh((x + x * x * x * 0.044715) * (sqrt2 * inv_sqrtpi)) + 1);
}

Val Clip(Call& c) {
  Val x = c[0];
  if (const auto low = c.Optional(1)) x = Maximum(x, *low);
  if (const auto high = c.Optional(2)) x = Minimum(x, *high);
  return x;
}

Val SignedIsInf(Call& c) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const bool negative = c.Flag("detect_negative", true);
  const bool positive = c.Flag("detect_positive", true);
  if (negative && positive) return IsInf(c[0]);
  if (negative || positive) return Equal(c[0], negative ? -kInfinity : kInfinity);
  return Less(c[0], -kInfinity);
}

Val CastTo(Call& c, DType to) {
  // These two concern only floats of 8 bits and fewer.
  c.Ignore("saturate");
  c.Ignore("round_mode");
  if (to == DType::kOther)
    return c.Refuse("it casts to a type that Fusewell does not compute with");
  return Cast(c[0], to);
}

Val Dropout(Call& c) {
  c.Ignore("seed");
  c.Ignore("ratio");
  const std::optional<Val> training = c.Optional(2);
  if (!c.IsFixed(1) || (training && !training->IsAll(0))) {
    return c.Refuse("it may drop values at random");
  }
  if (c.opset() < 12 && c.IsOutputRead(1)) return c.Refuse("runtimes disagree about its mask");
  if (c.HasOutput(1)) c.SetOutput(1, Broadcast(c.builder().Scalar(DType::kBool, 1), ShapeOf(c[0])));
  return c[0];
}

}  // namespace

std::vector<Definition> ElementwiseOps() {
  return {
      {"Neg", Unary<Op::kNeg>},
      {"Abs", Unary<Op::kAbs>},
      {"Exp", Unary<Op::kExp>},
      {"Log", Unary<Op::kLog>},
      {"Log1p", Unary<Op::kLog1p>},
      {"Sqrt", Unary<Op::kSqrt>},
      {"Tanh", Unary<Op::kTanh>},
      {"Erf", Unary<Op::kErf>},
      {"Acos", Unary<Op::kAcos>},
      {"Reciprocal", [](Call& c) { return 1 / c[0]; }},

      {"Add", Binary<Op::kAdd>},
      {"Sub", Binary<Op::kSub>},
      {"Mul", Binary<Op::kMul>},
      {"Div", Binary<Op::kDiv>},
      {"Pow", Binary<Op::kPow>},
      {"Sum", Variadic<Op::kAdd>},
      {"Max", Variadic<Op::kMaximum>},
      {"Min", Variadic<Op::kMinimum>},
      {"Mean",
       [](Call& c) { return Variadic<Op::kAdd>(c) / static_cast<double>(c.input_count()); }},
      {"Clip", Clip},

      {"Equal", Binary<Op::kEqual>},
      {"Less", Binary<Op::kLess>},
      {"LessOrEqual", Binary<Op::kLessEqual>},
      {"Greater", [](Call& c) { return Less(c[1], c[0]); }},
      {"GreaterOrEqual", [](Call& c) { return LessEqual(c[1], c[0]); }},
      {"IsNaN", Unary<Op::kIsNan>},
      {"IsInf", SignedIsInf},
      {"Not", Unary<Op::kNot>},
      {"And", Binary<Op::kAnd>},
      {"Or", Binary<Op::kOr>},
      {"Xor", [](Call& c) { return And(Or(c[0], c[1]), Not(And(c[0], c[1]))); }},
      {"Where", [](Call& c) { return Where(c[0], c[1], c[2]); }},

      {"Relu", [](Call& c) { return Relu(c[0]); }},
      {"PRelu", [](Call& c) { return Where(Less(c[0], 0), c[0] * c[1], c[0]); }},
      {"Sigmoid", [](Call& c) { return Sigmoid(c[0]); }},
      {"Softplus", [](Call& c) { return Softplus(c[0]); }},
      {"Softsign", [](Call& c) { return c[0] / (Abs(c[0]) + 1); }},
      {"Mish", [](Call& c) { return c[0] * Tanh(Softplus(c[0])); }},
      {"LeakyRelu", Activation<LeakyRelu>},
      {"ThresholdedRelu", Activation<ThresholdedRelu>},
      {"Elu", Activation<Elu>},
      {"Selu", Activation<Selu>},
      {"Celu", Activation<Celu>},
      {"HardSigmoid", Activation<HardSigmoid>},
      {"HardSwish", Activation<HardSwish>},
      {"Swish", Activation<Swish>},
      {"Gelu", Activation<Gelu>},
      {"SwiGLU", [](Call& c) { return Activation<Swish>(c) * c[1]; }},
      {"GeGLU", [](Call& c) { return Activation<Gelu>(c) * c[1]; }},

      {"Cast", [](Call& c) { return CastTo(c, FromOnnxType(c.Int("to", 0))); }},
      {"CastLike", [](Call& c) { return CastTo(c, c[1].dtype()); }},
      {"Identity", [](Call& c) { return c[0]; }},
      {"Dropout", Dropout},
  };
}

}  // namespace fusewell::onnx_ops
