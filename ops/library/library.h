// The registrations, one file each, and what their bodies share. docs/adding-an-op.md walks
// through one.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/formulas.h"
#include "graph/status.h"
#include "ops/registry.h"

namespace fusewell::library {

OpDef SoftmaxOp();
OpDef LogSoftmaxOp();
OpDef LogSumExpOp();
OpDef WelfordOp();
OpDef WelfordUpdateOp();
OpDef WelfordFinalizeOp();
OpDef LayerNormOp();
OpDef AddLayerNormOp();
OpDef RmsNormOp();
OpDef GroupNormOp();
OpDef L2NormOp();
OpDef AcosOp();
OpDef AtanGradOp();
OpDef LogAddExpOp();
OpDef FusedSoftmaxOp();
OpDef FusedWelfordOp();
OpDef FusedRegionOp();

using Results = absl::StatusOr<std::vector<Val>>;
using Takes = InputDef::Takes;

// All arithmetic is in fp32, and each result is rounded once.
inline Val F32(Val x) { return Cast(x, DType::kF32); }

// `axes` for a reduction of `x`. A scalar counts as a row of one element, with axis 0 or -1.
Ints AxesOf(Val x, const Ints& axes);
// `axis` and all after it.
absl::StatusOr<Ints> AxesFrom(Val x, int64_t axis);

// The attribute `dtype`, or `fallback` if that is empty.
absl::StatusOr<DType> OutputType(const OpCall& call, DType fallback);

// Fails if `operand` is known not to broadcast to the shape of `x`.
absl::Status CheckFits(std::string_view name, const std::optional<Val>& operand, Val x);
// Fails if the two are known to differ in shape.
absl::Status CheckSameShape(std::string_view names, Val a, Val b);

// y * scale + bias
absl::StatusOr<Val> Affine(Val y, const std::optional<Val>& scale, const std::optional<Val>& bias);

// What a variance of `count` values is divided by: count - correction, but not less than 0.
Val DegreesOfFreedom(Val count, Val correction);

// An f32 vector over the last axis of `x`: `head` in the first `length` lanes and `tail` in the
// rest. `name` is the attribute that gave `length`.
absl::StatusOr<Val> HeadAndTail(Val x, std::string_view name, int64_t length, double head,
                                double tail);

// The last dimension, or 1 for a scalar.
inline Expr LastDim(const Type& x) { return x.shape->empty() ? Expr(1) : x.shape->back(); }
// One row of `x`: the type of a norm's scale.
inline Type RowOf(const Type& x) {
  return {x.dtype, x.shape->empty() ? Shape{} : Shape{LastDim(x)}};
}

}  // namespace fusewell::library
