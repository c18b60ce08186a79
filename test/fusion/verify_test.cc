// The check of a rewrite: it must refuse every wrong one and no right one.

#include "fusion_rules/verify.h"

#include <gmock/gmock.h>

#include "fusion_rules/verify_inputs.h"
#include "ops/accuracy.h"
#include "ops/reference.h"
#include "test/fusion/random_graph.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

using testing::HasSubstr;

// Why `before` may not become `after`, or "ok". Both may use x, g, m, d and v, and reduce the last
// axis unless they say otherwise.
std::string Verdict(std::string_view before, std::string_view after,
                    std::string_view x = "f32[batch, 768]", std::string_view g = "f32[768]") {
  const auto graph = [&](std::string_view formula) {
    Graph result;
    Builder builder(result);
    Names names = {{"x", builder.Input(Must(ParseType(x)))},
                   {"g", builder.Input(Must(ParseType(g)))}};
    const std::string text = absl::StrCat("m = mean(x); d = x - m; v = mean(d * d); y = ", formula);
    EXPECT_EQ(ParseFormula(text, {-1}, builder, names), absl::OkStatus());
    return result.Extract(result.inputs(), {names.at("y").id()});
  };
  return Verify(graph(before), graph(after)).value_or(Refusal{"ok"}).reason;
}

auto Refused(std::string_view on = "") { return HasSubstr(absl::StrCat("on ", on)); }

TEST(Verify, AcceptsStableFormsOfUnstableOnes) {
  EXPECT_EQ(Verdict("d / sqrt(v + 1e-5) * g", "standardize(x, 1e-5) * g"), "ok");
  EXPECT_EQ(Verdict("mean(x^2) - m^2", "variance(x)"), "ok");
  EXPECT_EQ(Verdict("d * rsqrt(maximum(0, mean(x^2) - m^2) + 1e-6)", "standardize(x, 1e-6)"), "ok");
  EXPECT_EQ(Verdict("x - log_sum_exp(x)", "x - finite_max(x) - log(sum(exp(x - finite_max(x))))"),
            "ok");
  EXPECT_EQ(Verdict("exp(x) / sum(exp(x))", "exp(x - finite_max(x)) / sum(exp(x - finite_max(x)))"),
            "ok");
}

TEST(Verify, AcceptsConstantsThatHoldTheRowsLength) {
  EXPECT_EQ(Verdict("sum(x) / 768", "mean(x)"), "ok");
  EXPECT_EQ(Verdict("sum(x) * 0.00130208333", "mean(x)"), "ok");
  EXPECT_EQ(Verdict("sum(d^2) / 767", "variance(x) * 1.00130378"), "ok");
  EXPECT_EQ(Verdict("sqrt(sum(x^2)) / 27.7128129", "sqrt(mean(x^2))"), "ok");
  EXPECT_THAT(Verdict("sum(x) / 767", "mean(x)"), Refused());
  EXPECT_THAT(Verdict("sum(x) / 19", "mean(x)"), Refused());
}

TEST(Verify, FindsShapesForAnyInput) {
  for (const char* x :
       {"f32", "f32[a, b, c]", "f32[1, 1]", "f32[0, 5]", "f32[5, 0]", "f16[4096, 4096, 50257]"}) {
    EXPECT_EQ(Verdict("v", "variance(x)", x), "ok") << x;
  }
  constexpr std::string_view kGroups =
      "reshape(standardize(reshape(x, i64[3](0, 32, -1)), 1e-5), shape(x)) * g";
  EXPECT_EQ(Verdict(kGroups, kGroups, "f32[b, c, h, w]", "f32[320, 1, 1]"), "ok");
  EXPECT_EQ(Verdict(kGroups, kGroups, "f32", "f32[]"), "ok");
  EXPECT_EQ(Verdict(kGroups, kGroups, "f32[8, 512, 1024, 1024]", "f32[512, 1, 1]"), "ok");
}

TEST(Verify, CatchesAWrongEpsilon) {
  EXPECT_THAT(Verdict("d / sqrt(v + 1e-12)", "standardize(x, 1e-5)"), Refused());
  EXPECT_THAT(Verdict("d / sqrt(v + 1e-12)", "standardize(x, 2e-12)"), Refused("values near 1e-6"));
  EXPECT_THAT(Verdict("d / (sqrt(v) + 1e-6)", "standardize(x, 1e-6)"), Refused());
  EXPECT_THAT(Verdict("x / maximum(sqrt(sum(x^2)), 1e-12)", "x / sqrt(maximum(sum(x^2), 1e-12))"),
              Refused());
}

