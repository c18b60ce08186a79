// Faults that other tools have shipped, each with the right value.

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "ops/accuracy.h"
#include "ops/fused_node.h"
#include "test/fusion/host.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

using testing::Each;
using testing::IsNan;

using Values = std::vector<double>;

// The first result of the fused graph, where x holds `values`.
Values Fused(std::string_view formula, const Values& values, DType dtype = DType::kF32) {
  const Tensor x = Tensor::Of(dtype, {1, std::ssize(values)}, values);
  const Fusion fusion(Short(absl::StrCat("x: ", ToString(x.type()), "; return ", formula)));
  EXPECT_THAT(fusion.Nodes(), Each(testing::Truly(IsFusedOp))) << fusion.ToString();
  return ValuesOf(fusion.Run({x})[0]);
}

auto Near(const Values& values, double error = 1e-6) {
  return testing::Pointwise(testing::NanSensitiveDoubleNear(error), values);
}

TEST(KnownFaults, TheModelsEpsilonIsUsed) {
  EXPECT_THAT(Fused("d / sqrt(v + 1e-12)", {-1e-3, 1e-3}), Near({-1, 1}));
}

TEST(KnownFaults, AClampStaysOutsideTheRoot) {
  EXPECT_THAT(Fused("x / maximum(sqrt(sum(x^2)), 1e-6)", {1e-4, 0}), Near({1, 0}));
}

TEST(KnownFaults, AnUnshiftedSoftmaxDoesNotOverflow) {
  EXPECT_THAT(Fused("exp(x) / sum(exp(x))", {100, 100}), Near({0.5, 0.5}));
  EXPECT_THAT(Fused("exp(x) / sum(exp(x))", {-200, -200}), Near({0.5, 0.5}));
  EXPECT_THAT(Fused("log(sum(exp(x)))", {100, 100}), Near({100 + std::numbers::ln2}, 1e-5));
}

TEST(KnownFaults, AVarianceDoesNotCancel) {
  for (const char* formula : {"d / sqrt(v + eps)", "d / sqrt(q - m^2 + eps)"}) {
    EXPECT_THAT(Fused(formula, {40000, 40001, 40002, 40003}),
                Near({-1.341635, -0.447212, 0.447212, 1.341635}, 1e-5));
    EXPECT_THAT(Fused(formula, Values(256, 1234)), Each(0));
  }
}

TEST(KnownFaults, AVarianceThatUnderflowsIsNotNegative) {
  const Fusion fusion(Short("x: f32[64, 3]; return 1 / v"));
  EXPECT_THAT(ValuesOf(fusion.Run({RandomTensor(DType::kF32, {64, 3}, 1, 0, 1e-24)})[0]),
              Each(kInf));
}

TEST(KnownFaults, SquaresOfFp16DoNotOverflow) {
  EXPECT_THAT(Fused("d / sqrt(v + eps)", {300, -300}, DType::kF16), Near({1, -1}));
  EXPECT_THAT(Fused("x / sqrt(q + eps)", {300, -300}, DType::kF16), Near({1, -1}));
}

TEST(KnownFaults, AVeryLongRowDoesNotDrift) {
  const Values x = ValuesOf(RandomTensor(DType::kF32, {int64_t{128} * 128 * 128}, 1));
  double sum = 0;
  double squares = 0;
  for (const double value : x) {
    sum += value;
    squares += value * value;
  }
  const double mean = sum / static_cast<double>(x.size());
  const double deviation = std::sqrt(squares / static_cast<double>(x.size()) - mean * mean + 1e-5);
  const Values y = Fused("d / sqrt(v + eps)", x);
  double worst = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    worst = std::max(worst, std::abs(y[i] - (x[i] - mean) / deviation));
  }
  EXPECT_LT(worst, 1.4e-6);
}

TEST(KnownFaults, AWhollyMaskedPartOfARowIsHarmless) {
  for (const size_t masked : {4096, 100000}) {
    Values x(masked, -kInf);
    Values expected(masked, 0);
    x.resize(masked + 2, 0);
    expected.resize(masked + 2, 0.5);
    EXPECT_TRUE(Fused("e / sum(e)", x) == expected);
  }
}

TEST(KnownFaults, AGraphThatZeroesMaskedRowsStillDoes) {
  const Values masked(64, -kInf);
  EXPECT_THAT(Fused("where(equal(M, -inf), 0, e / sum(e))", masked), Each(0));
  EXPECT_THAT(Fused("where(is_nan(e / sum(e)), 0, e / sum(e))", masked), Each(0));
}

TEST(KnownFaults, AnUndefinedRowIsNanThroughout) {
  EXPECT_THAT(Fused("e / sum(e)", Values(64, -kInf)), Each(IsNan()));
  for (const double odd : {kNan, kInf}) {
    for (const size_t at : {0, 20, 66}) {
      Values x(67, 1);
      x[at] = odd;
      EXPECT_THAT(Fused("e / sum(e)", x), Each(IsNan()));
    }
  }
}

