// Hard values: the error of each function, special values, and rows that break naive statistics.
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <random>

#include "gmock/gmock.h"
#include "ops/cpu/simd.h"
#include "test/cpu/bodies.h"
#include "test/support/tensors.h"

namespace fusewell::cpu {
namespace {

using test::kInf;
using test::kNan;
using ::testing::Each;
using ::testing::ElementsAre;

const std::vector<double>& SpecialValues() {
  static const std::vector<double> kValues = [] {
    std::vector<double> values = {kNan};
    for (const double size :
         {0.0,   1e-45,     1e-39,   1.2e-38,   1e-20,      6e-8, 1e-4,   0.5,  0.99999994,
          1.0,   1.0000001, 2.0,     2.5,       3.0,        9.5,  87.3,   88.7, 89.0,
          104.0, 65504.0,   65520.0, 8388609.0, 16777216.0, 1e20, 3.4e38, kInf}) {
      values.insert(values.end(), {size, -size});
    }
    return values;
  }();
  return kValues;
}

Tensor Specials(DType dtype, const Ints& dims) { return Tensor::Of(dtype, dims, SpecialValues()); }
int64_t SpecialCount() { return std::ssize(SpecialValues()); }

struct Function {
  std::string_view formula;
  double (*exact)(double);
  float limit;
  double ulps;
};

// Tries every `step`th float of either sign up to the function's limit, and records each target's
// worst error as a property of the test.
void ExpectWithinUlps(const Function& function, uint32_t step) {
  constexpr uint32_t kBatch = 1 << 14;
  const Graph body = Body(absl::StrCat("x: f32[n]; return ", function.formula));
  const std::vector<std::string> targets = SimdTargets();
  std::vector<Kernel> kernels;
  for (const std::string& simd : targets)
    kernels.push_back(test::Must(Kernel::Plan(body, {{{kBatch}}}, {.simd = simd})));
  std::vector<char> workspace(kernels.back().workspace_bytes());
  std::vector<double> worst(targets.size());
  // Plain arrays, since tests are not optimised.
  float x[kBatch];
  float y[kBatch];
  double exact[kBatch];
  double per_ulp[kBatch];
  const auto end = std::bit_cast<uint32_t>(function.limit);
  for (uint64_t first = 0; first <= end; first += uint64_t{step} * kBatch / 2) {
    for (uint32_t i = 0; i < kBatch; ++i) {
      const auto bits =
          static_cast<uint32_t>(std::min<uint64_t>(first + uint64_t{step} * (i / 2), end));
      x[i] = std::bit_cast<float>(bits | i << 31);
      exact[i] = function.exact(x[i]);
      per_ulp[i] = std::ldexp(1.0, 23 - std::clamp(std::ilogb(exact[i]), -126, 127));
    }
    for (size_t k = 0; k < kernels.size(); ++k) {
      kernels[k].Run({x}, {y}, workspace.data());
      double most = worst[k];
      for (uint32_t i = 0; i < kBatch; ++i) {
        const double error = std::abs(y[i] - exact[i]) * per_ulp[i];
        if (error <= most || y[i] == exact[i] || (std::isnan(exact[i]) && std::isnan(y[i])))
          continue;
        most = std::isnan(error) ? kInf : error;
      }
      worst[k] = most;
    }
  }
  for (size_t k = 0; k < targets.size(); ++k) {
    EXPECT_LE(worst[k], function.ulps) << function.formula << " on " << targets[k];
    testing::Test::RecordProperty(absl::StrCat(targets[k], " ", function.formula),
                                  absl::StrCat(worst[k]));
  }
}

constexpr Function kAcos = {"acos(x)", std::acos, 1, 4};
constexpr Function kFunctionsToTry[] = {
    kAcos,
    {"exp(x)", std::exp, 87, 2},
    {"exp(-abs(x))", [](double x) { return std::exp(-std::abs(x)); }, 4, 2.5},
    {"log(x)", std::log, 3e38F, 2},
    {"log1p(x)", std::log1p, 3e38F, 3},
    {"tanh(x)", std::tanh, 20, 4},
    {"erf(x)", std::erf, 20, 4}};

TEST(Numerics, FunctionsOnASampleOfFloats) {
  for (const Function& function : kFunctionsToTry) ExpectWithinUlps(function, 20011);
}

TEST(Numerics, DISABLED_FunctionsOnManyFloats) {
  for (const Function& function : kFunctionsToTry) ExpectWithinUlps(function, 101);
}

TEST(Numerics, DISABLED_AcosOnEveryFloat) { ExpectWithinUlps(kAcos, 1); }

TEST(Numerics, FunctionsOfSpecialValues) {
  for (const DType dtype : {DType::kF32, DType::kF16, DType::kBF16}) {
    for (const std::string_view formula : {"x",
                                           "-x",
                                           "abs(x)",
                                           "exp(x)",
                                           "exp(-abs(x))",
                                           "log(x)",
                                           "log1p(x)",
                                           "sqrt(x)",
                                           "tanh(x)",
                                           "erf(x)",
                                           "acos(x)",
                                           "is_nan(x)",
                                           "softplus(x)",
                                           "relu(x)",
                                           "minimum(x, 6)",
                                           "x^0.5",
                                           "x^(-0.5)",
                                           "x^4",
                                           "x^7",
                                           "x^(-2)",
                                           "x^0",
                                           "x^1.5",
                                           "x / 3",
                                           "x / 1e-40",
                                           "cast(cast(x, to=f16), to=f32)",
                                           "cast(cast(x, to=bf16), to=f32)",
                                           "cast(x, to=f16)",
                                           "cast(x, to=bf16)",
                                           "cast(x, to=bool)"}) {
      ExpectRight(Body(absl::StrCat("x: $T[n]; return ", formula), dtype),
                  {Specials(dtype, {SpecialCount()})});
    }
  }
}

TEST(Numerics, FunctionsOfPairsOfSpecialValues) {
  for (const std::string_view formula :
       {"a + b", "a - b", "a * b", "a / b", "a^b", "maximum(a, b)", "minimum(a, b)", "less(a, b)",
        "less_equal(a, b)", "equal(a, b)", "where(and(less(a, 1), not(less(b, 2))), a, b)",
        "or(is_nan(a), less(a, b))", "b / max(a, axes=[1])",
        "b / a + 0 * min(abs(b) * 0 + a * 0, axes=[1])",
        "maximum(a, b) + log1p(exp(where(equal(a, b), 0, -abs(a - b))))"}) {
    ExpectRight(
        Body(absl::StrCat("a: f32[n,1]; b: f32[n]; return ", formula)),
        {Specials(DType::kF32, {SpecialCount(), 1}), Specials(DType::kF32, {SpecialCount()})});
  }
}

// A mask of -1e9 turns the least gap into a large error.
TEST(Numerics, FunctionsReachTheirLimitsExactly) {
  const Graph body = Body(R"(
    x: f32[n]
    return 1 + erf(-x), 1 - erf(x), 1 + tanh(-x), 1 - tanh(x), sigmoid(-x), 1 - sigmoid(x), softplus(-x), softplus(x) - x)");
  const Tensor x = Tensor::Of(DType::kF32, {4}, {110, 1e4, 1e9, 3e38});
  for (const std::string& simd : SimdTargets()) {
    for (const Tensor& gap : RunGuarded(body, {x}, {.simd = simd}))
      EXPECT_THAT(test::ValuesOf(gap), Each(0.0)) << simd;
  }
}

TEST(Numerics, DivisionByARowsValueOfAnySize) {
  Tensor x(DType::kF32, {SpecialCount(), 20});
  for (int64_t i = 0; i < x.size(); ++i)
    x.Set(i, SpecialValues()[i / 20] * static_cast<double>(i % 20) / 19);
  ExpectRight(RowBody("y = w / max(abs(w), axes=$A)", 2, "[1]"), {x});
}

TEST(Numerics, NarrowingRoundsTiesToEvenAndKeepsDenormals) {
  for (const DType dtype : {DType::kF16, DType::kBF16}) {
    // Every value of the type, the midpoint to the next, and the floats on both sides of that.
    Tensor all(dtype, {1 << 15});
    for (int i = 0; i < all.size(); ++i) static_cast<uint16_t*>(all.data())[i] = i;
    std::vector<double> values;
    for (int i = 0; std::isfinite(all.Get(i + 1)); ++i) {
      const auto middle = static_cast<float>((all.Get(i) + all.Get(i + 1)) / 2);
      values.insert(values.end(), {all.Get(i), -middle, std::nextafter(middle, 0.0F),
                                   std::nextafter(middle, INFINITY)});
    }
    const Ints dims = {std::ssize(values)};
    const Tensor narrow = Tensor::Of(dtype, dims, values);
    const Graph body = Body("x: f32[n]; y = cast(x, to=$T); return y, cast(y, to=f32)", dtype);
    for (const std::string& simd : SimdTargets()) {
      const std::vector<Tensor> outputs =
          RunGuarded(body, {Tensor::Of(DType::kF32, dims, values)}, {.simd = simd});
      EXPECT_TRUE(outputs[0] == narrow) << simd;
      EXPECT_TRUE(test::ValuesOf(outputs[1]) == test::ValuesOf(narrow)) << simd;
    }
  }
}

// Rows with one odd value at the start, in the middle or at the end, and rows full of it.
Tensor RowsWith(double odd, int64_t length) {
  Tensor x = test::RandomTensor(DType::kF32, {10, length}, 7);
  x.Set(0, odd);
  x.Set(length + length / 2, odd);
  x.Set(3 * length - 1, odd);
  for (int64_t i = 0; i < length; ++i) {
    x.Set(3 * length + i, odd);
    if (i < length - 2) x.Set(4 * length + i, odd);
    if (i > 1) x.Set(5 * length + i, odd);
    x.Set(6 * length + i, i == length / 2 ? odd : -kInf);
    x.Set(7 * length + i, i == 0 ? odd : kInf);
  }
  return x;
}

TEST(Numerics, RowsWithSpecialValues) {
  for (const double odd : {kNan, kInf, -kInf, -3e38, 1e11}) {
    for (const std::string_view formula : kRowFormulas) {
      const Graph body = RowBody(formula, 2, "[1]");
      ExpectRight(body, {RowsWith(odd, 4)});
      ExpectRight(body, {RowsWith(odd, 5)});
      ExpectRight(body, {RowsWith(odd, 83)});
      ExpectRight(body, {RowsWith(odd, 83)}, {.cols = 16});
      const Tensor narrow = Tensor::Of(DType::kBF16, {10, 83}, test::ValuesOf(RowsWith(odd, 83)));
      ExpectRight(RowBody(formula, 2, "[1]", DType::kBF16), {narrow}, {.cols = 16});
    }
    // The maximum itself is seen here, so it must keep a NaN.
    const Graph both =
        Body("x: f32[a,b]; m = max(x, axes=[1]); return m, sum(exp(x - m), axes=[1])");
    ExpectRight(both, {RowsWith(odd, 83)});
    ExpectRight(both, {RowsWith(odd, 83)}, {.cols = 16});
    ExpectRight(Body("x: f32[a,b]; return mean(x, axes=[1]), variance(x, axes=[1])"),
                {RowsWith(odd, 83)});
  }
}

TEST(Numerics, StatisticsOfRowsFarFromZero) {
  for (const std::string_view axes : {"[1]", "[0]"}) {
    for (const std::string_view formula : {kLayerNorm, kVariance, kLogSoftmax}) {
      const Graph body = RowBody(formula, 2, axes);
      for (const Ints& dims : {Ints{9, 768}, {1024, 9}, {1, 70000}}) {
        ExpectRight(body, InputsOf(body, {dims}, 4e4, 1));
      }
    }
  }
}

TEST(Numerics, SumsOfEqualValuesDoNotDrift) {
  for (const double value : {0.1, 0.7, 1234.567}) {
    for (const auto& [dims, axes] : {std::pair<Ints, const char*>{{1, 30000, 1}, "[1]"},
                                     {{1, 1024, 5}, "[1]"},
                                     {{900, 2, 9}, "[0,2]"}}) {
      ExpectRight(RowBody("y = sum(w, axes=$A)", 3, axes),
                  {Tensor::Of(DType::kF32, dims, {value})});
    }
  }
}

TEST(Numerics, AConstantRowNormalisesToZeros) {
  for (const std::string& simd : SimdTargets()) {
    for (const double value : {1234.0, 0.1}) {
      const std::vector<Tensor> outputs =
          RunGuarded(RowBody(kLayerNorm, 2, "[1]"), {Tensor::Of(DType::kF32, {2, 771}, {value})},
                     {.simd = simd});
      EXPECT_THAT(test::ValuesOf(outputs[0]), Each(0.0)) << simd;
    }
  }
}

TEST(Numerics, EveryPassSeesTheSameScaledValues) {
  const Graph body = Body("x: f32[a,b]; return softmax(x * 0.3, axes=[1])");
  for (const std::string& simd : SimdTargets()) {
    for (const Tile tile : {Tile{}, {.cols = 2}}) {
      const Tensor x = Tensor::Of(DType::kF32, {1, 4}, {1.1e11, 1.1e11, 0, 1e11});
      EXPECT_THAT(test::ValuesOf(RunGuarded(body, {x}, {.tile = tile, .simd = simd})[0]),
                  ElementsAre(0.5, 0.5, 0, 0));
    }
  }
}

TEST(Numerics, TheCallersRoundingModeIsKeptAndHasNoEffect) {
  const Graph body = RowBody(kSoftmax, 2, "[1]");
  const std::vector<Tensor> inputs = InputsOf(body, {{300, 200}});
  const std::vector<Tensor> expected = RunGuarded(body, inputs);
  std::fesetround(FE_UPWARD);
  const std::vector<Tensor> outputs = RunGuarded(body, inputs, {.threads = 2});
  const volatile float one = 1;
  const volatile float sum = one + 1e-20F;
  std::fesetround(FE_TONEAREST);
  EXPECT_GT(sum, one);
  EXPECT_TRUE(outputs == expected);
}

}  // namespace
}  // namespace fusewell::cpu