TEST(Verify, CatchesAWrongFormula) {
  EXPECT_THAT(Verdict("x * rsqrt(v + 1e-6)", "rms_normalize(x, 1e-6)"), Refused());
  EXPECT_THAT(Verdict("(m - x) / sqrt(v + 1e-5)", "standardize(x, 1e-5)"), Refused());
  EXPECT_THAT(Verdict("mean(abs(d)^2.001)", "variance(x)"), Refused());
  EXPECT_THAT(Verdict("sum(d^2) / (count(x) - 1)", "variance(x)", "f32[2, 50000]"), Refused());
  EXPECT_THAT(Verdict("cast(cast(d, to=f16), to=f32) * g", "d * g"), Refused());
}

TEST(Verify, CatchesAWrongAxisOnASquareShape) {
  for (const char* x : {"f32[64, 64]", "f32[n, n]", "f32"}) {
    EXPECT_THAT(Verdict("softmax(x, axes=[-2])", "softmax(x)", x), Refused()) << x;
    EXPECT_THAT(Verdict("x - mean(x, keepdims=0)", "d", x), Refused()) << x;
  }
  EXPECT_THAT(Verdict("d * unsqueeze(g, axes=[1])", "d * g", "f32[768, 768]"), Refused());
}

TEST(Verify, CatchesAnAxisThatIsRightAtOneRankOnly) {
  for (const char* axis : {"0", "1", "2", "3", "4", "5"}) {
    const std::string from_front = absl::StrCat("softmax(x, axes=[", axis, "])");
    EXPECT_THAT(Verdict(from_front, "softmax(x)", "f32"), Refused()) << axis;
    EXPECT_THAT(Verdict("softmax(x)", from_front, "f32"), Refused()) << axis;
    EXPECT_EQ(Verdict(from_front, from_front, "f32"), "ok") << axis;
  }
}

TEST(Verify, CatchesALossOfStability) {
  EXPECT_THAT(Verdict("v", "mean(x^2) - m^2"), Refused("values near 1000"));
  EXPECT_THAT(Verdict("softmax(x)", "exp(x) / sum(exp(x))"), Refused());
  EXPECT_THAT(Verdict("log_softmax(x)", "log(softmax(x))"), Refused());
}

TEST(Verify, CatchesAnotherPolicyForInfinities) {
  EXPECT_THAT(Verdict("exp(x) / sum(exp(x))", "softmax(x)"), Refused("a row with +inf"));
  EXPECT_THAT(Verdict("log_sum_exp(x)", "max(x) + log(sum(exp(x - max(x))))"), Refused());
  EXPECT_THAT(Verdict("where(equal(max(x), -inf), 0, softmax(x))", "softmax(x)"),
              Refused("rows of -inf"));
}

TEST(Verify, CatchesAWrongTypeOrShape) {
  EXPECT_THAT(Verdict("m", "mean(x, keepdims=0)"), HasSubstr("output 0 is f32["));
  EXPECT_THAT(Verdict("m", "cast(m, to=f16)"), HasSubstr("output 0 is f16"));
}

TEST(Verify, AcceptsEveryRandomGraphAsItself) {
  int unbound = 0;
  for (const uint64_t seed : Seeds(150)) {
    Random random(seed);
    const Graph concrete = Parse(RandomSource(random, {.plain = true}));
    const Blur blur = RandomBlur(random);
    std::vector<std::optional<Shape>> shapes;
    for (const ValueId input : concrete.inputs()) {
      shapes.push_back(blur(StaticDims(concrete[input].type.shape.value()).value()));
    }
    const Graph graph = Must(concrete.WithShapes(shapes));
    const std::string reason = Verify(graph, graph).value_or(Refusal{}).reason;
    if (reason.starts_with("no input shapes")) {
      ++unbound;
    } else {
      EXPECT_EQ(reason, "") << "seed " << seed << "\n" << ToText(graph);
    }
  }
  // The search for shapes is not complete: several reshapes of unknown extents can defeat it.
  EXPECT_LE(unbound, 4);
}

// Needs no kernel: if this fails, the bound is too narrow.
TEST(Verify, TheBoundHoldsTheFloat64ResultOfEveryRandomGraph) {
  for (const uint64_t seed : Seeds(150)) {
    Random random(seed);
    const Graph graph = Parse(RandomSource(random, {.plain = true}));
    const std::vector<Tensor> inputs = MakeInputs(graph, random.Pick(Scenarios()), seed);
    std::vector<Tensor> outputs;
    for (const Tensor& exact : Must(RunReference(graph, inputs, Precision::kFloat64))) {
      const DType dtype = graph[graph.outputs()[outputs.size()]].type.dtype;
      outputs.push_back(Tensor::Of(dtype, exact.dims(), ValuesOf(exact)));
    }
    EXPECT_EQ(CheckAccuracy(graph, inputs, outputs), absl::OkStatus()) << "seed " << seed << "\n"
                                                                       << ToText(graph);
  }
}

}  // namespace
}  // namespace fusewell::test
