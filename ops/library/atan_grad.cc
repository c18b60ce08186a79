// The gradient of the arc tangent.
#include "ops/library/library.h"

namespace fusewell::library {
namespace {

Results AtanGradBody(const OpCall& call) {
  const Val x = F32(*call.inputs[0]);
  return {{Cast(F32(*call.inputs[1]) / (1 + x * x), call.inputs[0]->dtype())}};
}

// CANN's blockFactor is Tiling::block and its ubFactor is Tiling::largest.
void TuneAtanGrad(Policy& policy, DType dtype) {
  const bool wide = dtype == DType::kF32;
  policy.unit.cols = 32;
  policy.budget[0] = int64_t{4} * (wide ? 4 : 7);
  policy.budget[1] = int64_t{4} * (wide ? 7 : 10);
  policy.least_per_core = 1;
  policy.share_unit = 32;
  policy.double_buffer_above = 1024;
}

// What those budgets leave beside the three queues: one tile of floats, and three more to widen.
std::vector<TmpBuffer> AtanGradTmp(const Type& x, Family /*family*/) {
  return {{(x.dtype == DType::kF32 ? 4 : 16) * AlignUp(ElementCount(*x.shape), 8)}};
}

}  // namespace

OpDef AtanGradOp() {
  return {.name = "AtanGrad",
          .summary = "dy / (1 + x^2)",
          .inputs = {{"x"}, {"dy"}},
          .outputs = {{"dx"}},
          .body = AtanGradBody,
          .tune = TuneAtanGrad,
          .ascend_tmp = AtanGradTmp};
}

}  // namespace fusewell::library
