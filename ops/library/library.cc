#include "ops/library/library.h"

#include "graph/axes.h"

namespace fusewell::library {
namespace {

bool KnownToDiffer(const Expr& a, const Expr& b) { return a.constant() && b.constant() && a != b; }

}  // namespace

Ints AxesOf(Val x, const Ints& axes) {
  return x.rank() == 0 && (axes == Ints{0} || axes == Ints{-1}) ? Ints{} : axes;
}

absl::StatusOr<Ints> AxesFrom(Val x, int64_t axis) {
  if (AxesOf(x, {axis}).empty()) return Ints{};
  if (axis >= 0 && !x.rank()) return Invalid("axis must be negative when the rank is not known");
  const int64_t rank = x.rank().value_or(kMaxAxes);
  if (axis < -rank || axis >= rank) return Invalid("axis ", axis, " is outside rank ", rank);
  return AxesBetween(axis < 0 ? axis : axis - rank, 0);
}

absl::StatusOr<DType> OutputType(const OpCall& call, DType fallback) {
  const auto& name = call.Get<std::string>("dtype");
  if (name.empty()) return fallback;
  const DType dtype = ParseDType(name).value_or(DType::kOther);
  if (!ComputesInF32(dtype)) return Invalid("the output must be f32, f16 or bf16, not ", name);
  return dtype;
}

absl::Status CheckFits(std::string_view name, const std::optional<Val>& operand, Val x) {
  if (!operand || !operand->rank() || !x.rank()) return absl::OkStatus();
  const Shape& from = *operand->node().type.shape;
  const Shape& to = *x.node().type.shape;
  bool fits = from.size() <= to.size();
  for (size_t back = 1; fits && back <= from.size(); ++back) {
    const Expr& dim = from[from.size() - back];
    fits = dim == 1 || !KnownToDiffer(dim, to[to.size() - back]);
  }
  if (fits) return absl::OkStatus();
  return Invalid(name, " ", ToString(from), " does not broadcast to ", ToString(to));
}

absl::Status CheckSameShape(std::string_view names, Val a, Val b) {
  if (a.rank() == b.rank() && CheckFits(names, a, b).ok() && CheckFits(names, b, a).ok()) {
    return absl::OkStatus();
  }
  if (!a.rank() || !b.rank()) return absl::OkStatus();
  return Invalid(names, " must have one shape, not ", ToString(*a.node().type.shape), " and ",
                 ToString(*b.node().type.shape));
}

absl::StatusOr<Val> Affine(Val y, const std::optional<Val>& scale, const std::optional<Val>& bias) {
  FW_RETURN_IF_ERROR(CheckFits("scale", scale, y));
  FW_RETURN_IF_ERROR(CheckFits("bias", bias, y));
  if (scale) y = y * F32(*scale);
  return bias ? y + F32(*bias) : y;
}

Val DegreesOfFreedom(Val count, Val correction) {
  if (correction.is_number() && correction.number() == 0) return count;
  return Maximum(count - correction, 0);
}

absl::StatusOr<Val> HeadAndTail(Val x, std::string_view name, int64_t length, double head,
                                double tail) {
  const std::optional<int64_t> lanes = x.rank() ? LastDim(x.node().type).constant() : std::nullopt;
  if (length == -1 || length == lanes) return x.builder().Scalar(DType::kF32, head);
  if (!lanes) return Invalid(name, " needs a known number of lanes; give a count for each instead");
  if (length < 0 || length > *lanes) {
    return Invalid(name, " must be -1, or from 0 to the ", *lanes, " lanes, not ", length);
  }
  if (length == 0) return x.builder().Scalar(DType::kF32, tail);
  FW_RETURN_IF_ERROR(ByteSize(DType::kF32, {*lanes}).status());
  Tensor values(DType::kF32, {*lanes});
  for (int64_t lane = 0; lane < *lanes; ++lane) values.Set(lane, lane < length ? head : tail);
  return x.builder().Constant(std::move(values));
}

}  // namespace fusewell::library
