#include "graph/text.h"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "test/support/random.h"
#include "test/support/tensors.h"

namespace fusewell {
namespace {

using test::Must;
using test::Parse;
using testing::HasSubstr;

constexpr std::string_view kInputs = "x0: f32[n, 4]; x1: f16[4]; return ";

std::string Reprinted(std::string_view expression) {
  const Graph graph = Parse(absl::StrCat(kInputs, expression));
  return ToText(graph, {.separator = "; "}).substr(kInputs.size());
}

std::string ErrorOf(std::string_view text) {
  return std::string(ParseGraph(text).status().message());
}

TEST(Text, PrintsWhatItRead) {
  for (const char* expression : {"x0 - (x0 - 1)",
                                 "x0 - x0 - 1",
                                 "x0 / (x0 * 2)",
                                 "(x0 + 1) * x0",
                                 "x0 + (x0 + x0)",
                                 "(-x0)^2",
                                 "-(x0^2)",
                                 "x0^-0.5",
                                 "(x0^2)^3",
                                 "x0^x0^2",
                                 "x0 * -0",
                                 "x0 - -inf",
                                 "x0 + nan",
                                 "x1^f16(2)",
                                 "x0^i64(2)",
                                 "f32(2)^x0",
                                 "f32(1) + f32(2)",
                                 "where(is_nan(x1), 0, x1)",
                                 "cast(x1, to=bf16)",
                                 "sum(x0, axes=[-1, 0], keepdims=0)",
                                 "x0 * f32[4](1, 2, 3, 0.1)",
                                 "reshape(x0, i64[2](-1, 2), allowzero=1)",
                                 "i64(-9223372036854775808)",
                                 "f32[0]()",
                                 "bool[2](1, 0)",
                                 "x0, x1, x0"}) {
    EXPECT_EQ(Reprinted(expression), expression);
  }
}

TEST(Text, PowerBindsTighterThanMinus) {
  EXPECT_EQ(Reprinted("-x0^2"), "-(x0^2)");
  EXPECT_EQ(Reprinted("1 + x0 * x0^2"), "1 + x0 * x0^2");
}

TEST(Text, ANumberTakesTheTypeOfItsNeighbour) {
  const Graph graph = Parse("x: f16[4]; eps = 0.1; return x + eps");
  EXPECT_EQ(*graph[1].constant, Tensor::Of(DType::kF16, {}, {0.1}));
}

TEST(Text, EveryConstantReadsBackBitForBit) {
  for (const uint64_t seed : test::Seeds(2000)) {
    test::Random random(seed);
    const auto value = std::bit_cast<float>(static_cast<uint32_t>(random.Between(0, UINT32_MAX)));
    if (std::isnan(value)) continue;
    const DType dtype = random.Pick({DType::kF32, DType::kF16, DType::kBF16, DType::kF64});
    Graph graph;
    Builder builder(graph);
    graph.AddOutput((builder.Input({dtype}) * (value / 3.0)).id());
    ASSERT_EQ(*Parse(ToText(graph))[1].constant, *graph[1].constant) << ToText(graph);
  }
}

TEST(Text, DependsOnStructureAlone) {
  const Graph a = Parse("p: f32[2]; e = exp(p); l = log(p); dead = -p; return e * l + e");
  const Graph b =
      Parse("q: f32[2]  # A comment.\r\n\n l = log(q)\n e = exp(q)\nreturn e * l + e\n");
  EXPECT_EQ(ToText(a), "x0: f32[2]\nt0 = exp(x0)\nreturn t0 * log(x0) + t0");
  EXPECT_EQ(ToText(b), ToText(a));
}

TEST(Text, ADeepChainReadsBack) {
  Graph graph;
  Builder builder(graph);
  Val x = builder.Input({DType::kF32});
  for (int i = 0; i < 100000; ++i) x = -x;
  graph.AddOutput(x.id());
  EXPECT_EQ(Parse(ToText(graph)).size(), graph.size());
}

TEST(Text, TypesReadBack) {
  for (const char* type : {"f32", "bool[]", "bf16['a, b]', max(2, n), 3 * n]"}) {
    EXPECT_EQ(ToString(Must(ParseType(type))), type);
  }
  EXPECT_EQ(ToString(Must(ParseType("float16[2]"))), "f16[2]");
  EXPECT_FALSE(ParseType("f32[2] x").ok());
}

TEST(Text, AFormulaReducesTheGivenAxes) {
  Graph graph;
  Builder builder(graph);
  Names names = {{"x", builder.Input({DType::kF32, ShapeOf({2, 3, 4})})}};
  ASSERT_TRUE(ParseFormula("a = sum(x); b = sum(x, axes=[0])", {1}, builder, names).ok());
  EXPECT_EQ(ToString(names.at("a").node().type), "f32[2, 1, 4]");
  EXPECT_EQ(ToString(names.at("b").node().type), "f32[1, 3, 4]");
}

TEST(Text, ErrorsNameThePlaceAndTheCause) {
  EXPECT_EQ(ErrorOf("x: f32\nreturn x + y"), "line 2, column 13: 'y' is not defined");
  EXPECT_THAT(ErrorOf(""), HasSubstr("no return statement"));
  EXPECT_THAT(ErrorOf("x: f33"), HasSubstr("'f33' is not a type"));
  EXPECT_THAT(ErrorOf("x: f32[2 / 3]"), HasSubstr("bad dimension"));
  EXPECT_THAT(ErrorOf("x: f32[-2]; return x"), HasSubstr("negative dimension"));
  EXPECT_THAT(ErrorOf("x: f32; x = 1"), HasSubstr("'x' is defined twice"));
  EXPECT_THAT(ErrorOf("x: f32; return (x"), HasSubstr("expected ')'"));
  EXPECT_THAT(ErrorOf("x: f32; return x x"), HasSubstr("end of the statement"));
  EXPECT_THAT(ErrorOf("x: f32; return sine(x)"), HasSubstr("'sine' is not a function"));
  EXPECT_THAT(ErrorOf("x: f32; return exp(x, x)"), HasSubstr("exp cannot take 2 operands"));
  EXPECT_THAT(ErrorOf("x: f32; return cast(x)"), HasSubstr("to=f32"));
  EXPECT_THAT(ErrorOf("x: f32; return exp(x, to=f16)"), HasSubstr("only cast"));
  EXPECT_THAT(ErrorOf("return f32[3](1, 2)"), HasSubstr("does not hold 2 elements"));
  EXPECT_THAT(ErrorOf("return " + std::string(100000, '(')), HasSubstr("nesting"));
}

TEST(Text, DamagedTextFailsOrReadsBack) {
  const std::string whole =
      "x: f16[b, 2 * n, 6]; m: bool[6]\nw = reshape(widen(x), concat(slice(shape(x), axes=[0, 1]), "
      "i64[2](-1, 6)))\ny = standardize(where(m, w, -1e4), 1e-5, axes=[-1])^2 / count(w, "
      "axes=[1])\n"
      "return cast(y, to=f16), log_sum_exp(log_add_exp(w, 1), axes=[2], keepdims=0)";
  ASSERT_EQ(ErrorOf(whole), "");
  for (const uint64_t seed : test::Seeds(3000)) {
    test::Random random(seed);
    std::string text = whole;
    const int64_t at = random.Between(0, std::ssize(text) - 1);
    const int64_t cut = random.Between(0, 3);
    text.replace(at, cut, random.Between(0, 1), random.Pick(whole));
    const absl::StatusOr<Graph> graph = ParseGraph(text);
    if (graph.ok()) {
      ASSERT_EQ(ToText(Parse(ToText(*graph))), ToText(*graph)) << text;
    } else {
      ASSERT_THAT(graph.status().message(), testing::StartsWith("line ")) << text;
    }
  }
}

}  // namespace
}  // namespace fusewell
