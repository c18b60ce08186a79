#include "ops/lower.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "test/support/tensors.h"

namespace fusewell {
namespace {

using test::Must;
using test::Parse;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::vector<Stage> StagesOf(std::string_view text) { return Must(Lower(Parse(text))); }

std::string Listing(std::string_view text) {
  const std::vector<Stage> stages = StagesOf(text);
  return stages.size() == 1 ? ToString(stages[0].program) : "not one stage";
}

std::string ErrorOf(std::string_view text) {
  return std::string(Lower(Parse(text)).status().message());
}

TEST(Lower, SoftmaxIsOneStageOfTwoReductions) {
  constexpr std::string_view kSoftmax = "x: f32[b, n]; return softmax(x, axes=[-1])";
  EXPECT_EQ(Listing(kSoftmax),
            "v0: element = input 0\n"
            "v1: row = max v0\n"
            "v2: element = sub v0 v1\n"
            "v3: element = exp v2\n"
            "v4: row = sum v3\n"
            "v5: element = div v3 v4\n"
            "output 0 = v5\n");
  EXPECT_EQ(StagesOf(kSoftmax)[0].program.code.back().phase, 2);
}

TEST(Lower, AnOperandHasTheLevelOfItsLoops) {
  const std::string listing = Listing(
      "x: f32[3, 5]; r: f32[3, 1]; g: f32[5]; s: f32[1]; return sum(x * r * g * s, axes=[1])");
  EXPECT_THAT(listing, HasSubstr("row = input 1"));
  EXPECT_THAT(listing, HasSubstr("element = input 2"));
  EXPECT_THAT(listing, HasSubstr("uniform = input 3"));
}

TEST(Lower, RepeatsNothing) {
  EXPECT_EQ(Listing("x: f32[4]; return x^2 + x * x"),
            "v0: element = input 0\nv1: element = mul v0 v0\nv2: element = add v1 v1\n"
            "output 0 = v2\n");
  EXPECT_THAT(Listing("x: f32[4]; return x * 0, x * -0"), HasSubstr("constant -0"));
}

TEST(Lower, OnlyANarrowingCastRemains) {
  EXPECT_THAT(Listing("x: f16[4]; return exp(cast(x, to=f32))"), Not(HasSubstr("cast")));
  EXPECT_THAT(Listing("x: f32[4]; return cast(cast(x, to=f16), to=f32)"), HasSubstr("cast f16"));
}

TEST(Lower, ShapeArithmeticBecomesANumber) {
  EXPECT_THAT(Listing("x: f32[3, 7]; return x / count(x, axes=[1])"), HasSubstr("constant 7"));
  EXPECT_THAT(Listing("x: f32[3, n]; return x / count(x)"), HasSubstr("shape 3 * n"));
}

TEST(Lower, AReductionOfAConstantRunsInALoop) {
  EXPECT_EQ(Listing("return max(f32[2](1, 2))"),
            "v0: element = input 0\nv1: row = max v0\noutput 0 = v1\n");
}

TEST(Lower, LoopsFollowTheInputsMemoryOrder) {
  const Stage stage = StagesOf("x: f32[2, 1, 3]; return transpose(exp(x))")[0];
  EXPECT_THAT(stage.inputs[0].dims, ElementsAre(ElementsAre(0), IsEmpty(), ElementsAre(1)));
  EXPECT_THAT(stage.outputs[0].dims, ElementsAre(ElementsAre(1), IsEmpty(), ElementsAre(0)));
}

TEST(Lower, ShapesWithNoCommonNestGoThroughAnFp32Temporary) {
  const auto stages = StagesOf("x: f16[8, 8]; return x - mean(x, axes=[1], keepdims=0)");
  ASSERT_EQ(stages.size(), 2);
  const Access& temporary = stages[0].outputs.at(0);
  EXPECT_EQ(temporary.dtype, DType::kF32);
  EXPECT_EQ(std::ranges::count(stages[1].inputs, temporary.value, &Access::value), 1);
  EXPECT_EQ(stages[1].outputs.at(0).dtype, DType::kF16);
}

TEST(Lower, StoresEachDistinctOutputOnce) {
  std::vector<ValueId> stored;
  for (const Stage& stage : StagesOf("x: f32[4]; y = -x; c = f32(2); return y, x, y, c")) {
    for (const Access& output : stage.outputs) stored.push_back(output.value);
  }
  EXPECT_THAT(stored, testing::UnorderedElementsAre(0, 1, 2));
}

TEST(Lower, AnEmptyOutputNeedsNoStage) {
  EXPECT_THAT(StagesOf("x: f32[10, 0]; return exp(x)"), IsEmpty());
  EXPECT_EQ(StagesOf("x: f32[10, 0]; return sum(x, axes=[1])").size(), 1);
}

TEST(Lower, RefusesWhatFp32WouldChange) {
  EXPECT_THAT(ErrorOf("x: f64[4]; return exp(x)"), HasSubstr("computes in f64"));
  EXPECT_THAT(ErrorOf("x: i32[4]; return cast(x + x, to=f32)"), HasSubstr("computes in i32"));
  EXPECT_THAT(ErrorOf("x: f64[4]; return cast(x, to=f16)"), HasSubstr("computes in f64"));
  EXPECT_THAT(ErrorOf("x: f32[4]; return cast(cast(x, to=i32), to=f32)"), HasSubstr("i32"));
  EXPECT_THAT(ErrorOf("x: f32; return exp(x)"), HasSubstr("rank"));
  EXPECT_EQ(ErrorOf("x: i64[4]; return 1 - cast(x, to=f32)"), "");
}

}  // namespace
}  // namespace fusewell
