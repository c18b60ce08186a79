// The kernels on bodies that nobody wrote them for.

#include <gmock/gmock.h>

#include "fusion_rules/verify_inputs.h"
#include "test/cpu/harness.h"
#include "test/fusion/random_graph.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

TEST(Property, KernelsKeepTheBoundOnEveryTargetAndTile) {
  for (const uint64_t seed : Seeds(200)) {
    Random random(seed);
    const std::string text = RandomSource(random, {.plain = true});
    const Scenario scenario = random.OneIn(3) ? Scenarios()[0] : random.Pick(Scenarios());
    const Tile tile = {random.Pick({0, 0, 1, 3}), random.Pick({0, 0, 1, 16, 64})};
    SCOPED_TRACE(absl::StrCat("seed ", seed, " on ", scenario.name, ", tile ", tile.rows, " x ",
                              tile.cols, "\n", text));
    const Graph graph = Parse(text);
    EXPECT_NO_THROW(cpu::ExpectRight(graph, MakeInputs(graph, scenario, seed), tile));
  }
}

}  // namespace
}  // namespace fusewell::test
