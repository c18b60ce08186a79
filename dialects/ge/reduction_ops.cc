// GE's reductions, and its whole ops that hold one, as primitives. The whole ops compute 16-bit
// floats in fp32.

#include "dialects/ge/ge_graph.h"
#include "dialects/ge/op_table.h"
#include "graph/axes.h"
#include "graph/formulas.h"

namespace fusewell {
namespace {

// No axes mean all of them to a primitive, and none or all to GE.
bool ReducesNothing(const GeCall& c, const Ints& axes) {
  return axes.empty() && c.Flag("noop_with_empty_axes");
}

Ints SomeAxes(GeCall& c, std::string_view attribute) {
  if (c.List(attribute).empty()) c.Decline(Refuse("its list of axes is empty"));
  return c.List(attribute);
}

// The last `count` axes.
Ints Trailing(GeCall& c, std::optional<int64_t> count) {
  if (!count || *count < 1 || *count > kMaxAxes) {
    c.Decline(Refuse("the number of axes that it normalises is not known"));
    return {-1};
  }
  return AxesBetween(-*count, 0);
}

Val Reduce(GeCall& c, Op op, Val x) {
  const Ints axes = c.Known(1, "axes");
  return ReducesNothing(c, axes) ? x : Apply(op, {x}, axes, c.Flag("keep_dims"));
}

template <Op op>
Vals AxesAsInput(GeCall& c) {
  return {Reduce(c, op, c[0])};
}

template <Op op>
Vals AxesAsAttribute(GeCall& c) {
  return {Apply(op, {c[0]}, SomeAxes(c, "axes"), c.Flag("keep_dims"))};
}

Vals MeanWithCast(GeCall& c) {
  const int64_t to = c.Int("dtype");
  return {Reduce(c, Op::kMean, to == kCannUndefined ? c[0] : Cast(c[0], DTypeOfCannNumber(to)))};
}

Vals SquareSum(GeCall& c) {
  const Val x = Widen(c[0]);
  const Ints& axes = c.List("axis");
  return {
      Cast(ReducesNothing(c, axes) ? x * x : Sum(x * x, axes, c.Flag("keep_dims")), c[0].dtype())};
}

// CANN's kernel does not subtract the maximum first.
Vals ReduceLogSumExp(GeCall& c) {
  return {Cast(Log(Reduce(c, Op::kSum, Exp(Widen(c[0])))), c[0].dtype())};
}

Vals SoftmaxV2(GeCall& c) {
  const bool widens = c.Flag("half_to_float") && c[0].dtype() == DType::kF16;
  return {Cast(Softmax(Widen(c[0]), SomeAxes(c, "axes")), widens ? DType::kF32 : c[0].dtype())};
}

Vals LogSoftmaxV2(GeCall& c) {
  return {Cast(LogSoftmax(Widen(c[0]), SomeAxes(c, "axes")), c[0].dtype())};
}

// {variance or deviation, mean}
template <bool root>
Vals Spread(GeCall& c) {
  const Val x = Widen(c[0]);
  const Ints& axes = c.List("dim");
  const bool keep = c.Flag("keepdim");
  const Val mean = Mean(x, axes, keep);
  Val spread = Variance(x, axes, keep);
  if (const int64_t correction = c.Int("correction"); correction != 0) {
    const Val count = Count(x, axes);
    const Val freedom = Maximum(count - static_cast<double>(correction), 0);
    spread = spread * count / freedom;
  }
  return {Cast(root ? Sqrt(spread) : spread, c[0].dtype()), Cast(mean, c[0].dtype())};
}

// What torchair makes of torch.var and torch.std: the mean is an input.
Vals SpreadAboutMean(GeCall& c) {
  const int64_t correction = c.Int("correction");
  if (correction != int64_t{c.Flag("unbiased")}) {
    return {c.Decline(Refuse("its attributes unbiased and correction disagree"))};
  }
  const Val x = Widen(c[0]);
  const Val centred = x - Widen(c[1]);
  const Val squares = Sum(centred * centred, c.List("dim"), c.Flag("keepdim"));
  const Val count = Count(x, c.List("dim"));
  const Val variance = squares / (correction == 0 ? count : count - 1);
  return {Cast(c.Flag("if_std") ? Sqrt(variance) : variance, c[0].dtype())};
}

Vals MeanAndVariance(GeCall& c) {
  const Val x = Widen(c[0]);
  return {Cast(Mean(x, c.List("axes"), c.Flag("keep_dims")), c[0].dtype()),
          Cast(Variance(x, c.List("axes"), c.Flag("keep_dims")), c[0].dtype())};
}

struct Standardized {
  Val y, mean, variance, rstd;
};

Standardized Standardized32(Val x, const Ints& axes, double epsilon) {
  const Val mean = Mean(x, axes);
  const Val variance = Variance(x, axes);
  const Val rstd = Rsqrt(variance + epsilon);
  return {(x - mean) * rstd, mean, variance, rstd};
}

// Scales by the input `gamma` and shifts by the one after it, where the node has them.
Val ScaleAndShift(GeCall& c, Val y, size_t gamma) {
  if (c.Has(gamma)) y = y * Widen(c[gamma]);
  if (c.Has(gamma + 1)) y = y + Widen(c[gamma + 1]);
  return Cast(y, c[0].dtype());
}

// LayerNorm gives the variance where LayerNormV3 gives rstd. The statistics have gamma's type.
template <Val Standardized::* third>
Vals LayerNorm(GeCall& c) {
  const int64_t first = c.Int("begin_norm_axis");
  std::optional<int64_t> count = c[0].rank();
  if (first < 0) {
    count = -std::max<int64_t>(first, INT32_MIN);
  } else if (count) {
    *count -= first;
  }
  const Standardized s = Standardized32(Widen(c[0]), Trailing(c, count), c.Real("epsilon"));
  return {ScaleAndShift(c, s.y, 1), Cast(s.mean, c[1].dtype()), Cast(s.*third, c[1].dtype())};
}

Vals LayerNormV4(GeCall& c) {
  const std::optional<Shape> shape = c[1].node().type.shape;
  const Ints axes = Trailing(c, shape ? ElementCount(*shape).constant() : std::nullopt);
  const Standardized s = Standardized32(Widen(c[0]), axes, c.Real("epsilon"));
  return {ScaleAndShift(c, s.y, 2), s.mean, s.rstd};
}

// The residual sum, as the graph that such an op stands for rounds it.
Val Residual(GeCall& c) { return c[0] + c[1]; }

Vals AddLayerNorm(GeCall& c) {
  const Val sum = c.Has(4) ? Residual(c) + c[4] : Residual(c);
  const Standardized s = Standardized32(Widen(sum), Trailing(c, c[2].rank()), c.Real("epsilon"));
  return {ScaleAndShift(c, s.y, 2), s.mean, s.rstd, sum};
}

// {y, rstd}, over as many axes as gamma has.
Vals RmsNormOf(GeCall& c, Val input, Val gamma, bool rounds_first = false) {
  const Val x = Widen(input);
  const Val rstd = Rsqrt(Mean(x * x, Trailing(c, gamma.rank())) + c.Real("epsilon"));
  const Val y = rounds_first ? Widen(Cast(x * rstd, input.dtype())) : x * rstd;
  return {Cast(y * gamma, input.dtype()), rstd};
}

// Unlike RmsNorm's, its kernel rounds to the input's type before it applies gamma.
Vals AddRmsNorm(GeCall& c) {
  const Val sum = Residual(c);
  Vals results = RmsNormOf(c, sum, Widen(c[2]), /*rounds_first=*/true);
  results.push_back(sum);
  return results;
}

// GroupNorm gives the variance where GroupNormV2 gives rstd.
template <Val Standardized::* third>
Vals GroupNorm(GeCall& c) {
  const int64_t rank = c[0].rank().value_or(0);
  if (rank < 2 || c.Int("num_groups") < 1) return {c.Decline(Refuse("its groups are not known"))};
  if (third == &Standardized::variance && c.Text("data_format") != "NCHW") {
    return {c.Decline(Refuse("its channels are not on axis 1"))};
  }
  const Val x = Widen(c[0]);
  const Val grouped = Reshape(x, c.builder().Vector({0, c.Int("num_groups"), -1}));
  const Standardized s = Standardized32(grouped, {-1}, c.Real("eps"));
  const Ints spatial = AxesBetween(1, rank - 1);
  const auto per_channel = [&](Val v) {
    return Widen(spatial.empty() ? v : Unsqueeze(v, spatial));
  };
  const Val y = Reshape(s.y, ShapeOf(x), false);
  const Val scaled = y * per_channel(c[1]);
  const DType dtype = c[0].dtype();
  return {Cast(scaled + per_channel(c[2]), dtype), Cast(Squeeze(s.mean, {-1}), dtype),
          Cast(Squeeze(s.*third, {-1}), dtype)};
}

}  // namespace

std::vector<GeOp> GeReductionOps() {
  using List = std::vector<GeAttribute>;
  const GeAttribute drops = {"keep_dims", false};
  const GeAttribute noop = {"noop_with_empty_axes", true};
  const GeAttribute no_noop = {"noop_with_empty_axes", false};
  const List fixed_axes = {{"axes", Ints{}, true}, drops};
  const GeAttribute last_axis = {"axes", Ints{-1}};
  const GeAttribute correction = {"correction", int64_t{1}};
  const List spread = {{"dim", Ints{}}, correction, {"keepdim", false}, {"is_mean_out", true}};
  // The prototypes' defaults are floats.
  const auto epsilon = [](float value) { return GeAttribute{"epsilon", double{value}}; };
  const auto layer_norm = [&](float eps) {
    return List{{"begin_norm_axis", int64_t{0}}, {"begin_params_axis", int64_t{0}}, epsilon(eps)};
  };
  const auto group_norm = [](std::string format, float eps) {
    return List{{"num_groups", int64_t{0}, true},
                {"data_format", std::move(format)},
                {"eps", double{eps}},
                {"is_training", true}};
  };
  const std::vector<std::string_view> affine = {"x", "gamma", "beta"};
  return {
      {"ReduceSum", 2, {drops, noop}, AxesAsInput<Op::kSum>},
      {"ReduceMean", 2, {drops, noop}, AxesAsInput<Op::kMean>},
      {"ReduceMax", 2, {drops, noop}, AxesAsInput<Op::kMax>},
      {"ReduceMin", 2, {drops, noop}, AxesAsInput<Op::kMin>},
      {"ReduceSumD", 1, fixed_axes, AxesAsAttribute<Op::kSum>},
      {"ReduceMeanD", 1, fixed_axes, AxesAsAttribute<Op::kMean>},
      {"ReduceMaxD", 1, fixed_axes, AxesAsAttribute<Op::kMax>},
      {"ReduceMinD", 1, fixed_axes, AxesAsAttribute<Op::kMin>},
      {"ReduceMeanWithCast", 2, {drops, noop, {"dtype", int64_t{kCannUndefined}}}, MeanWithCast},
      {"SquareSumV1", 1, {{"axis", Ints{}, true}, drops, no_noop}, SquareSum},
      {"ReduceLogSumExp", 2, {drops, no_noop}, ReduceLogSumExp, {"x", "axes"}, {"y"}},

      {"SoftmaxV2", 1, {last_axis, {"half_to_float", false}}, SoftmaxV2, {"x"}, {"y"}},
      {"LogSoftmaxV2", 1, {last_axis}, LogSoftmaxV2, {"logits"}, {"logsoftmax"}},

      {"ReduceVar", 1, spread, Spread<false>, {"x"}, {"var", "mean"}, "is_mean_out"},
      {"ReduceStdV2", 1, spread, Spread<true>, {"x"}, {"std", "mean"}, "is_mean_out"},
      {"ReduceStdV2Update",
       2,
       {{"dim", Ints{}, true},
        {"if_std", false},
        {"unbiased", true},
        {"keepdim", false},
        correction},
       SpreadAboutMean},
      {"ReduceMeanVariance", 1, {{"axes", Ints{}}, {"keep_dims", true}}, MeanAndVariance},

      {"LayerNorm",
       3,
       layer_norm(1e-7F),
       LayerNorm<&Standardized::variance>,
       affine,
       {"y", "mean", "variance"}},
      {"LayerNormV3",
       3,
       layer_norm(1e-5F),
       LayerNorm<&Standardized::rstd>,
       affine,
       {"y", "mean", "rstd"}},
      {"LayerNormV4", 2, {epsilon(1e-5F)}, LayerNormV4},
      {"AddLayerNorm",
       4,
       {epsilon(1e-5F), {"additional_output", false}},
       AddLayerNorm,
       {"x1", "x2", "gamma", "beta", "bias"},
       {"y", "mean", "rstd", "x"},
       "additional_output"},
      {"RmsNorm",
       2,
       {epsilon(1e-6F)},
       [](GeCall& c) { return RmsNormOf(c, c[0], Widen(c[1])); },
       {"x", "gamma"},
       {"y", "rstd"}},
      {"GemmaRmsNorm",
       2,
       {epsilon(1e-6F)},
       [](GeCall& c) { return RmsNormOf(c, c[0], Widen(c[1]) + 1); }},
      {"AddRmsNorm", 3, {epsilon(1e-6F)}, AddRmsNorm, {"x1", "x2", "gamma"}, {"y", "rstd", "x"}},
      {"GroupNorm",
       3,
       group_norm("NCHW", 1e-4F),
       GroupNorm<&Standardized::variance>,
       affine,
       {"y", "mean", "variance"}},
      {"GroupNormV2",
       3,
       group_norm("NHWC", 1e-5F),
       GroupNorm<&Standardized::rstd>,
       affine,
       {"y", "mean", "rstd"}},
  };
}

}  // namespace fusewell
