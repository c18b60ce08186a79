// Bodies that nobody wrote, on shapes that nobody chose. For many more of them:
//
//   cpu_test --gtest_filter='RandomBodies.*' --gtest_shuffle --gtest_repeat=100
#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "test/cpu/harness.h"

namespace fusewell::cpu {
namespace {

// Over the earlier values A, B and C. X is A with the whole shape, and R the reduced axes.
constexpr std::array kFormulas = {"A + B",
                                  "A - B",
                                  "A * B",
                                  "A * B + C",
                                  "A * 0.3",
                                  "-abs(A)",
                                  "A / (abs(B) + 0.5)",
                                  "maximum(A, B)",
                                  "minimum(A, 1)",
                                  "where(less(A, B), C, A)",
                                  "where(keep, A, B)",
                                  "where(not(keep), 0, A)",
                                  "tanh(A)",
                                  "erf(A)",
                                  "sigmoid(A)",
                                  "sqrt(abs(A))",
                                  "log(A * A + 1)",
                                  "softplus(A)",
                                  "cast(cast(A, to=bf16), to=f32)",
                                  "cast(cast(tanh(A), to=f16), to=f32)",
                                  "mean(X, R)",
                                  "sum(X * B, R)",
                                  "max(X, R)",
                                  "min(X, R)",
                                  "variance(X, R)",
                                  "softmax(X, R)",
                                  "log_softmax(X, R)",
                                  "log_sum_exp(X, R)",
                                  "B / (max(abs(X), R) + 1)",
                                  "(X - mean(X, R)) / sqrt(variance(X, R) + 0.1)"};

TEST(RandomBodies, KeepTheBound) {
  std::mt19937 random(GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed()
                                              : 1);
  const auto pick = [&](const auto& choices) { return choices[random() % std::size(choices)]; };
  const auto any_type = [&] { return pick(std::array{"f32", "f32", "f16", "bf16"}); };
  for (int round = 0; round < 150 && !HasFailure(); ++round) {
    Ints dims;
    for (int64_t room = round % 10 == 0 ? 40000 : 2000; dims.size() < 3; room /= dims.back()) {
      dims.push_back(std::min<int64_t>(
          room, pick(std::array{1, 2, 3, 4, 5, 8, 16, 23, 49, 64, 100, 300, 1100})));
    }
    std::ranges::shuffle(dims, random);
    const auto broadcast = [&] {
      Ints result = dims;
      for (int64_t& extent : result) extent = random() % 2 == 0 ? extent : 1;
      return result;
    };
    const std::vector<Ints> shapes = {dims, broadcast(), broadcast(), broadcast()};
    std::string text;
    int values = 0;
    for (; values < 3; ++values) {
      absl::StrAppend(&text, "x", values, ": ", any_type(), "; v", values, " = cast(x", values,
                      ", to=f32)\n");
    }
    text += "keep: bool\n";
    const char* axes = pick(
        std::array{"axes=[2]", "axes=[2]", "axes=[1]", "axes=[0]", "axes=[1,2]", "axes=[0,2]"});
    const auto recent = [&] {
      return absl::StrCat("v", values - 1 - random() % std::min(values, 4));
    };
    for (const size_t count = 4 + random() % 10; std::cmp_less(values, count); ++values) {
      const std::string a = recent();
      absl::StrAppend(
          &text, "v", values, " = ",
          absl::StrReplaceAll(pick(kFormulas),
                              {{"A", a},
                               {"B", recent()},
                               {"C", recent()},
                               {"R", axes},
                               {"X", random() % 2 == 0 ? "v0" : absl::StrCat("(v0 + ", a, ")")}}),
          "\n");
    }
    absl::StrAppend(&text, "return cast(v", values - 1, ", to=", any_type(), ")");
    if (round % 3 == 0) absl::StrAppend(&text, ", ", recent());
    if (round % 7 == 0) absl::StrAppend(&text, ", less(", recent(), ", 0.25)");
    const Graph body = Body(text);
    ExpectRight(body, InputsOf(body, shapes), round % 8 == 1 ? Tile{2, 24} : Tile{});
  }
}

}  // namespace
}  // namespace fusewell::cpu
