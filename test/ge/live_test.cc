// The plugin's core, through its C interface.

#include <gmock/gmock.h>

#include "test/ge/fake_host.h"

namespace fusewell::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsSupersetOf;

Sketch NormSketch() {
  Sketch g;
  g.Data("x", {4, 8});
  g.Standardize("x");
  g.Op("é", "Foreign", {"y"});
  g.Op("later", "NoOp", {"^sd"}, {}, 0);
  g.Output({"m", "é"});
  return g;
}

TEST(GeLive, ReplacesASoftmaxAndReportsIt) {
  FakeHost host(SoftmaxSketch());
  EXPECT_TRUE(host.Fuse());
  EXPECT_THAT(host.Describe(),
              testing::UnorderedElementsAre(
                  "x=Data", "y=SoftmaxV2", "out=NetOutput", "x=Data:0 -> y=SoftmaxV2:0",
                  "y=SoftmaxV2:0 -> out=NetOutput:0", "output 0 y=SoftmaxV2:0"));
  EXPECT_THAT(host.reported, ElementsAre(5));
}

TEST(GeLive, MovesReadersControlEdgesAndOutputs) {
  FakeHost host(NormSketch());
  EXPECT_TRUE(host.Fuse());
  EXPECT_THAT(host.Describe(),
              IsSupersetOf({"y=LayerNormV3:0 -> é=Foreign:0", "y=LayerNormV3:-1 -> later=NoOp:-1",
                            "y=LayerNormV3:1 -> out=NetOutput:0", "output 0 y=LayerNormV3:1",
                            "output 1 é=Foreign:0"}));
}

TEST(GeLive, NetOutputKeepsInputsThatAreNotOnTheList) {
  Sketch g = NormSketch();
  g.graph().mutable_output()->RemoveLast();
  FakeHost host(g);
  EXPECT_TRUE(host.Fuse());
  EXPECT_THAT(host.Describe(), Contains("é=Foreign:0 -> out=NetOutput:1"));
}

TEST(GeLive, WhicheverStepFailsTheGraphIsAsItWas) {
  for (int step = 0;; ++step) {
    FakeHost host(NormSketch());
    const std::set<std::string> before = host.Describe();
    host.steps_until_refusal = step;
    if (host.Fuse()) {
      EXPECT_GT(step, 10);
      EXPECT_EQ(host.steps_until_refusal, 0);
      return;
    }
    ASSERT_LT(step, 100);
    EXPECT_EQ(host.Describe(), before) << "step " << step;
    EXPECT_THAT(host.reported, ElementsAre());
  }
}

TEST(GeLive, EmitsAFusedOpOnlyIfGeHasItsPrototype) {
  const std::string type = Fuse(SoftmaxSketch(), Emit::kFused).after["y"].type();
  FakeHost knows(SoftmaxSketch());
  knows.op_types = {type.c_str()};
  EXPECT_TRUE(knows.Fuse());
  EXPECT_THAT(knows.Describe(), Contains("y=" + type));

  FakeHost other(SoftmaxSketch());
  other.op_types = {"FusedSoftmaxX0000000000000000"};
  EXPECT_TRUE(other.Fuse());
  EXPECT_THAT(other.Describe(), Contains("y=SoftmaxV2"));
}

TEST(GeLive, EmitsOnlyWhatTheToolkitAndTheSocHave) {
  FakeHost old_toolkit(NormSketch());
  old_toolkit.op_types = {"MatMul", "SoftmaxV2"};
  EXPECT_FALSE(old_toolkit.Fuse());

  FakeHost unknown_soc(NormSketch());
  unknown_soc.soc = "Ascend310B1";
  EXPECT_FALSE(unknown_soc.Fuse());

  FakeHost first_910(NormSketch());
  first_910.soc = "Ascend910B";
  EXPECT_TRUE(first_910.Fuse());
  EXPECT_THAT(first_910.Describe(), Contains("y=LayerNorm"));
}

}  // namespace
}  // namespace fusewell::test
