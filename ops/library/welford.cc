// Mean and variance over any axes.
#include "ops/library/library.h"

namespace fusewell::library {
namespace {

Results WelfordBody(const OpCall& call) {
  const Val x = F32(*call.inputs[0]);
  const Ints axes = AxesOf(x, call.Get<Ints>("axes"));
  const bool keep = call.Get<bool>("keepdims");
  FW_ASSIGN_OR_RETURN(const DType dtype, OutputType(call, call.inputs[0]->dtype()));

  Val variance = Variance(x, axes, keep);
  if (const Val correction = call.Number("correction");
      !correction.is_number() || correction.number() != 0) {
    const Val count = Count(x, axes);
    variance = variance * (count / DegreesOfFreedom(count, correction));
  }
  return {{Cast(Mean(x, axes, keep), dtype), Cast(variance, dtype)}};
}

}  // namespace

OpDef WelfordOp() {
  return {.name = "Welford",
          .summary = "mean(x) and sum((x - mean)^2) / (n - correction)",
          .inputs = {{"x"}},
          .outputs = {{"mean"}, {"variance"}},
          .attributes = {{"axes", Ints{-1}},
                         {"keepdims", true},
                         {"correction", 0.0},
                         {"dtype", std::string()}},
          .body = WelfordBody};
}

}  // namespace fusewell::library
