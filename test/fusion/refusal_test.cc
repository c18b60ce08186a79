// One test for each reason that the pass gives for leaving a reduction alone.

#include <gmock/gmock.h>

#include "test/fusion/host.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kSoftmax = "return e / sum(e)";
constexpr std::string_view kRmsNorm = "return x / sqrt(q + eps) * g";

// The reasons. Whatever was fused all the same must keep its results.
std::string Why(std::string_view text, const PassOptions& options = {}, const Blur& blur = Static) {
  const Fusion fusion(Short(text), options, blur);
  EXPECT_EQ(fusion.Differences(), "");
  return fusion.Reasons();
}

// The reasons, for a graph that cannot be run: one that was edited, or is given an unknown op.
std::string WhyNot(const HostGraph& host, const PassOptions& options = {}) {
  Pass pass(TestDialect(), options);
  Must(pass.Run(host));
  std::string reasons;
  for (const LeftGroup& group : pass.report().left) absl::StrAppend(&reasons, group.reason, "\n");
  return reasons;
}

HostGraph HostOf(std::string_view text, const Blur& blur = Static) {
  return ReadSource(Short(text), blur).host;
}

Rule RmsRule() {
  return {.name = "my_norm",
          .formula = "y = x / sqrt(mean(x * x) + eps) * g",
          .operands = {{"x"}, {"g", Role::kAlongRow}, {"eps", Role::kScalar}},
          .axes = Axes::kLast,
          .op = "MyNorm",
          .inputs = {"x", "g"},
          .outputs = {"y"},
          .attributes = {{"epsilon", std::string("$eps")}}};
}

// With no builtin rule to stand in.
PassOptions Only(const Rule& rule) {
  return {.emit = Emit::kBuiltin, .rules = {rule}, .disabled = {"rms_norm", "softmax"}};
}

TEST(Refusal, TheOpIsUnknown) {
  EXPECT_THAT(Why("opaque y = softmax(x); return y"), HasSubstr("does not know the op"));
}

TEST(Refusal, TheHostHasPinnedIt) {
  EXPECT_THAT(Why("pinned s = sum(e); return e / s"), HasSubstr("the host has pinned it"));
}

TEST(Refusal, ItComputesInFloat64) {
  EXPECT_THAT(Why("x: f64[2, 8]; return e / sum(e)"), HasSubstr("computes in f64"));
}

TEST(Refusal, ItComputesInIntegers) {
  EXPECT_THAT(Why("x: i32[2, 8]; return sum(x * x)"), HasSubstr("computes in i32"));
}

TEST(Refusal, ItsElementTypeIsUnknown) {
  HostGraph host = HostOf("return x - max(x)");
  for (HostValue& value : host.values) value.type.dtype = DType::kOther;
  EXPECT_THAT(WhyNot(host), HasSubstr("element type is not known"));
}

TEST(Refusal, ItsDeclaredTypeIsNotWhatItComputes) {
  HostGraph host = HostOf("return max(exp(x))");
  host.values.back().type.dtype = DType::kF16;
  EXPECT_THAT(WhyNot(host), HasSubstr("declared f16 but computed as f32"));
}

TEST(Refusal, ItsAxisIsOutOfRange) {
  HostGraph host = HostOf("return max(exp(x))");
  host.nodes.back().attributes["axes"] = Ints{3};
  EXPECT_THAT(WhyNot(host), HasSubstr("axis 3 is out of range"));
}

TEST(Refusal, ItHasASubgraph) {
  HostGraph host = HostOf("return max(exp(x))");
  host.nodes.back().captures = {0};
  EXPECT_THAT(WhyNot(host), HasSubstr("it has a subgraph"));
}

TEST(Refusal, ItsNeighboursAreInAnotherScope) {
  HostGraph host = HostOf("return max(exp(x))");
  ASSERT_EQ(WhyNot(host), "");
  host.nodes.back().scope = "stream 1";
  EXPECT_NE(WhyNot(host), "");
}

TEST(Refusal, ItsInputsAreConstants) {
  EXPECT_THAT(Why("return x * sum(g * g)"), HasSubstr("its inputs are constants"));
}

TEST(Refusal, NothingReadsIt) {
  EXPECT_THAT(Why("unread = sum(exp(x)); return x"), HasSubstr("nothing reads it"));
}

