// The error bound that every fused op keeps. docs/numerics.md states it in full.
//
// A graph is run on intervals. Each holds the exact value and all that a careful evaluation in the
// graph's own types can give, so it is narrow where the graph is well conditioned and wide where
// the graph cancels, overflows or sits on a tie. A result is right if it lies in its interval.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graph/graph.h"

namespace fusewell {

// The numbers from `lo` to `hi`, infinities included, and NaN if `nan`. Only NaN if lo > hi.
struct Interval {
  double lo = 0;
  double hi = 0;
  bool nan = false;

  bool Contains(double x) const { return x != x ? nan : lo <= x && x <= hi; }
};

struct Bounds {
  DType dtype = DType::kOther;
  Ints dims;
  std::vector<Interval> elements;
};

// What each output of `graph` may be. `slack` multiplies every allowance for fp32 rounding: it is
// for judging a back end whose functions are less exact than the CPU kernels'.
absl::StatusOr<std::vector<Bounds>> BoundsOf(const Graph& graph, absl::Span<const Tensor> inputs,
                                             double slack = 1);

// OK if `outputs` have the types and shapes of the results of `graph` on `inputs`, and lie within
// its bounds. Else the message names the first element that does not, with the graph's own value
// there in float64 and in its own precision.
absl::Status CheckAccuracy(const Graph& graph, absl::Span<const Tensor> inputs,
                           absl::Span<const Tensor> outputs, double slack = 1);

}  // namespace fusewell
