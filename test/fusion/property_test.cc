// Seeded properties of the pass. FUSEWELL_ROUND=n runs them on other seeds.

#include <gmock/gmock.h>

#include "test/fusion/random_graph.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

using testing::ElementsAre;

struct Known {
  const char* meaning;
  const char* formula;
};

constexpr Known kKnown[] = {
    {"softmax", "e / sum(e)"},
    {"softmax", "exp(x) / sum(exp(x))"},
    {"softmax", "softmax(x * 0.125 + r)"},
    {"log_softmax", "x - M - log(sum(e))"},
    {"logsumexp", "M + log(sum(e))"},
    {"variance", "v"},
    {"variance", "q - m^2"},
    {"std", "sqrt(v)"},
    {"layer_norm", "d / sqrt(v + eps)"},
    {"layer_norm", "d / sqrt(v + eps) * w + c"},
    {"layer_norm", "d / sqrt(q - m^2 + eps) * w"},
    {"rms_norm", "x / sqrt(q + eps) * w"},
    {"l2_norm", "x / maximum(sqrt(sum(x^2)), 1e-12)"},
};

Graph GraphOf(const Known& known, Random& random) {
  const auto [shape, row, weight] = random.Pick<std::array<const char*, 3>>({
      {"[2, 5, 24]", "-1", "[24]"},
      {"[7, 7]", "1", "[7]"},
      {"[6, 6, 6]", "1", "[6, 1]"},
      {"[1, 3, 5]", "1 2", "[3, 5]"},
      {"[33]", "0", "[33]"},
  });
  return ReadSource(
             Short(absl::StrCat("x: f32", shape, "; r: f32", shape, "; w: f32", weight, "; c: f32",
                                weight, "; row ", row, "; return ", known.formula)))
      .meaning;
}

// Runs `property` on the text that `write` makes of each seed, and shows that text on a failure.
template <typename Write, typename Property>
void ForAll(uint64_t count, Write write, Property property) {
  for (const uint64_t seed : Seeds(count)) {
    Random random(seed);
    const std::string text = write(random);
    SCOPED_TRACE(absl::StrCat("seed ", seed, "\n", text));
    EXPECT_NO_THROW(property(text, random));
  }
}

std::string AnyGraph(Random& random) { return RandomSource(random, {}); }

// A host that lists its nodes in any order, and may not know the shapes between them.
Source AnyHost(const std::string& text, Random& random) {
  Source source = ReadSource(text, RandomBlur(random));
  std::vector<HostNode>& nodes = source.host.nodes;
  const bool shuffles = random.OneIn(3);
  const bool forgets = random.OneIn(3);
  for (int64_t i = 0; i < std::ssize(nodes); ++i) {
    if (forgets) source.host.values[nodes[i].outputs[0]].type.shape.reset();
    if (shuffles) std::swap(nodes[i], nodes[random.Between(0, i)]);
  }
  return source;
}

// The pass's own check is off: it would hide a wrong rule.
void KeepsResults(const std::string& text, Random& random) {
  PassOptions options{.emit = random.OneIn(4) ? Emit::kBuiltin : Emit::kFused, .verify = false};
  options.share_support = !random.OneIn(4);
  EXPECT_EQ(Fusion(AnyHost(text, random), options).Differences(), "");
}

TEST(Property, RespellingsAreRecognised) {
  Known known{};
  ForAll(
      300,
      [&](Random& random) {
        known = random.Pick(kKnown);
        return ToText(Respell(GraphOf(known, random), random));
      },
      [&](const std::string& text, Random& /*random*/) {
        const Fusion fusion(text, {.verify = false});
        EXPECT_THAT(fusion.Meanings(), ElementsAre(known.meaning)) << fusion.ToString();
        EXPECT_EQ(fusion.Reasons(), "");
        EXPECT_EQ(fusion.Differences(), "");
      });
}

TEST(Property, FormulasAreRecognisedWhateverIsKnownOfTheShapes) {
  for (const Known& known : kKnown) {
    for (const char* dtype : {"f32", "f16", "bf16"}) {
      const std::string text =
          Short(absl::StrCat("x: ", dtype, "[2, 5, 24]; r: ", dtype, "[2, 5, 24]; w: ", dtype,
                             "[24]; c: ", dtype, "[24]; return ", known.formula));
      for (const Blur& blur : {Blur(Static), Blur(Symbolic), Blur(RankOnly), Blur(NoRank)}) {
        const Fusion fusion(text, {}, blur);
        EXPECT_THAT(fusion.Meanings(), ElementsAre(known.meaning)) << text << "\n"
                                                                   << fusion.ToString();
        EXPECT_EQ(fusion.Nodes().size(), 1) << text;
      }
    }
  }
}

TEST(Property, MutationsKeepTheirResults) {
  const auto mutant = [](Random& random) {
    Graph graph = GraphOf(random.Pick(kKnown), random);
    if (random.OneIn(2)) graph = Respell(graph, random);
    while (true) {
      if (const std::optional<Graph> mutated = Mutate(graph, random)) return ToText(*mutated);
    }
  };
  ForAll(400, mutant, KeepsResults);
}

TEST(Property, RandomGraphsKeepTheirResults) { ForAll(400, AnyGraph, KeepsResults); }

// Longer than a region can be, with many paths that leave one and come back.
TEST(Property, LargeRandomGraphsKeepTheirResults) {
  ForAll(20, [](Random& random) { return RandomSource(random, {.steps = 80}); }, KeepsResults);
}

TEST(Property, TheCheckRefusesNothingThatTheRulesPropose) {
  ForAll(150, AnyGraph, [](const std::string& text, Random& random) {
    const Fusion fusion(text, {.emit = random.OneIn(4) ? Emit::kBuiltin : Emit::kFused},
                        RandomBlur(random));
    EXPECT_THAT(fusion.report().retried, testing::IsEmpty());
    for (const LeftGroup& left : fusion.report().left)
      EXPECT_THAT(left.reason, testing::Not(testing::HasSubstr("failed verification: on")));
  });
}

TEST(Property, FusingTwiceChangesNothing) {
  ForAll(400, AnyGraph, [](const std::string& text, Random& random) {
    const PassOptions options{.emit = random.OneIn(4) ? Emit::kBuiltin : Emit::kFused,
                              .verify = false};
    const Fusion once(text, options, RandomBlur(random));
    const Patch again = Must(Pass(TestDialect(), options).Run(once.fused()));
    EXPECT_EQ(again.replacements.size(), 0) << once.ToString();
    EXPECT_EQ(again.dead_nodes.size(), 0) << once.ToString();
  });
}

// Each run has other addresses, hash seeds and names for unknown dimensions.
TEST(Property, OutputIsTheSameFromRunToRun) {
  ForAll(200, AnyGraph, [](const std::string& text, Random& random) {
    const auto output = [&](Random copy) {
      return Fusion(text, {.verify = false}, RandomBlur(copy)).ToString();
    };
    EXPECT_EQ(output(random), output(random));
  });
}

}  // namespace
}  // namespace fusewell::test
