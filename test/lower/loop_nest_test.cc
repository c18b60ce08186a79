#include "ops/loop_nest.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "absl/strings/str_join.h"
#include "test/support/tensors.h"

namespace fusewell {
namespace {

using testing::HasSubstr;

// The loops of the first input, a reduced one marked "r": "2 (4 3r) 5r". Or the refusal.
std::string LoopsOf(std::string_view text) {
  const OrRefusal<LoopNest> nest = LoopNest::Of(test::Parse(text));
  if (!nest) return nest.refusal().reason;
  std::vector<std::string> dims;
  for (const std::vector<int>& dim : nest->DimsOf(0)) {
    const std::string loops = absl::StrJoin(dim, " ", [&](std::string* out, int index) {
      const Loop& loop = nest->loops()[index];
      absl::StrAppend(out, loop.extent.ToString(), loop.reduced ? "r" : "");
    });
    dims.push_back(dim.size() == 1 ? loops : absl::StrCat("(", loops, ")"));
  }
  return absl::StrJoin(dims, " ");
}

TEST(LoopNest, MarksTheReducedLoops) {
  EXPECT_EQ(LoopsOf("x: f32[b, 5, 7]; return softmax(x, axes=[1])"), "b 5r 7");
  EXPECT_EQ(LoopsOf("x: f32[2, 1, 7]; return x - mean(x)"), "2r () 7r");
  EXPECT_EQ(LoopsOf("x: f32[2, 1, 7]; return x - mean(x, axes=[1])"), "2 () 7");
}

TEST(LoopNest, SeesThroughViews) {
  EXPECT_EQ(LoopsOf("x: f32[2, 3, 4]; return sum(transpose(x, axes=[1, 2, 0]), axes=[-1])"),
            "2r 3 4");
  EXPECT_EQ(LoopsOf("x: f32[8, 8]; return x - unsqueeze(max(x, axes=[1], keepdims=0), axes=[1])"),
            "8 8r");
}

TEST(LoopNest, SplitsTheAxisThatGroupsShare) {
  constexpr std::string_view kGroupNorm =
      "; g: f32[12, 1]; return reshape(standardize(reshape(x, i64[3](0, 4, -1)), 1e-5, axes=[2]), "
      "shape(x)) * g";
  EXPECT_EQ(LoopsOf(absl::StrCat("x: f32[2, 12, 5]", kGroupNorm)), "2 (4 3r) 5r");
  EXPECT_EQ(LoopsOf(absl::StrCat("x: f32[b, 12, n]", kGroupNorm)), "b (4 3r) nr");
}

TEST(LoopNest, RefusesAStatisticThatSpreadsAlongAnotherAxis) {
  EXPECT_THAT(LoopsOf("x: f32[8, 8]; return x - mean(x, axes=[1], keepdims=0)"),
              HasSubstr("spreads along another axis"));
  EXPECT_THAT(LoopsOf("x: f32[8, 8]; return x + transpose(x)"), HasSubstr("another axis"));
}

TEST(LoopNest, RefusesReductionsOverDifferentAxes) {
  EXPECT_THAT(LoopsOf("x: f32[8, 8]; return max(x, axes=[0]) + sum(x, axes=[1])"),
              HasSubstr("different axes"));
}

TEST(LoopNest, RefusesWhatItCannotFollow) {
  EXPECT_THAT(LoopsOf("x: f32[2, 3]; return exp(reshape(x, i64[2](3, 2)))"),
              HasSubstr("cannot be followed through reshape"));
  EXPECT_THAT(LoopsOf("x: f32; return exp(x)"), HasSubstr("cannot be followed through exp"));
}

}  // namespace
}  // namespace fusewell
