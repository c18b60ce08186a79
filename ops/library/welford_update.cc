// One step of Welford's recurrence, in each lane on its own.
#include "ops/library/library.h"

namespace fusewell::library {
namespace {

Results WelfordUpdateBody(const OpCall& call) {
  const Val x = F32(*call.inputs[0]);
  const Val mean = F32(*call.inputs[1]);
  const Val m2 = F32(*call.inputs[2]);
  FW_RETURN_IF_ERROR(CheckSameShape("mean and m2", mean, m2));
  // A state may start as scalar zeros, and a scalar x is added to every lane.
  const Val lanes = x.rank() == 0 ? mean : x;
  FW_RETURN_IF_ERROR(CheckFits("mean", mean, lanes));
  FW_RETURN_IF_ERROR(CheckFits("count", call.inputs[3], lanes));

  Val count = F32(*call.inputs[3]);
  if (const int64_t length = call.Get<int64_t>("length"); length != -1) {
    FW_ASSIGN_OR_RETURN(const Val in_use, HeadAndTail(lanes, "length", length, 1, 0));
    count = count * in_use;
  }
  // Lanes past a row's end may hold anything, NaN included, so they are selected, not scaled, away.
  const Val idle = Equal(count, 0);
  const Val delta = x - mean;
  const Val new_mean = mean + delta / count;
  const Val new_m2 = m2 + delta * (x - new_mean);
  return {{Cast(Where(idle, mean, new_mean), call.inputs[1]->dtype()),
           Cast(Where(idle, m2, new_m2), call.inputs[2]->dtype())}};
}

std::vector<Type> WelfordUpdateInputs(const Type& x) {
  const Type state = {DType::kF32, x.shape};
  return {x, state, state, {DType::kF32, Shape{}}};
}

// GetWelfordUpdateMaxMinTmpSize: two repeats for every 64 lanes, and a third to widen them.
std::vector<TmpBuffer> WelfordUpdateTmp(const Type& x, Family family) {
  if (family == Family::kAscend950) return {};
  return {{CeilDiv(ElementCount(*x.shape), 64) * (x.dtype == DType::kF32 ? 512 : 768)}};
}

}  // namespace

OpDef WelfordUpdateOp() {
  return {.name = "WelfordUpdate",
          .summary = "mean + (x - mean) / count and m2 + (x - mean) * (x - new_mean)",
          .inputs = {{"x"}, {"mean"}, {"m2"}, {"count", Takes::kAny}},
          .outputs = {{"new_mean"}, {"new_m2"}},
          .attributes = {{"length", int64_t{-1}}},
          .body = WelfordUpdateBody,
          .typical_inputs = WelfordUpdateInputs,
          .ascend_tmp = WelfordUpdateTmp};
}

}  // namespace fusewell::library
