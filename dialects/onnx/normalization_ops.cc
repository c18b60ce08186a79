#include <optional>

#include "absl/functional/function_ref.h"
#include "dialects/onnx/dialect.h"
#include "dialects/onnx/ops.h"
#include "graph/axes.h"
#include "graph/formulas.h"

namespace fusewell::onnx_ops {
namespace {

// `x` with its dimensions from `axis` on merged into one.
Val MergeFrom(Val x, int64_t axis) {
  return Reshape(x, Concat({Slice(ShapeOf(x), 0, axis), Extent(x, axis)}), /*zero_copies=*/false);
}

// Applies a formula over the axes from `axis` to the last. Where the rank is unknown they cannot
// be listed, so they are merged into one.
Val OverTrailingAxes(Call& c, Val x, int64_t axis,
                     absl::FunctionRef<Val(Val, const Ints&)> formula) {
  const std::optional<int64_t> rank = x.rank();
  if (axis < -rank.value_or(kMaxAxes) || axis >= rank.value_or(kMaxAxes)) {
    return c.Refuse("its axis is out of range");
  }
  if (axis < 0 || rank) return formula(x, AxesBetween(axis < 0 ? axis : axis - *rank, 0));
  return Reshape(formula(MergeFrom(x, axis), {-1}), ShapeOf(x), /*zero_copies=*/false);
}

// Applies a formula to [batch, channel, ...], giving it the rank. An unknown rank becomes 3.
Val WithKnownRank(Call& c, Val x, absl::FunctionRef<Val(Val, int64_t)> formula) {
  if (const std::optional<int64_t> rank = x.rank()) {
    return *rank < 2 ? c.Refuse("its input has no channel axis") : formula(x, *rank);
  }
  return Reshape(formula(MergeFrom(x, 2), 3), ShapeOf(x), /*zero_copies=*/false);
}

// A vector, laid along axis 1 of a tensor of this rank.
Val PerChannel(Val v, int64_t rank) {
  return rank > 2 ? Unsqueeze(v, AxesBetween(1, rank - 1)) : v;
}

// x * scale + bias. Exporters fill in ones and zeros for weights that a layer does not have.
Val Affine(Val x, Val scale, std::optional<Val> bias, int64_t per_channel_of_rank = 0) {
  const auto weight = [&](Val v) { return PerChannel(Cast(v, x.dtype()), per_channel_of_rank); };
  if (!scale.IsAll(1)) x = x * weight(scale);
  if (bias && !bias->IsAll(0)) x = x + weight(*bias);
  return x;
}

// The input in the type that stash_type has the statistics computed in.
Val Stashed(Call& c) {
  const Val wide = Widen(c[0]);
  if (wide.dtype() == FromOnnxType(c.Int("stash_type", 1))) return wide;
  return c.Refuse("runtimes disagree about its stash_type for ", NameOf(c[0].dtype()), " input");
}

double Epsilon(Call& c) { return c.Float("epsilon", 1e-5F); }

// Up to opset 12 the input is read as a matrix: the row is every axis from `axis` on.
template <Val (*kFormula)(Val, const Ints&)>
Val SoftmaxOp(Call& c) {
  if (c.opset() >= 13) return kFormula(c[0], {c.Int("axis", -1)});
  return OverTrailingAxes(c, c[0], c.Int("axis", 1), kFormula);
}

// Standardize or RmsNormalize, with the optional outputs that hold the statistics.
Val Normalize(Call& c, Val input, int64_t axis, double epsilon, bool centered, size_t inverse_at) {
  if (axis >= 0 && !input.rank() && (c.HasOutput(1) || c.HasOutput(2))) {
    return c.Refuse("the shape of its statistics depends on a rank that is not known");
  }
  return OverTrailingAxes(c, input, axis, [&](Val x, const Ints& axes) {
    if (c.HasOutput(1) && inverse_at != 1) c.SetOutput(1, Mean(x, axes));
    if (c.HasOutput(inverse_at)) {
      c.SetOutput(inverse_at, Rsqrt((centered ? Variance(x, axes) : Mean(x * x, axes)) + epsilon));
    }
    return centered ? Standardize(x, axes, epsilon) : RmsNormalize(x, axes, epsilon);
  });
}

Val LayerNormalization(Call& c) {
  const Val y = Normalize(c, Stashed(c), c.Int("axis", -1), Epsilon(c), /*centered=*/true, 2);
  return Affine(Cast(y, c[1].dtype()), c[1], c.Optional(2));
}

Val RmsNormalization(Call& c) {
  const Val y = Normalize(c, Stashed(c), c.Int("axis", -1), Epsilon(c), /*centered=*/false, 1);
  return Affine(Cast(y, c[1].dtype()), c[1], std::nullopt);
}

// ONNX Runtime's (input, skip, gamma, [beta,] bias) -> (y, mean, inverse deviation, sum).
template <bool kCentered>
Val SkipNormalization(Call& c) {
  if (c.IsOutputRead(1) || c.IsOutputRead(2)) {
    return c.Refuse("its statistics are read, which only some of its kernels write");
  }
  Val sum = Widen(c[0]) + Widen(c[1]);
  if (const auto bias = c.Optional(kCentered ? 4 : 3)) sum = sum + Widen(*bias);
  if (c.HasOutput(3)) c.SetOutput(3, Cast(sum, c[0].dtype()));
  const Val y = Normalize(c, sum, -1, c.Float("epsilon", 1e-12F), kCentered, 2);
  return Cast(Affine(y, c[2], kCentered ? c.Optional(3) : std::nullopt), c[0].dtype());
}

Val InstanceNormalization(Call& c) {
  const Val y = WithKnownRank(c, Widen(c[0]), [&](Val x, int64_t rank) {
    if (rank == 2) return c.Refuse("its input has no spatial axis");
    return Affine(Standardize(x, AxesBetween(2, rank), Epsilon(c)), c[1], c[2], rank);
  });
  return Cast(y, c[0].dtype());
}

// The weights are per group at opset 18 and per channel from opset 21.
Val GroupNormalization(Call& c) {
  const int64_t groups = c.Int("num_groups", 0);
  if (groups < 1) return c.Refuse("it has no number of groups");
  const bool per_group = c.opset() < 21;
  const Val x = per_group ? Widen(c[0]) : Stashed(c);
  const Val rows = Reshape(x, c.builder().Vector({0, groups, -1}));
  const Val normalized = Cast(Standardize(rows, {-1}, Epsilon(c)), c[0].dtype());
  if (per_group) return Reshape(Affine(normalized, c[1], c[2], 3), ShapeOf(x));
  return WithKnownRank(c, Reshape(normalized, ShapeOf(x)),
                       [&](Val y, int64_t rank) { return Affine(y, c[1], c[2], rank); });
}

Val BatchNormalization(Call& c) {
  const bool training = c.opset() >= 14 ? c.Flag("training_mode", false) : c.HasOutput(1);
  const bool fixed_statistics = c.IsFixed(3) && c.IsFixed(4);
  c.Ignore("momentum");
  if (!training && fixed_statistics) return c.Refuse("its statistics are weights");
  if (training && (!fixed_statistics || c.IsOutputRead(1) || c.IsOutputRead(2) ||
                   c.IsOutputRead(3) || c.IsOutputRead(4))) {
    return c.Refuse("it keeps running statistics");
  }
  // Nothing reads these, so any value of the right type will do.
  for (size_t i = 1; training && i <= 4; ++i) c.SetOutput(i, c[3]);
  const Val y = WithKnownRank(c, Widen(c[0]), [&](Val x, int64_t rank) {
    Ints axes = AxesBetween(1, rank);
    axes[0] = 0;
    const auto given = [&](size_t i) { return PerChannel(Cast(c[i], x.dtype()), rank); };
    return Affine(
        training ? Standardize(x, axes, Epsilon(c)) : (x - given(3)) / Sqrt(given(4) + Epsilon(c)),
        c[1], c[2], rank);
  });
  return Cast(y, c[0].dtype());
}

// A row of zeros stays zero.
Val LpNormalization(Call& c) {
  const Val x = c[0];
  const Ints axes = {c.Int("axis", -1)};
  const int64_t p = c.Int("p", 2);
  if (p != 1 && p != 2) return c.Refuse("its p is neither 1 nor 2");
  const Val norm = p == 1 ? Sum(Abs(x), axes) : Sqrt(Sum(x * x, axes));
  return Where(Equal(norm, 0), 0, x / norm);
}

Val MeanVarianceNormalization(Call& c) {
  const Val x = Widen(c[0]);
  const Ints axes = c.Get("axes", Ints{0, 2, 3});
  const Val deviation = Sqrt(Variance(x, axes)) + c.Float("epsilon", 1e-9F);
  return Cast((x - Mean(x, axes)) / deviation, c[0].dtype());
}

}  // namespace

std::vector<Definition> NormalizationOps() {
  return {
      {"Softmax", SoftmaxOp<Softmax>},
      {"LogSoftmax", SoftmaxOp<LogSoftmax>},
      {"LayerNormalization", LayerNormalization},
      {"RMSNormalization", RmsNormalization},
      {"InstanceNormalization", InstanceNormalization},
      {"GroupNormalization", GroupNormalization},
      {"BatchNormalization", BatchNormalization},
      {"LpNormalization", LpNormalization},
      {"MeanVarianceNormalization", MeanVarianceNormalization},
      // ONNX Runtime's own. It registers the first in the default domain.
      {"SimplifiedLayerNormalization", RmsNormalization},
      {"SkipLayerNormalization", SkipNormalization<true>, kRuntimeDomain},
      {"SkipSimplifiedLayerNormalization", SkipNormalization<false>, kRuntimeDomain},
  };
}

}  // namespace fusewell::onnx_ops