TEST(Refusal, ALoneReductionWouldSaveNothing) {
  EXPECT_THAT(Why("return sum(x)"), HasSubstr("would save nothing"));
}

TEST(Refusal, ItsResultSpreadsAlongAnotherAxis) {
  EXPECT_THAT(Why("x: f32[8, 8]; return x - mean(x, keepdims=0)"), HasSubstr("another axis"));
}

TEST(Refusal, ItsReductionsRunOverDifferentAxes) {
  EXPECT_THAT(Why("whole y = sum(x, axes=[1]) + max(x); return y"), HasSubstr("different axes"));
}

TEST(Refusal, ItsAxesCannotBeFollowed) {
  EXPECT_THAT(Why("whole y = softmax(reshape(x, i64[2](48, 5))); return y"),
              HasSubstr("cannot be followed through reshape"));
}

TEST(Refusal, ItsResultIsBroadcastBeyondItsInput) {
  EXPECT_THAT(Why("x: f32[24]; whole y = softmax(x) * r; return y"), HasSubstr("broadcast beyond"));
}

TEST(Refusal, NoKernelWritesItsType) {
  EXPECT_THAT(Why("whole y = max(cast(less(x, 0), to=i64)); return y"),
              HasSubstr("no kernel writes its result in i64"));
}

TEST(Refusal, ItsResultIsAlwaysEmpty) {
  EXPECT_THAT(Why("x: f32[0, 8]; return e / sum(e)"), HasSubstr("always empty"));
}

TEST(Refusal, ItsMeaningIsDisabled) {
  EXPECT_THAT(Why(kSoftmax, {.disabled = {"softmax"}}), HasSubstr("softmax is disabled"));
}

TEST(Refusal, TheHostDoesNotAcceptIt) {
  const auto none = [](const HostNode&, const Graph&) { return Refuse("the pool has run out"); };
  EXPECT_THAT(Why(kSoftmax, {.accept = none}), HasSubstr("the pool has run out"));
}

TEST(Refusal, NoBuiltinOpComputesIt) {
  EXPECT_THAT(Why("return sum(abs(x)^3)", {.emit = Emit::kBuiltin}),
              HasSubstr("no rule or builtin op"));
}

TEST(Refusal, ItIsOneOpAlready) {
  EXPECT_THAT(Why("whole y = softmax(x); return y", {.emit = Emit::kBuiltin}),
              HasSubstr("one op already"));
}

TEST(Refusal, TheOpHasAnotherPolicyForInfinities) {
  EXPECT_THAT(Why("return exp(x) / sum(exp(x))", {.emit = Emit::kBuiltin}),
              HasSubstr("other results on infinite"));
}

TEST(Refusal, TheOpDoesNotGiveAValueInBetween) {
  EXPECT_THAT(Why("s = sum(e); return e / s, s", {.emit = Emit::kBuiltin}),
              HasSubstr("values in between"));
}

TEST(Refusal, TheOpComputesOnlyAPartOfANode) {
  EXPECT_THAT(Why("whole y = tanh(softmax(x)); return y", {.emit = Emit::kBuiltin}),
              HasSubstr("only a part"));
}

TEST(Refusal, TheOpComputesInOneType) {
  EXPECT_THAT(
      WhyNot(HostOf("weight w: f16[24]; x = widen(h); return cast(x / sqrt(q + eps), to=f16) * w"),
             Only(RmsRule())),
      HasSubstr("computes in one type"));
}

TEST(Refusal, TheOpDoesNotTakeTheType) {
  Rule rule = RmsRule();
  ASSERT_EQ(WhyNot(HostOf(kRmsNorm), Only(rule)), "");
  rule.dtypes = {DType::kF16};
  EXPECT_THAT(WhyNot(HostOf(kRmsNorm), Only(rule)), HasSubstr("MyNorm does not take f32"));
}

TEST(Refusal, TheOpReducesOtherAxes) {
  EXPECT_THAT(WhyNot(HostOf(absl::StrCat("row 1; ", kRmsNorm)), Only(RmsRule())),
              HasSubstr("reduces only the last axis"));
}

TEST(Refusal, TheOpNeedsTheRank) {
  EXPECT_THAT(WhyNot(HostOf(absl::StrCat("row 2; ", kRmsNorm), NoRank), Only(RmsRule())),
              HasSubstr("needs to know the rank"));
}