TEST(KnownFaults, AnUnshiftedSoftmaxKeepsItsOwnAnswerForInfinity) {
  EXPECT_THAT(Fused("exp(x) / sum(exp(x))", {kInf, 1, 2}), Near({kNan, 0, 0}, 0));
}

TEST(KnownFaults, EveryPassSeesTheSameScaledLogits) {
  EXPECT_THAT(Fused("softmax(x * 0.3)", {1.0000001e11, 1.0000001e11, 0.9e11}), Near({0.5, 0.5, 0}));
}

TEST(KnownFaults, LogSoftmaxKeepsItsNormaliser) {
  for (const char* formula : {"x - log_sum_exp(x)", "x - (M + log(sum(e)))", "log_softmax(x)"}) {
    EXPECT_THAT(Fused(formula, {1e8, 1e8}), Near({-0.693147, -0.693147})) << formula;
  }
}

TEST(KnownFaults, LogSumExpOfAMaskedRowIsAsItsSpellingGives) {
  const Values masked(5, -kInf);
  EXPECT_THAT(Fused("log_sum_exp(x)", masked), Each(-kInf));
  EXPECT_THAT(Fused("log(sum(exp(x)))", masked), Each(-kInf));
  EXPECT_THAT(Fused("M + log(sum(e))", masked), Each(IsNan()));
}

TEST(KnownFaults, LogAddExpOfInfinitiesIsInfinite) {
  for (const char* formula : {"log_add_exp(a, c)", "log(exp(a) + exp(c))"}) {
    const Fusion fusion(absl::StrCat("a: f32[3]; c: f32[3]; return ", formula));
    ASSERT_EQ(fusion.Nodes().size(), 1);
    const std::vector<Tensor> y = fusion.Run({Tensor::Of(DType::kF32, {3}, {1, kInf, -kInf}),
                                              Tensor::Of(DType::kF32, {3}, {kInf, kInf, -kInf})});
    EXPECT_EQ(ValuesOf(y[0]), Values({kInf, kInf, -kInf}));
  }
}

TEST(KnownFaults, AnEmptyTensorGivesAnEmptyResult) {
  for (const Blur& blur : {Blur(Static), Blur(Symbolic)}) {
    const Fusion softmax(Short("x: f32[10, 0]; return log_softmax(x)"), {}, blur);
    EXPECT_EQ(softmax.Run({Tensor(DType::kF32, {10, 0})})[0].dims(), Ints({10, 0}));
    const Fusion norm(Short("x: f32[1, 0, 10]; return d / sqrt(v + eps)"), {}, blur);
    EXPECT_EQ(norm.Run({Tensor(DType::kF32, {1, 0, 10})})[0].dims(), Ints({1, 0, 10}));
  }
}

// With the pass's own check off, so that the rules alone must get these right.
TEST(KnownFaults, LookAlikesKeepTheirResults) {
  for (const char* text : {
           "x: f32[2, 8, 8]; row 1; return d / sqrt(v + eps)",
           "x: f32[3, 8]; return x * rsqrt(sum(x^2, axes=[0, 1]) + eps)",
           // NOLINTNEXTLINE(bugprone-suspicious-missing-comma)
           "x: f32[8, 8]; d = x - mean(x, keepdims=0);"
           "return d / sqrt(mean(d^2, keepdims=0) + eps)",
           "x: f32[8, 8]; return e / sum(e, keepdims=0)",
           "x: f32[8, 8]; return e / sum(e, axes=[0])",
           "x: f32[8, 8]; weight w: f32[8, 1]; return d / sqrt(v + eps) * w",
           "x: f32[1, 1]; weight w: f32[2]; return d / sqrt(v + eps) * w",
           "x: f32[1, 3, 4, 5]; row -2 -1; weight w: f32[1, 1, 4, 1]; return d / sqrt(v + eps) * w",
           "s: f32[]; return d / sqrt(v + s)",
           "return d / sqrt(mean(d^4) + eps)",
           "return d * (v + eps)^-0.499",
           "return (m - x) / sqrt(v + eps)",
           "return d / sqrt(sum(d^2) / 25 + eps)",
           "return e / sum(e), e",
           "return exp(x - r) / sum(exp(x - r))",
           "return cast(cast(e, to=f16), to=f32) / sum(e)",
       }) {
    for (const Emit emit : {Emit::kFused, Emit::kBuiltin}) {
      EXPECT_EQ(Fusion(Short(text), {.emit = emit, .verify = false}).Differences(), "") << text;
    }
  }
}

}  // namespace
}  // namespace fusewell::test
