// Merges the lanes that WelfordUpdate filled into one mean and variance.
#include <bit>

#include "ops/library/library.h"

namespace fusewell::library {
namespace {

absl::StatusOr<Val> LaneCounts(const OpCall& call) {
  const Val mean = *call.inputs[0];
  if (const std::optional<Val>& counts = call.inputs[2]) {
    FW_RETURN_IF_ERROR(CheckFits("counts", counts, mean));
    return F32(*counts);
  }
  const int64_t head = call.Get<int64_t>("head_count");
  const int64_t tail = call.Get<int64_t>("tail_count");
  if (head < 0 || tail < 0) return Invalid("head_count and tail_count must not be negative");
  return HeadAndTail(mean, "head_length", call.Get<int64_t>("head_length"),
                     static_cast<double>(head), static_cast<double>(tail));
}

Results WelfordFinalizeBody(const OpCall& call) {
  const Val means = F32(*call.inputs[0]);
  const Val m2 = F32(*call.inputs[1]);
  FW_RETURN_IF_ERROR(CheckSameShape("mean and m2", means, m2));
  FW_ASSIGN_OR_RETURN(const Val lane_counts, LaneCounts(call));
  const Val counts = Broadcast(lane_counts, ShapeOf(means));
  const Ints axes = AxesOf(means, {-1});

  const Val total = Sum(counts, axes);
  const Val mean = Sum(counts * means, axes) / total;
  const Val offset = means - mean;
  const Val variance =
      Sum(m2 + counts * offset * offset, axes) / DegreesOfFreedom(total, call.Number("correction"));
  return {{Cast(Squeeze(mean, axes), call.inputs[0]->dtype()),
           Cast(Squeeze(variance, axes), call.inputs[1]->dtype())}};
}

std::vector<Type> WelfordFinalizeInputs(const Type& x) { return {x, x, {DType::kI32, x.shape}}; }

// GetWelfordFinalizeMaxMinTmpSize, which serves one row of lanes at a time.
std::vector<TmpBuffer> WelfordFinalizeTmp(const Type& x, Family family) {
  const Expr lanes = LastDim(x);
  if (family != Family::kAscend950) return {{Max(1024, 512 + 8 * lanes)}};
  // The 950 folds the largest power of two of them. A symbolic number is its own upper bound.
  const std::optional<int64_t> known = lanes.constant();
  const Expr folded = known ? static_cast<int64_t>(std::bit_floor<uint64_t>(*known)) : lanes;
  return {{4 * (lanes + AlignUp(FloorDiv(folded, 64), 128))}};
}

}  // namespace

OpDef WelfordFinalizeOp() {
  return {.name = "WelfordFinalize",
          .summary = "sum(c * mean) / n and sum(m2 + c * (mean - total_mean)^2) / (n - correction)",
          .inputs = {{"mean"}, {"m2"}, {"counts", Takes::kAny, true}},
          .outputs = {{"total_mean"}, {"variance"}},
          .attributes = {{"head_count", int64_t{1}},
                         {"head_length", int64_t{-1}},
                         {"tail_count", int64_t{0}},
                         {"correction", 0.0}},
          .body = WelfordFinalizeBody,
          .typical_inputs = WelfordFinalizeInputs,
          .ascend_tmp = WelfordFinalizeTmp};
}

}  // namespace fusewell::library
