// Which bodies can have a kernel, and what is printed for them.
#include "ops/ascend/region.h"

#include "gmock/gmock.h"
#include "graph/formulas.h"
#include "ops/ascend/op_type.h"
#include "ops/ascend/package.h"
#include "ops/fused_node.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string Reason(std::string_view text) {
  return ascend::Refuses(Parse(text)).value_or(Refusal()).reason;
}

TEST(Refuses, NothingOrdinary) {
  EXPECT_EQ(Reason("x: f16[8, 72]; return softmax(x, axes=[0])"), "");
  EXPECT_EQ(Reason("x: f32[a, b]; g: f32[768]; return x * g / sum(x * g, axes=[-1])"), "");
  EXPECT_EQ(Reason("x: f32[1, 1]; return x - mean(x, axes=[-1])"), "");
}

TEST(Refuses, AnUnknownRank) { EXPECT_THAT(Reason("x: f32; return exp(x)"), HasSubstr("rank")); }

TEST(Refuses, TypesThatTheVectorUnitLacks) {
  EXPECT_THAT(Reason("x: f64[4]; return cast(x, to=f32)"), HasSubstr("cannot convert f64"));
  EXPECT_THAT(Reason("x: u32[4]; return cast(x, to=f32)"), HasSubstr("cannot convert u32"));
}

TEST(Refuses, SeveralNests) {
  EXPECT_THAT(Reason("x: f32[4, 5]; return sum(x, axes=[0]) + sum(x, axes=[1])"),
              HasSubstr("one nest"));
}

TEST(Refuses, ATableOfConstants) {
  EXPECT_THAT(Reason("x: f32[2]; return x * f32[2](1, 2)"), HasSubstr("constant"));
}

TEST(Refuses, ATransposeOfTheInnermostAxis) {
  EXPECT_THAT(Reason("x: f32[4, 5]; return transpose(exp(x))"), HasSubstr("contiguous"));
}

TEST(Refuses, TooManyOperands) {
  std::string inputs;
  std::string sum = "return 1";
  for (int i = 0; i < 16; ++i) {
    absl::StrAppend(&inputs, "x", i, ": f32[4]; ");
    absl::StrAppend(&sum, " + x", i);
  }
  EXPECT_THAT(Reason(inputs + sum), HasSubstr("more than 16 operands"));
}

// Stored graphs find their kernels by it.
TEST(OpType, NeverChanges) {
  EXPECT_EQ(ascend::OpTypeOf(kFusedRegion, "a"), "FusedRegionXaf63dc4c8601ec8c");
}

TEST(Package, HoldsNoNameOfAModel) {
  Graph body;
  Builder builder(body);
  const Val x = builder.Input(
      {DType::kF32, Shape{Expr::Symbol("\"); evil(); //"), Expr::Symbol("*/ evil\n")}}, "evil");
  body.AddOutput((Sum(x, {-1}) / Count(x, {-1})).id());
  std::vector<ascend::CustomOp> ops;
  ASSERT_FALSE(
      ascend::AddFusedNode("FusedRegion_evil", EncodeProgram(body) + " # evil", body, ops));
  for (const auto& [path, text] : Must(ascend::PrintPackage(ops, *FindPlatform("Ascend910B4")))) {
    EXPECT_THAT(path + text, Not(HasSubstr("evil")));
  }
}

}  // namespace
}  // namespace fusewell::test
