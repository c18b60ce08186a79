// Whole ops as formulas over the primitives. Dialects, registered ops and the text form share them.
#pragma once

#include "graph/builder.h"

namespace fusewell {

// `x` in fp32 if it is a 16-bit float, so that constants beside it keep their digits.
Val Widen(Val x);

Val Rsqrt(Val x);
Val Relu(Val x);
Val Sigmoid(Val x);
Val Softplus(Val x);
Val IsInf(Val x);
// max(a, b) + log1p(exp((shift - scale * |a - b|) * ln(base))) / ln(base). Equal infinities count
// as a difference of 0.
Val LogAddExp(Val a, Val b, Val log_base = 1, Val scale = 1, Val shift = 0);

// The number of elements along `axes`, as a scalar of x's type.
Val Count(Val x, const Ints& axes);
// The maximum, or 0 where that is infinite: a shift for exponentials that adds no NaN.
Val FiniteMax(Val x, const Ints& axes);

// A row that holds +inf or NaN, or only -inf, gives NaN throughout.
Val Softmax(Val x, const Ints& axes);
Val LogSoftmax(Val x, const Ints& axes);
// A row of -inf gives -inf and a row with +inf gives +inf.
Val LogSumExp(Val x, const Ints& axes, bool keep = true);

// (x - mean) / sqrt(variance + epsilon)
Val Standardize(Val x, const Ints& axes, Val epsilon);
// x / sqrt(mean(x^2) + epsilon)
Val RmsNormalize(Val x, const Ints& axes, Val epsilon);

}  // namespace fusewell
