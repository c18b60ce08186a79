// Group normalisation of [N, C, ...]. With as many groups as channels it is InstanceNorm.
#include "graph/axes.h"
#include "ops/library/library.h"

namespace fusewell::library {
namespace {

Expr Channels(const Type& x) { return x.shape->size() < 2 ? Expr(1) : (*x.shape)[1]; }

// A vector of C as [C, 1, ...].
absl::StatusOr<std::optional<Val>> PerChannel(std::string_view name, const std::optional<Val>& v,
                                              Val x) {
  if (!v || v->rank() == 0) return v;
  if (v->rank() != 1) return Invalid(name, " must be a vector, with one element per channel");
  const Ints spatial = AxesBetween(1, *x.rank() - 1);
  return spatial.empty() ? *v : Unsqueeze(*v, spatial);
}

Results GroupNormBody(const OpCall& call) {
  const Val input = *call.inputs[0];
  if (!input.rank()) return Invalid("the rank of x must be known");
  const int64_t groups = call.Get<int64_t>("groups");
  const Expr channels = Channels(input.node().type);
  if (groups < 1 || channels.constant().value_or(0) % groups != 0) {
    return Invalid(channels.ToString(), " channels do not make ", groups, " equal groups");
  }
  // A scalar or a vector has one channel.
  Val x = F32(input);
  for (int64_t rank = *input.rank(); rank < 2; ++rank) x = Unsqueeze(x, {-1});

  const Val shape = ShapeOf(x);
  const Val count = call.builder.Vector({groups});
  const Val split =
      Concat({Slice(shape, 0, 1), count, Slice(shape, 1, 2) / count, Slice(shape, 2, INT32_MAX)});
  const Val grouped = Reshape(x, split, false);
  FW_ASSIGN_OR_RETURN(const Ints axes, AxesFrom(grouped, 2));
  const Val normal = Reshape(Standardize(grouped, axes, call.Number("epsilon")), shape, false);

  FW_ASSIGN_OR_RETURN(const std::optional<Val> scale, PerChannel("scale", call.inputs[1], x));
  FW_ASSIGN_OR_RETURN(const std::optional<Val> bias, PerChannel("bias", call.inputs[2], x));
  FW_ASSIGN_OR_RETURN(Val y, Affine(normal, scale, bias));
  if (input.rank() < 2) y = Reshape(y, ShapeOf(input), false);
  return {{Cast(y, input.dtype())}};
}

std::vector<Type> GroupNormInputs(const Type& x) {
  const Type per_channel = {x.dtype, Shape{Channels(x)}};
  return {x, per_channel, per_channel};
}

}  // namespace

OpDef GroupNormOp() {
  return {.name = "GroupNorm",
          .summary = "LayerNorm of each group of channels, with a scale and a bias per channel",
          .inputs = {{"x"}, {"scale", Takes::kFloat, true}, {"bias", Takes::kFloat, true}},
          .outputs = {{"y"}},
          .attributes = {{"groups", int64_t{1}}, {"epsilon", 1e-5}},
          .body = GroupNormBody,
          .typical_inputs = GroupNormInputs};
}

}  // namespace fusewell::library
