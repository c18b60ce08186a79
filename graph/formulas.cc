#include "graph/formulas.h"

#include <limits>

namespace fusewell {

Val Widen(Val x) { return ComputesInF32(x.dtype()) ? Cast(x, DType::kF32) : x; }

Val Rsqrt(Val x) { return 1 / Sqrt(x); }
Val Relu(Val x) { return Maximum(x, 0); }
Val Sigmoid(Val x) { return 1 / (1 + Exp(-x)); }
Val IsInf(Val x) { return Equal(Abs(x), std::numeric_limits<double>::infinity()); }

// Operands that add nodes are named first: C++ leaves the order of `f(a) + g(b)` open, and the
// order of nodes should not depend on the compiler.

Val Softplus(Val x) {
  const Val linear = Relu(x);
  return linear + Log1p(Exp(-Abs(x)));
}

Val LogAddExp(Val a, Val b, Val log_base, Val scale, Val shift) {
  auto is = [](Val v, double number) { return v.is_number() && v.number() == number; };
  const Val larger = Maximum(a, b);
  const Val same = Equal(a, b);
  Val t = Where(same, 0, -Abs(a - b));
  if (!is(scale, 1)) t = t * scale;
  if (!is(shift, 0)) t = t + shift;
  if (!is(log_base, 1)) t = t * log_base;
  // The plain form would overflow for a large positive t.
  auto positive = [](Val v) { return v.is_number() && v.number() > 0; };
  const bool never_positive = positive(log_base) && positive(scale) && is(shift, 0);
  const Val excess = never_positive ? Log1p(Exp(t)) : Softplus(t);
  return larger + (is(log_base, 1) ? excess : excess / log_base);
}

Val Count(Val x, const Ints& axes) {
  const Val shape = ShapeOf(x);
  const Val extents = axes.empty() ? shape : Gather(shape, x.builder().Vector(axes));
  return Cast(Product(extents, false), x.dtype());
}

Val FiniteMax(Val x, const Ints& axes) {
  const Val max = ReduceMax(x, axes);
  return Where(IsInf(max), 0, max);
}

Val Softmax(Val x, const Ints& axes) {
  const Val e = Exp(x - ReduceMax(x, axes));
  return e / Sum(e, axes);
}

Val LogSoftmax(Val x, const Ints& axes) {
  const Val shifted = x - ReduceMax(x, axes);
  return shifted - Log(Sum(Exp(shifted), axes));
}

Val LogSumExp(Val x, const Ints& axes, bool keep) {
  const Val shift = FiniteMax(x, axes);
  const Val result = shift + Log(Sum(Exp(x - shift), axes));
  if (keep) return result;
  return axes.empty() ? Reshape(result, x.builder().Vector({})) : Squeeze(result, axes);
}

Val Standardize(Val x, const Ints& axes, Val epsilon) {
  const Val centred = x - Mean(x, axes);
  return centred / Sqrt(Variance(x, axes) + epsilon);
}

Val RmsNormalize(Val x, const Ints& axes, Val epsilon) {
  return x / Sqrt(Mean(x * x, axes) + epsilon);
}

}  // namespace fusewell
