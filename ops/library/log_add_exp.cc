// The logarithm of a sum of two exponentials, with CANN's base, scale and shift.
#include <cmath>

#include "ops/library/library.h"

namespace fusewell::library {
namespace {

// The float type that holds both, as PyTorch promotes them, but never f64.
DType Promote(DType a, DType b) {
  if (!IsFloat(a)) a = b;
  if (!IsFloat(b)) b = a;
  return a == b && ComputesInF32(a) ? a : DType::kF32;
}

// A base of -1 or 1 stands for e.
absl::StatusOr<Val> LogOfBase(Val base) {
  if (!base.is_number()) return Where(Equal(Abs(base), 1), 1, Log(base));
  if (std::abs(base.number()) == 1) return Val(1);
  if (base.number() > 0 && std::isfinite(base.number())) return Val(std::log(base.number()));
  return Invalid("base must be a positive number, or -1 for e, not ", base.number());
}

Results LogAddExpBody(const OpCall& call) {
  const Val a = *call.inputs[0];
  const Val b = *call.inputs[1];
  FW_ASSIGN_OR_RETURN(const DType dtype, OutputType(call, Promote(a.dtype(), b.dtype())));
  FW_ASSIGN_OR_RETURN(const Val log_base, LogOfBase(call.Number("base")));
  const Val y = LogAddExp(F32(a), F32(b), log_base, call.Number("scale"), call.Number("shift"));
  return {{Cast(y, dtype)}};
}

}  // namespace

OpDef LogAddExpOp() {
  return {.name = "LogAddExp",
          .summary = "max(a, b) + log_base(1 + base^(shift - scale * |a - b|))",
          .inputs = {{"a", Takes::kAny}, {"b", Takes::kAny}},
          .outputs = {{"y"}},
          .attributes = {{"base", -1.0}, {"scale", 1.0}, {"shift", 0.0}, {"dtype", std::string()}},
          .body = LogAddExpBody};
}

}  // namespace fusewell::library
