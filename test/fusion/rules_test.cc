// What a user's rule, or a builtin one, finds.

#include <gmock/gmock.h>

#include "test/fusion/host.h"

namespace fusewell::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The ops that remain when `rule`, whose op is "Mine", is the only one.
std::vector<std::string> OpsAfter(Rule rule, std::string_view text) {
  rule.name = "mine";
  rule.op = "Mine";
  const Source source = ReadSource(Short(text));
  Pass pass(TestDialect(), {.emit = Emit::kBuiltin, .rules = {std::move(rule)}});
  const Patch patch = pass.Run(source.host).value();
  std::vector<std::string> ops;
  for (const Replacement& replacement : patch.replacements)
    ops.push_back(replacement.emitted.back().op);
  for (const LeftGroup& group : pass.report().left) ops.push_back(group.op);
  return ops;
}

TEST(Rules, AFormulaMayReduceASecondOperand) {
  const Rule cosine = {.formula = "y = sum(x * z) / (sqrt(sum(x * x)) * sqrt(sum(z * z)))",
                       .operands = {{"x"}, {"z"}},
                       .inputs = {"x", "z"},
                       .outputs = {"y"}};
  EXPECT_THAT(OpsAfter(cosine, "return sum(r * x) * (sum(x^2) * sum(r^2))^-0.5"),
              ElementsAre("Mine"));
}

TEST(Rules, AnExponentIsComparedAsAnFp32Constant) {
  const Rule norm = {.formula = "y = sum(abs(x)^p)^(1 / p)",
                     .operands = {{"x"}, {"p", Role::kScalar}},
                     .inputs = {"x"},
                     .outputs = {"y"},
                     .attributes = {{"p", "$p"}}};
  EXPECT_THAT(OpsAfter(norm, "return sum(abs(x)^3)^0.33333334"), ElementsAre("Mine"));
  EXPECT_THAT(OpsAfter(norm, "return sum(abs(x)^3)^0.3333"), ElementsAre("sum"));
}

TEST(Rules, OneOpGivesBothMoments) {
  const Rule moments = {.formula = "m = mean(x); v = variance(x)",
                        .operands = {{"x"}},
                        .inputs = {"x"},
                        .outputs = {"m", "v"}};
  EXPECT_THAT(OpsAfter(moments, "return m, q - m * m"), ElementsAre("Mine"));
}

TEST(Rules, ANodeMayLeaveOutItsFirstResult) {
  const Rule rule = {.name = "mine",
                     .formula = "y = mean(x); v = variance(x)",
                     .operands = {{"x"}},
                     .op = "Mine",
                     .inputs = {"x"},
                     .outputs = {"y", "v"}};
  const HostGraph host = {
      .nodes = {{.op = "LayerNorm", .inputs = {0}, .outputs = {kAbsent, 1}}},
      .values = {{"x", {DType::kF32, Shape{2, 24}}}, {.name = "mean", .is_output = true}}};
  const Patch patch = Pass(TestDialect(), {.rules = {rule}}).Run(host).value();
  EXPECT_THAT(patch.new_values, ElementsAre(testing::Field(&HostValue::name, "mean_v")));
}

TEST(Rules, WhatOneRuleLeavesOfARegionIsReadAgain) {
  const Fusion fusion(
      "x: f32[1]; n = reshape(standardize(reshape(x, i64[1](1)), 1e-5, axes=[-1]), shape(x));"
      "return log_sum_exp(maximum(x, n), axes=[0], keepdims=0)",
      {.emit = Emit::kBuiltin});
  EXPECT_THAT(fusion.Meanings(), ElementsAre("layer_norm", "log_sum_exp"));
}

TEST(Rules, APowerOfEIsAnExponential) {
  const auto nodes = [](const char* text) {
    return Fusion(Short(text), {.emit = Emit::kBuiltin, .verify = false}).Nodes();
  };
  EXPECT_THAT(nodes("e = 2.7182817^(x - M); return e / sum(e)"), ElementsAre("softmax"));
  // The op would give other results on a row with +inf, or with another base.
  EXPECT_THAT(nodes("e = 2.7182817^x; return e / sum(e)"), ElementsAre("div", "pow", "sum"));
  EXPECT_THAT(nodes("e = 2.718^(x - M); return e / sum(e)"), testing::Contains("pow"));
}

TEST(Rules, AFactorOfTheSubjectIsNotFoldedIntoEpsilon) {
  const Fusion fusion(Short("x = r / 255; return x / sqrt(q + eps)"), {.emit = Emit::kBuiltin});
  EXPECT_EQ(fusion.Reasons(), "");
  EXPECT_THAT(fusion.Nodes(), testing::Contains("div"));
}

TEST(Rules, WhatCancelsOnlyInAlgebraStays) {
  for (const char* text :
       {"s = max(abs(x)); x2 = x / s; c = x2 - mean(x2); return mean(c * c) * s * s",
        "u = exp(x) / max(exp(x)); return u / sum(u)"}) {
    const Fusion fusion(Short(text), {.verify = false});
    EXPECT_EQ(fusion.Differences(), "") << text;
    EXPECT_THAT(fusion.ToString(), HasSubstr("max(")) << text;
  }
}

}  // namespace
}  // namespace fusewell::test
