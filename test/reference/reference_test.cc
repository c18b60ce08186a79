#include "ops/reference.h"

#include <gmock/gmock.h>

#include <cmath>

#include "absl/strings/str_cat.h"
#include "test/support/tensors.h"

namespace fusewell {
namespace {

using test::kInf;
using test::kNan;
using test::Must;
using test::Parse;
using testing::HasSubstr;

Tensor Evaluate(std::string_view expression, Precision precision = Precision::kFloat64) {
  const Graph graph = Parse(absl::StrCat("x = f32[2, 3](1, 2, 3, 4, 6, 11); return ", expression));
  return Must(RunReference(graph, {}, precision))[0];
}

std::vector<double> Exact(std::string_view expression) {
  return test::ValuesOf(Evaluate(expression));
}

std::vector<double> Own(std::string_view expression) {
  return test::ValuesOf(Evaluate(expression, Precision::kOwn));
}

auto Is(const std::vector<double>& values) {
  return testing::Pointwise(testing::NanSensitiveDoubleEq(), values);
}

TEST(Reference, ComputesElementwise) {
  EXPECT_THAT(Exact("x - f32[2, 1](1, 4) * f32[3](1, 0, 2)"), Is({0, 2, 1, 0, 6, 3}));
  EXPECT_THAT(Exact("where(less(x, 3), -x, x^2)"), Is({-1, -2, 9, 16, 36, 121}));
  EXPECT_THAT(Exact("log(f32[3](0, -1, 2))"), Is({-kInf, kNan, 0.6931471805599453}));
  EXPECT_THAT(Exact("acos(f32[2](-1, 2))"), Is({3.141592653589793, kNan}));
  EXPECT_THAT(Exact("erf(f32(0.5))"), Is({0.5204998778130465}));
  EXPECT_THAT(Exact("maximum(f32[2](nan, 1), f32[2](1, nan))"), Is({kNan, kNan}));
  EXPECT_THAT(Exact("less_equal(f32[3](nan, 1, 2), 1)"), Is({0, 1, 0}));
}

TEST(Reference, ReducesAnyAxes) {
  EXPECT_THAT(Exact("sum(x, axes=[0])"), Is({5, 8, 14}));
  EXPECT_THAT(Exact("mean(x, axes=[-1])"), Is({2, 7}));
  EXPECT_THAT(Exact("variance(x, axes=[1])"), Is({2.0 / 3, 26.0 / 3}));
  EXPECT_THAT(Exact("max(x)"), Is({11}));
  EXPECT_THAT(Exact("sum(f32[2, 2, 2](1, 2, 4, 8, 16, 32, 64, 128), axes=[0, 2])"), Is({51, 204}));
  EXPECT_THAT(Exact("min(f32[3](1, nan, 0))"), Is({kNan}));
}

TEST(Reference, ReducesNoElements) {
  EXPECT_THAT(Exact("sum(f32[2, 0](), axes=[1])"), Is({0, 0}));
  EXPECT_THAT(Exact("max(f32[0]())"), Is({-kInf}));
  EXPECT_THAT(Exact("mean(f32[0]())"), Is({kNan}));
  EXPECT_THAT(Exact("sum(f32[0, 2](), axes=[1])"), Is({}));
}

TEST(Reference, MovesElements) {
  EXPECT_THAT(Exact("transpose(x)"), Is({1, 4, 2, 6, 3, 11}));
  EXPECT_THAT(Exact("sum(reshape(x, i64[2](3, -1)), axes=[1])"), Is({3, 7, 17}));
  EXPECT_THAT(Exact("broadcast(f32[2, 1](1, 2), shape(x))"), Is({1, 1, 1, 2, 2, 2}));
  EXPECT_THAT(Exact("concat(slice(shape(x), axes=[-1, 9]), product(shape(x)))"), Is({3, 6}));
  EXPECT_THAT(Exact("count(x, axes=[-1])"), Is({3}));
}

TEST(Reference, OwnPrecisionRoundsEveryNodeAndFloat64OnlyCasts) {
  EXPECT_THAT(Exact("f16(300)^2 / 300"), Is({300}));
  EXPECT_THAT(Own("f16(300)^2 / 300"), Is({kInf}));
  EXPECT_THAT(Exact("f32(1e8) + 1 - 1e8"), Is({1}));
  EXPECT_THAT(Own("f32(1e8) + 1 - 1e8"), Is({0}));
  EXPECT_THAT(Exact("cast(f32[2](2049, 2051), to=f16)"), Is({2048, 2052}));
  EXPECT_EQ(Evaluate("x").dtype(), DType::kF64);
  EXPECT_EQ(Evaluate("x", Precision::kOwn).dtype(), DType::kF32);
}

TEST(Reference, IntegersAreExactAndWrap) {
  EXPECT_EQ(Evaluate("i64(9007199254740992) + 1").GetInt(0), 9007199254740993);
  EXPECT_THAT(Exact("i8(100) + 100"), Is({-56}));
  EXPECT_THAT(Exact("u8(1) - 2"), Is({255}));
  EXPECT_THAT(Exact("i32[2](-7, 7) / i32[2](2, 0)"), Is({-3, 0}));
  EXPECT_THAT(Exact("mean(i32[2](1, 2))"), Is({1}));
  EXPECT_THAT(Exact("i32(3)^i32(4)"), Is({81}));
  EXPECT_THAT(Exact("min(bool[2, 2](1, 1, 1, 0), axes=[1])"), Is({1, 0}));
}

TEST(Reference, RejectsInputsThatDoNotFit) {
  const Graph graph = Parse("x: f32[n]; return x + f32[2](1, 2)");
  const auto error = [&](const std::vector<Tensor>& inputs) {
    return RunReference(graph, inputs, Precision::kOwn).status().ToString();
  };
  EXPECT_THAT(error({}), HasSubstr("1 inputs, not 0"));
  EXPECT_THAT(error({Tensor(DType::kF16, {2})}), HasSubstr("input 0 is f16, not f32"));
  EXPECT_THAT(error({Tensor(DType::kF32, {3})}), HasSubstr("do not broadcast"));
}

}  // namespace
}  // namespace fusewell
