// The bound must admit every careful evaluation, and little else.

#include "ops/accuracy.h"

#include <gmock/gmock.h>

#include <cmath>

#include "absl/strings/str_cat.h"
#include "ops/reference.h"
#include "test/support/tensors.h"

namespace fusewell {
namespace {

using test::kInf;
using test::kNan;
using test::Must;
using test::Parse;
using test::RandomTensor;
using testing::HasSubstr;

bool Allows(std::string_view expression, const std::vector<double>& values) {
  const Graph graph = Parse(absl::StrCat("return ", expression));
  const Type& type = graph[graph.outputs()[0]].type;
  const Tensor output = Tensor::Of(type.dtype, StaticDims(type.shape.value()).value(), values);
  return CheckAccuracy(graph, {}, {output}).ok();
}

// The greatest distance that the bound allows from the exact result, in units of 2^-24: of that
// result if `relative`, else of 1.
double Allowance(std::string_view expression, const Tensor& x, bool relative) {
  const Graph graph = Parse(absl::StrCat("x: f32; return ", expression));
  const Tensor exact = Must(RunReference(graph, {x}, Precision::kFloat64))[0];
  const Bounds bounds = Must(BoundsOf(graph, {x}))[0];
  double most = 0;
  for (int64_t i = 0; i < exact.size(); ++i) {
    const double value = exact.Get(i);
    const double distance = std::max(bounds.elements[i].hi - value, value - bounds.elements[i].lo);
    most = std::max(most, distance / (relative ? std::abs(value) : 1));
  }
  return most * 0x1p24;
}

// docs/numerics.md quotes these limits.
TEST(Accuracy, TheBoundIsNarrowOnOrdinaryRows) {
  const Tensor x = RandomTensor(DType::kF32, {4, 768}, 1);
  EXPECT_LT(Allowance("softmax(x, axes=[1])", x, true), 110);
  EXPECT_LT(Allowance("rms_normalize(x, 1e-5, axes=[1])", x, true), 30);
  EXPECT_LT(Allowance("variance(x, axes=[1])", x, true), 64);
  EXPECT_LT(Allowance("standardize(x, 1e-5, axes=[1])", x, false), 220);
}

TEST(Accuracy, ALargeMeanDoesNotExcuseAVariance) {
  const Tensor x = RandomTensor(DType::kF32, {4, 768}, 1, 1000);
  EXPECT_LT(Allowance("variance(x, axes=[1])", x, true), 70);

  const Graph cancels = Parse("x: f32; return mean(x^2, axes=[1]) - mean(x, axes=[1])^2");
  const Graph stable = Parse("x: f32; return variance(x, axes=[1])");
  EXPECT_FALSE(CheckAccuracy(stable, {x}, Must(RunReference(cancels, {x}, Precision::kOwn))).ok());
  EXPECT_TRUE(CheckAccuracy(cancels, {x}, Must(RunReference(stable, {x}, Precision::kOwn))).ok());
}

TEST(Accuracy, ARunningSumOverALongRowMissesTheBound) {
  const Tensor tenths = Tensor::Of(DType::kF32, {200000}, {0.1});
  float sum = 0;
  for (int64_t i = 0; i < tenths.size(); ++i) sum += 0.1F;
  const Graph graph = Parse("x: f32; return sum(x)");
  EXPECT_FALSE(CheckAccuracy(graph, {tenths}, {Tensor::Of(DType::kF32, {1}, {sum})}).ok());
  EXPECT_TRUE(CheckAccuracy(graph, {tenths}, {Tensor::Of(DType::kF32, {1}, {20000})}).ok());
}

TEST(Accuracy, JudgesSmallProbabilitiesOneByOne) {
  EXPECT_TRUE(Allows("softmax(f32[2](0, -40))", {1, std::exp(-40)}));
  EXPECT_FALSE(Allows("softmax(f32[2](0, -40))", {1, 1.001 * std::exp(-40)}));
  EXPECT_FALSE(Allows("softmax(f32[2](0, -inf))", {1, 1e-37}));
  EXPECT_TRUE(Allows("softmax(f32[2](0, -95))", {1, 0}));  // An exponential may underflow.
}

TEST(Accuracy, NanAndInfinityMustStay) {
  EXPECT_TRUE(Allows("softmax(f32[2](-inf, -inf))", {kNan, kNan}));
  EXPECT_FALSE(Allows("softmax(f32[2](-inf, -inf))", {0.5, 0.5}));
  EXPECT_FALSE(Allows("softmax(f32[2](inf, 1))", {kNan, 0}));
  EXPECT_FALSE(Allows("log_sum_exp(f32[2](-inf, -inf))", {kNan}));
  EXPECT_FALSE(Allows("f32(inf) + 1", {3e38}));
  EXPECT_FALSE(Allows("f32(1) + 1", {kNan}));
  EXPECT_FALSE(Allows("variance(f32[2](inf, 1))", {kInf}));
}

TEST(Accuracy, WhatOnlyOverflowedMayComeOutRight) {
  constexpr std::string_view kUnshifted = "exp(f32[2](100, 100)) / sum(exp(f32[2](100, 100)))";
  EXPECT_TRUE(Allows(kUnshifted, {0.5, 0.5}));
  EXPECT_TRUE(Allows(kUnshifted, {kNan, kNan}));
  EXPECT_TRUE(Allows("sqrt(f16(300)^2)", {300}));
  EXPECT_FALSE(Allows("sqrt(f16(300)^2)", {290}));
}

TEST(Accuracy, ACastMustRound) {
  EXPECT_TRUE(Allows("cast(cast(f32(2049), to=f16), to=f32)", {2048}));
  EXPECT_FALSE(Allows("cast(cast(f32(2049), to=f16), to=f32)", {2049}));
  EXPECT_FALSE(Allows("cast(f32(2049), to=f16)", {2050}));
  EXPECT_FALSE(Allows("cast(f32(70000), to=f16)", {65504}));
}

TEST(Accuracy, AComparisonMayGoEitherWayOnlyAtATie) {
  EXPECT_TRUE(Allows("less(f32(1) / 3 * 3, 1)", {0}));
  EXPECT_TRUE(Allows("less(f32(1) / 3 * 3, 1)", {1}));
  EXPECT_FALSE(Allows("less(f32(1) / 3 * 3, 1.0001)", {0}));
}

TEST(Accuracy, TheMessageNamesTheElement) {
  const Graph graph = Parse("return f32[2, 2](1, 2, 3, 4) * 2");
  const auto error = [&](const std::vector<Tensor>& outputs) {
    return CheckAccuracy(graph, {}, outputs).ToString();
  };
  EXPECT_THAT(error({Tensor::Of(DType::kF32, {2, 2}, {2, 4, 7, 8})}),
              HasSubstr("output 0 at [1, 0] is 7, where the original gives 6"));
  EXPECT_THAT(error({Tensor(DType::kF32, {4})}), HasSubstr("is f32[4], not f32[2, 2]"));
  EXPECT_THAT(error({Tensor(DType::kF16, {2, 2})}), HasSubstr("is f16[2, 2]"));
  EXPECT_THAT(error({}), HasSubstr("0 outputs, not 1"));
}

}  // namespace
}  // namespace fusewell