TEST(Refusal, TheOpsWeightRunsAlongAnotherAxis) {
  EXPECT_THAT(WhyNot(HostOf(absl::StrCat("x: f32[8, 8]; weight g: f32[8, 1]; ", kRmsNorm)),
                     Only(RmsRule())),
              HasSubstr("takes no 'g' of that shape"));
}

TEST(Refusal, TheOpNeedsAWeightOfUnknownOrHugeSize) {
  Rule rule = RmsRule();
  rule.operands[1].absent = 1;
  EXPECT_THAT(WhyNot(HostOf("return x / sqrt(q + eps)", Symbolic), Only(rule)),
              HasSubstr("whose size is not known"));
  EXPECT_THAT(WhyNot(HostOf("x: f32[1, 100000000]; return x / sqrt(q + eps)"), Only(rule)),
              HasSubstr("very large constant"));
}

TEST(Refusal, TheOpGivesAnotherShape) {
  const Rule rule{.name = "my_variance",
                  .formula = "y = variance(x)",
                  .operands = {{"x"}},
                  .op = "MyVariance",
                  .inputs = {"x"},
                  .outputs = {"y"}};
  PassOptions options = Only(rule);
  options.disabled.insert("variance");
  EXPECT_THAT(WhyNot(HostOf("return mean(d^2, keepdims=0)"), options),
              HasSubstr("another shape or type"));
}

TEST(Refusal, TheRulesGuardRefuses) {
  Rule rule = RmsRule();
  rule.guard = [](const Type&, const Attributes&) { return Refuse("its rows are too short"); };
  EXPECT_THAT(WhyNot(HostOf(kRmsNorm), Only(rule)), HasSubstr("its rows are too short"));
}

// Each rule promises one formula and emits an op that computes another.
TEST(Refusal, ABrokenRuleFailsVerificationAndIsNotApplied) {
  const struct {
    const char* graph;
    const char* formula;
    const char* op;
    Attribute axes;
  } broken[] = {
      {"e / sum(e)", "softmax(x)", "log_softmax", std::string("$axes")},
      {"e / sum(e)", "softmax(x)", "softmax", Ints{0}},
      {"exp(x) / sum(exp(x))", "exp(x) / sum(exp(x))", "softmax", std::string("$axes")},
      {"M + log(sum(e))", "max(x) + log(sum(exp(x - max(x))))", "log_sum_exp",
       std::string("$axes")},
      {"sum(d^2) / 7", "variance(x) * count(x) / (count(x) - 1)", "variance", std::string("$axes")},
      {"q", "mean(x * x)", "variance", std::string("$axes")},
  };
  for (const auto& [graph, formula, op, axes] : broken) {
    SCOPED_TRACE(absl::StrCat(graph, " as ", op));
    const std::string text = Short(absl::StrCat("x: f32[8, 8]; return ", graph));
    PassOptions options{.rules = {{.name = "broken",
                                   .formula = absl::StrCat("y = ", formula),
                                   .operands = {{"x"}},
                                   .op = op,
                                   .inputs = {"x"},
                                   .outputs = {"y"},
                                   .attributes = {{"axes", axes}}}}};
    const auto failed = testing::Contains(
        testing::AllOf(testing::Field(&LeftGroup::failed_verification, true),
                       testing::Field(&LeftGroup::reason,
                                      HasSubstr("by the rule broken failed verification: on "))));
    const Fusion fusion(text, options);
    EXPECT_THAT(fusion.report().retried, failed);
    EXPECT_THAT(fusion.report().left, IsEmpty());
    EXPECT_THAT(fusion.Meanings(), testing::Not(testing::Contains("broken")));

    PassOptions alone = options;
    alone.emit = Emit::kBuiltin;
    alone.disabled = {"softmax", "log_sum_exp", "variance"};
    EXPECT_THAT(Fusion(text, alone).report().left, failed);

    // Nothing but the check stands in its way.
    options.verify = false;
    const Fusion unchecked(text, options);
    EXPECT_THAT(unchecked.Nodes(), ElementsAre(op));
    EXPECT_NE(unchecked.Differences(), "");
  }
}

}  // namespace
}  // namespace fusewell::test
