// LayerNorm, alone and of a sum.
#include "ops/library/library.h"

namespace fusewell::library {
namespace {

// y, mean and rstd. The scale and the bias are the last two inputs.
Results Normalize(const OpCall& call, Val x) {
  FW_ASSIGN_OR_RETURN(const Ints axes, AxesFrom(x, call.Get<int64_t>("axis")));
  const Val epsilon = call.Number("epsilon");
  FW_ASSIGN_OR_RETURN(const Val y, Affine(Standardize(x, axes, epsilon), call.inputs.end()[-2],
                                          call.inputs.back()));
  return {{Cast(y, call.inputs[0]->dtype()), Mean(x, axes), Rsqrt(Variance(x, axes) + epsilon)}};
}

Results LayerNormBody(const OpCall& call) { return Normalize(call, F32(*call.inputs[0])); }

Results AddLayerNormBody(const OpCall& call) {
  const Val x = *call.inputs[0];
  FW_RETURN_IF_ERROR(CheckFits("residual", call.inputs[1], x));
  const Val sum = F32(x) + F32(*call.inputs[1]);
  FW_ASSIGN_OR_RETURN(std::vector<Val> results, Normalize(call, sum));
  results.insert(results.begin() + 1, Cast(sum, x.dtype()));
  return results;
}

}  // namespace

OpDef LayerNormOp() {
  return {.name = "LayerNorm",
          .summary = "(x - mean) / sqrt(variance + epsilon) * scale + bias",
          .inputs = {{"x"}, {"scale", Takes::kFloat, true}, {"bias", Takes::kFloat, true}},
          .outputs = {{"y"}, {"mean", true}, {"rstd", true}},
          .attributes = {{"axis", int64_t{-1}}, {"epsilon", 1e-5}},
          .body = LayerNormBody,
          .typical_inputs = [](const Type& x) { return std::vector{x, RowOf(x), RowOf(x)}; }};
}

OpDef AddLayerNormOp() {
  OpDef op = LayerNormOp();
  op.name = "AddLayerNorm";
  op.summary = "LayerNorm(x + residual)";
  op.inputs.insert(op.inputs.begin() + 1, {"residual"});
  op.outputs.insert(op.outputs.begin() + 1, {"sum", true});
  op.body = AddLayerNormBody;
  op.typical_inputs = [](const Type& x) { return std::vector{x, x, RowOf(x), RowOf(x)}; };
  return op;
}

}  // namespace fusewell::library
