#include "ops/fused_node.h"

#include <gmock/gmock.h>

#include "test/support/tensors.h"

namespace fusewell {
namespace {

using testing::HasSubstr;

// Models hold this text, so it must stay readable in every later release.
constexpr std::string_view kVersion1 =
    "v1; x0: f16; x1: bool; t0 = where(x1, cast(x0, to=f32) * 0.125, -inf); "
    "t1 = exp(t0 - max(t0, axes=[-1])); return cast(t1 / sum(t1, axes=[-1]), to=f16)";

TEST(FusedNode, AProgramHasAVersionAndNoShapes) {
  const Graph body = test::Parse(
      "x: f16[b, 9]; m: bool[9]; "
      "return cast(softmax(where(m, widen(x) * 0.125, -inf), axes=[-1]), to=f16)");
  EXPECT_EQ(EncodeProgram(body), kVersion1);
  const Graph decoded = test::Must(DecodeProgram(kVersion1));
  EXPECT_EQ(EncodeProgram(decoded), kVersion1);
  EXPECT_FALSE(decoded[0].type.shape);
}

TEST(FusedNode, ANewerOrDamagedProgramIsAnError) {
  EXPECT_THAT(DecodeProgram("v2; x0: f32; return x0").status().message(), HasSubstr("version 2"));
  for (const char* text :
       {"", "v1", "v0; x0: f32; return x0", "x0: f32; return x0", "v1; return y"}) {
    EXPECT_THAT(DecodeProgram(text).status().message(), HasSubstr("damaged")) << text;
  }
}

TEST(FusedNode, OpTypesMayCarryASuffix) {
  EXPECT_TRUE(IsFusedOp("FusedSoftmax"));
  EXPECT_TRUE(IsFusedOp("FusedWelford_12"));
  EXPECT_FALSE(IsFusedOp("FusedConv"));
  EXPECT_FALSE(IsFusedOp("FusedRegions"));
}

}  // namespace
}  // namespace fusewell
