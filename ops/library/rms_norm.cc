// Root-mean-square normalisation.
#include "ops/library/library.h"

namespace fusewell::library {
namespace {

Results RmsNormBody(const OpCall& call) {
  const Val x = F32(*call.inputs[0]);
  FW_ASSIGN_OR_RETURN(const Ints axes, AxesFrom(x, call.Get<int64_t>("axis")));
  const Val epsilon = call.Number("epsilon");
  FW_ASSIGN_OR_RETURN(const Val y, Affine(RmsNormalize(x, axes, epsilon), call.inputs[1], {}));
  return {{Cast(y, call.inputs[0]->dtype()), Rsqrt(Mean(x * x, axes) + epsilon)}};
}

}  // namespace

OpDef RmsNormOp() {
  return {.name = "RMSNorm",
          .summary = "x / sqrt(mean(x^2) + epsilon) * scale",
          .inputs = {{"x"}, {"scale", Takes::kFloat, true}},
          .outputs = {{"y"}, {"rstd", true}},
          .attributes = {{"axis", int64_t{-1}}, {"epsilon", 1e-5}},
          .body = RmsNormBody,
          .typical_inputs = [](const Type& x) { return std::vector{x, RowOf(x)}; }};
}

}  // namespace fusewell::library
