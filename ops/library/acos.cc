// The arc cosine.
#include "ops/library/library.h"

namespace fusewell::library {
namespace {

Results AcosBody(const OpCall& call) {
  const Val x = *call.inputs[0];
  return {{Cast(Acos(F32(x)), x.dtype())}};
}

// CANN's AcosTilingData: all cores or one, four queue buffers and six of floats.
void TuneAcos(Policy& policy, DType dtype) {
  policy.unit.cols = 256 / SizeOf(dtype);
  policy.budget[1] = 4 * SizeOf(dtype) + 24;
  policy.budget_rounds_up = true;
  policy.one_core_up_to = 2048;
  policy.least_per_core = 1;
  policy.share_unit = 1;
  policy.double_buffer_above = -1;
  policy.key_has_buffering = false;
  policy.system_workspace = true;
}

}  // namespace

OpDef AcosOp() {
  return {.name = "Acos",
          .summary = "acos(x), and NaN outside [-1, 1]",
          .inputs = {{"x"}},
          .outputs = {{"y"}},
          .body = AcosBody,
          .tune = TuneAcos};
}

}  // namespace fusewell::library
