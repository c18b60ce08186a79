// LogSumExp over any axes.
#include "ops/library/library.h"

namespace fusewell::library {
namespace {

Results LogSumExpBody(const OpCall& call) {
  const Val x = *call.inputs[0];
  const Ints axes = AxesOf(x, call.Get<Ints>("axes"));
  return {{Cast(LogSumExp(F32(x), axes, call.Get<bool>("keepdims")), x.dtype())}};
}

}  // namespace

OpDef LogSumExpOp() {
  return {.name = "LogSumExp",
          .summary = "log(sum(exp(x)))",
          .inputs = {{"x"}},
          .outputs = {{"y"}},
          .attributes = {{"axes", Ints{-1}}, {"keepdims", true}},
          .body = LogSumExpBody};
}

}  // namespace fusewell::library
