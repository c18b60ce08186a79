// Scales each row to unit length, as torch.nn.functional.normalize does.
#include "ops/library/library.h"

namespace fusewell::library {
namespace {

Results L2NormBody(const OpCall& call) {
  const Val x = F32(*call.inputs[0]);
  const Val length = Sqrt(Sum(x * x, AxesOf(x, {call.Get<int64_t>("axis")})));
  return {{Cast(x / Maximum(length, call.Number("epsilon")), call.inputs[0]->dtype())}};
}

}  // namespace

OpDef L2NormOp() {
  return {.name = "L2Norm",
          .summary = "x / max(sqrt(sum(x^2)), epsilon)",
          .inputs = {{"x"}},
          .outputs = {{"y"}},
          .attributes = {{"axis", int64_t{-1}}, {"epsilon", 1e-12}},
          .body = L2NormBody};
}

}  // namespace fusewell::library
