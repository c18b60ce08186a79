#include "graph/expr.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "test/support/random.h"

namespace fusewell {

void PrintTo(const Expr& e, std::ostream* out) { *out << e.ToString(); }

namespace {

using test::Random;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();

Expr E(std::string_view text) { return Expr::Parse(text).value(); }

std::string ExprErrorOf(std::string_view text) {
  std::string error;
  return Expr::Parse(text, &error) ? "none" : error;
}

TEST(Expr, EqualPolynomialsAreEqual) {
  EXPECT_EQ(E("(a + b) * (a - b)"), E("a * a - b * b"));
  EXPECT_EQ(E("2 * (b + a) - a"), E("a + b + b"));
  EXPECT_EQ(E("a * b - b * a + 3").constant(), 3);
  EXPECT_EQ(E("max(a, max(3, b), 5)"), E("max(b, 5, a, a)"));
  EXPECT_NE(E("a + b"), E("a * b"));
  EXPECT_NE(E("max(a, b)"), E("min(a, b)"));
}

TEST(Expr, DivisionRoundsDownOrUpForEverySign) {
  for (int a = -9; a <= 9; ++a) {
    for (const int b : {-4, -3, -1, 1, 3, 4}) {
      const double exact = static_cast<double>(a) / b;
      EXPECT_EQ(FloorDiv(a, b).constant(), std::floor(exact));
      EXPECT_EQ(CeilDiv(a, b).constant(), std::ceil(exact));
      EXPECT_EQ(E("ceildiv(a, b)").Evaluate({{"a", a}, {"b", b}}), std::ceil(exact));
    }
  }
}

TEST(Expr, DivisionIsNotRational) {
  EXPECT_NE(E("ceildiv(n, 64) * 64"), E("n"));
  EXPECT_EQ(AlignUp(E("n"), 64).Evaluate({{"n", 65}}), 128);
  EXPECT_EQ(E("floordiv(n, 2) + floordiv(n, 2)").Evaluate({{"n", 5}}), 4);
  EXPECT_EQ(E("floordiv(6 * n + 3, 3)"), E("2 * n + 1"));
  EXPECT_EQ(E("floordiv(n, n)").Evaluate({{"n", 0}}), std::nullopt);
}

TEST(Expr, ExactDivisionNeedsAProof) {
  EXPECT_EQ(ExactDiv(E("12 * a * b"), E("3 * b")), E("4 * a"));
  EXPECT_EQ(ExactDiv(E("a * a - 1"), E("a + 1")), E("a - 1"));
  EXPECT_EQ(ExactDiv(0, E("a")), Expr(0));
  EXPECT_EQ(ExactDiv(E("3 * a"), 2), std::nullopt);
  EXPECT_EQ(ExactDiv(E("a + 1"), E("a")), std::nullopt);
  EXPECT_EQ(ExactDiv(E("a"), 0), std::nullopt);
  EXPECT_EQ(ExactDiv(kLeast, -1), std::nullopt);
}

TEST(Expr, WhatIsUnboundOrOverflowsDoesNotEvaluate) {
  EXPECT_EQ(E("a + b").Evaluate({{"a", 1}}), std::nullopt);
  EXPECT_EQ(E("a * b").Evaluate({{"a", 0}}), std::nullopt);
  EXPECT_EQ(E("a + 1").Evaluate({{"a", kMost}}), std::nullopt);
  EXPECT_EQ(E("a * a - b * b").Evaluate({{"a", kMost}, {"b", kMost - 1}}), std::nullopt);
  EXPECT_EQ(FloorDiv(kLeast, -1).Evaluate({}), std::nullopt);
  EXPECT_EQ(CeilDiv(kMost, 2).constant(), kMost / 2 + 1);
}

TEST(Expr, OverflowDoesNotCancel) {
  const Expr twice = Expr(kMost) * 2;
  const Expr thrice = Expr(kMost) * 3;
  for (const Expr& e : {thrice - twice, twice + 1 - thrice, twice * 0,
                        Max(twice, 1) - Max(thrice, 1), FloorDiv(twice, 2) - FloorDiv(thrice, 2)}) {
    EXPECT_EQ(e.Evaluate({}), std::nullopt);
  }
}

TEST(Expr, SubstitutesAllSymbolsAtOnce) {
  const Expr swapped = E("ceildiv(a, b) + a").Substitute([](const std::string& name) {
    return Expr::Symbol(name == "a" ? "b" : "a");
  });
  EXPECT_EQ(swapped, E("ceildiv(b, a) + b"));
  EXPECT_THAT(E("max(c, floordiv(a, b - 1))").Symbols(), ElementsAre("a", "b", "c"));
  EXPECT_EQ(E("a").symbol(), "a");
  EXPECT_EQ(E("2 * a").symbol(), std::nullopt);
}

TEST(Expr, AnyNameAndNumberReadsBack) {
  for (const char* name : {"batch size", "", "2x", "it's", "'", "a + b", "max", "长度"}) {
    const Expr e = Expr::Symbol(name) * 2 - 1;
    EXPECT_EQ(Expr::Parse(e.ToString()), e);
  }
  for (const Expr& e : {Expr(kLeast), Expr(kMost), E("a") + kLeast, E("a") * kLeast + E("b * b")}) {
    EXPECT_EQ(Expr::Parse(e.ToString()), e);
  }
  EXPECT_EQ(E("ceildiv(rn*ab,64)*512").ToString(), "512 * ceildiv(ab * rn, 64)");
}

TEST(Expr, ErrorsSayWhatWasExpectedAndWhere) {
  EXPECT_EQ(ExprErrorOf("a +"), "expected a number, a symbol or '(' at character 4");
  EXPECT_EQ(ExprErrorOf("a / 2"), "expected an operator at character 3");
  EXPECT_THAT(ExprErrorOf("(a"), HasSubstr("')'"));
  EXPECT_THAT(ExprErrorOf("'a"), HasSubstr("a closing quote"));
  EXPECT_THAT(ExprErrorOf("mod(a, 2)"), HasSubstr("floordiv, ceildiv, max or min"));
  EXPECT_THAT(ExprErrorOf("floordiv(a, 2, 3)"), HasSubstr("')'"));
  EXPECT_THAT(ExprErrorOf("99999999999999999999"), HasSubstr("64-bit"));
  EXPECT_THAT(ExprErrorOf(std::string(100000, '(')), HasSubstr("less nesting"));
}

TEST(Expr, AHugeProductStaysSmall) {
  Expr e = 1;
  for (int i = 0; i < 100; ++i) e = e * (Expr::Symbol("s" + std::to_string(i)) + 1);
  EXPECT_LT(e.ToString().size(), 100000);
}

// An expression, and its value worked out on the side.
std::pair<Expr, int64_t> RandomExpr(Random& random, const Bindings& bindings, int depth) {
  if (depth == 0) {
    const auto [name, value] = random.Pick(bindings);
    const int64_t number = random.Between(-4, 4);
    return random.OneIn(3) ? std::pair(Expr(number), number) : std::pair(Expr::Symbol(name), value);
  }
  const auto [a, x] = RandomExpr(random, bindings, depth - 1);
  const auto [b, y] = RandomExpr(random, bindings, depth - 1);
  const double ratio = y == 0 ? 0 : static_cast<double>(x) / static_cast<double>(y);
  switch (random.Between(y == 0 ? 2 : 0, 6)) {
    case 0:
      return {FloorDiv(a, b), std::floor(ratio)};
    case 1:
      return {CeilDiv(a, b), std::ceil(ratio)};
    case 2:
      return {Max(a, b), std::max(x, y)};
    case 3:
      return {Min(a, b), std::min(x, y)};
    case 4:
      return {a + b, x + y};
    case 5:
      return {a - b, x - y};
    default:
      return {a * b, x * y};
  }
}

TEST(Expr, RandomExpressionsKeepTheirValueAndReadBack) {
  for (const uint64_t seed : test::Seeds(1000)) {
    Random random(seed);
    const Bindings bindings = {{"a", random.Between(-9, 9)}, {"b c", random.Between(0, 9)}};
    const auto [e, value] = RandomExpr(random, bindings, 3);
    ASSERT_EQ(e.Evaluate(bindings), value) << e.ToString();
    ASSERT_EQ(Expr::Parse(e.ToString()), e);
  }
}

}  // namespace
}  // namespace fusewell
