// What a rewrite does to the rest of a GE graph.

#include <gmock/gmock.h>

#include "dialects/ge/port_types.h"
#include "proto/ge/attributes.h"
#include "proto/ge/descriptors.h"
#include "test/ge/sketch.h"

namespace fusewell::test {
namespace {

using ge_file::Get;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

void Set(OpDef& op, const std::string& name, const Attribute& value) {
  (*op.mutable_attr())[name] = ge_file::WriteAttribute(value);
}

TEST(GeRewrite, TheNewNodeKeepsTheNameOfItsResult) {
  Sketch g = SoftmaxSketch();
  Fused fused = Fuse(g);
  EXPECT_THAT(TypesOf(fused.after), ElementsAre("Data", "SoftmaxV2", "NetOutput"));
  EXPECT_THAT(fused.after.graph().output(), ElementsAre("y:0"));
  for (const char* name : {"x", "out"}) EXPECT_EQ(TextOf(fused.after[name]), TextOf(g[name]));
}

TEST(GeRewrite, TheNewNodeFollowsItsPrototype) {
  Sketch g;
  g.Data("x", {-1, 8});
  g.Standardize("x");
  g.Output({"y"});
  Fused fused = Fuse(g);
  const OpDef& op = fused.after["y"];
  ASSERT_EQ(op.type(), "LayerNormV3");
  const auto list = [&](const char* name) { return Get(op.attr(), name).list(); };
  EXPECT_THAT(list("_input_name_key").s(), ElementsAre("x", "gamma", "beta"));
  EXPECT_THAT(list("_ir_outputs_key").s(), ElementsAre("y", "mean", "rstd"));
  EXPECT_THAT(list("_ir_attr_names").s(),
              ElementsAre("begin_norm_axis", "begin_params_axis", "epsilon"));
  EXPECT_EQ(Get(op.attr(), "epsilon").f(), 1e-5F);
  EXPECT_EQ(op.input_desc_size(), 3);
  EXPECT_THAT(op.output_desc(2).shape().dim(), ElementsAre(-1, 1));
}

TEST(GeRewrite, ListsGetTheTypeWithoutWhichGeDiscardsThem) {
  Fused fused = Fuse(SoftmaxSketch());
  EXPECT_EQ(Get(fused.after["y"].attr(), "axes").list().val_type(),
            ge_file::AttrDef::List::VT_LIST_INT);
}

TEST(GeRewrite, ReadersAndTheListFollowAResultToAnotherPort) {
  Sketch g;
  g.Data("x", {4, 8});
  g.Standardize("x");
  g.Output({"m", "y"});
  Fused fused = Fuse(g);
  EXPECT_THAT(InputsOf(fused.after["out"]), ElementsAre("y:1", "y:0"));
  EXPECT_THAT(fused.after.graph().output(), ElementsAre("y:1", "y:0"));
}

TEST(GeRewrite, ImpliedOutputsDoNotGainTheStatistics) {
  Sketch g;
  g.Data("x", {4, 8});
  g.Standardize("x");
  EXPECT_THAT(Fuse(g).after.graph().output(), ElementsAre("y:0"));
}

TEST(GeRewrite, ControlEdgesMoveToTheNewNode) {
  Sketch g = SoftmaxSketch();
  g.Op("first", "NoOp", {}, {}, 0);
  g.Op("init", "NoOp", {}, {}, 0);
  g.Op("last", "NoOp", {"^sub", "^axes"}, {}, 0);
  g["exp"].add_input("first:-1");
  g["exp"].add_input("axes:-1");
  g["axes"].add_input("init:-1");
  Fused fused = Fuse(g);
  ASSERT_EQ(fused.after["y"].type(), "SoftmaxV2");
  EXPECT_THAT(InputsOf(fused.after["y"]), testing::IsSupersetOf({"x:0", "first:-1", "init:-1"}));
  EXPECT_THAT(InputsOf(fused.after["last"]), Contains("y:-1"));
}

TEST(GeRewrite, ANodeThatMustRunInBetweenStopsTheFusion) {
  Sketch g = SoftmaxSketch();
  g.Op("between", "NoOp", {"^max"}, {}, 0);
  g["sum"].add_input("between:-1");
  g["sub"].add_input("between:-1");
  g.Op("again", "NoOp", {"^exp"}, {}, 0);
  g["y"].add_input("again:-1");
  EXPECT_EQ(TextOf(Fuse(g).after.model), TextOf(g.model));
}

TEST(GeRewrite, TheWorkOfANodeWithAControlEdgeIsNotRepeatedWithoutIt) {
  Sketch g;
  g.Data("x", {4, 8});
  g.Standardize("x");
  g.Op("first", "NoOp", {}, {}, 0);
  g["d"].add_input("first:-1");
  g.Output({"y", "d"});
  EXPECT_EQ(Fuse(g).after["y"].input(0), "d:0");
}

// Constant folding leaves these where it replaces a Shape.
TEST(GeRewrite, AConstantThatWaitsForTheRegionMakesNoCycle) {
  Sketch g;
  g.Data("x", {4, 8});
  g.Standardize("x");
  g.Const("gamma", Tensor::Of(DType::kF32, {8}, {1, 2, 3, 4, 5, 6, 7, 8}), {"^m"});
  g.Op("z", "Mul", {"y", "gamma"});
  g.Output({"z"});
  Fused fused = Fuse(g);
  EXPECT_EQ(fused.after["z"].type(), "LayerNormV3");
  EXPECT_THAT(InputsOf(fused.after["gamma"]), ElementsAre());
}

TEST(GeRewrite, AStreamLabelIsInheritedIfAllNodesHaveIt) {
  for (const char* label : {"_stream_label", "_user_stream_label"}) {
    Sketch g = SoftmaxSketch();
    for (const char* name : {"max", "sub", "exp", "sum", "y"}) Set(g[name], label, "a");
    EXPECT_EQ(Get(Fuse(g).after["y"].attr(), label).s(), "a");
    EXPECT_EQ(Fuse(g).after["y"].type(), "SoftmaxV2");
    Set(g["exp"], label, "b");
    EXPECT_EQ(TextOf(Fuse(g).after.model), TextOf(g.model));
    EXPECT_EQ(TextOf(Fuse(g, Emit::kFused).after["exp"]), TextOf(g["exp"]));
  }
}

TEST(GeRewrite, AResultFromOutsideABranchDoesNotJoinIt) {
  Sketch g;
  g.Data("x", {4, 8});
  g.Data("p", {}, DType::kBool);
  g.Data("w", {8});
  OpDef& branch = g.Op("switch", "Switch", {"w", "p"}, {}, 2);
  *branch.mutable_output_desc(1) = g["w"].output_desc(0);
  g.Standardize("x");
  g.Op("z", "Mul", {"y", "switch:1"});
  g.Output({"m", "z"});
  Fused fused = Fuse(g);
  EXPECT_EQ(fused.after["y"].type(), "LayerNormV3");
  EXPECT_EQ(fused.after["z"].type(), "Mul");
}

TEST(GeRewrite, NodesBehindTooManyBranchesAreLeft) {
  const auto behind = [](int branches) {
    Sketch g;
    g.Data("s0", {4, 8});
    for (int i = 1; i <= branches; ++i) {
      const std::string predicate = absl::StrCat("p", i);
      g.Data(predicate, {}, DType::kBool);
      OpDef& branch =
          g.Op(absl::StrCat("s", i), "Switch", {absl::StrCat("s", i - 1), predicate}, {}, 2);
      *branch.mutable_output_desc(0) = g["s0"].output_desc(0);
    }
    g.Softmax(absl::StrCat("s", branches));
    g.Output({"y"});
    return Fuse(g);
  };
  EXPECT_EQ(behind(256).after["y"].type(), "SoftmaxV2");
  EXPECT_THAT(ReasonsOf(behind(257).report), testing::HasSubstr("more than 256 Switch branches"));
}

TEST(GeRewrite, TheBodyOfATensorFlowLoopIsFused) {
  Sketch g;
  g.Data("x", {4, 8});
  g.Data("p", {}, DType::kBool);
  g.Op("enter", "Enter", {"x"});
  g.Op("merge", "Merge", {"enter", "next"}, {}, 2);
  *g.Op("switch", "Switch", {"merge", "p"}, {}, 2).mutable_output_desc(1) = g["x"].output_desc(0);
  g.Softmax("switch:1");
  g["axes"].add_input("switch:-1");
  g.Op("next", "NextIteration", {"y"});
  g.Op("exit", "Exit", {"switch"});
  g.Output({"exit"});
  Fused fused = Fuse(g);
  EXPECT_EQ(fused.after["y"].type(), "SoftmaxV2");
  EXPECT_THAT(InputsOf(fused.after["merge"]), ElementsAre("enter:0", "next:0"));
}

TEST(GeRewrite, EveryReaderOfAPortHasAPositionOfItsOwn) {
  Sketch g = SoftmaxSketch();
  g.Op("other", "Foreign", {"x"});
  std::map<std::string, int64_t> next;
  for (auto op = g.graph().mutable_op()->rbegin(); op != g.graph().mutable_op()->rend(); ++op) {
    auto& positions = *(*op->mutable_attr())[ge_file::kReaderPositions].mutable_list();
    for (const std::string& input : op->input())
      positions.add_i(input.empty() ? -1 : next[input]++);
  }
  Fused fused = Fuse(g);
  EXPECT_THAT(Get(fused.after["other"].attr(), ge_file::kReaderPositions).list().i(),
              ElementsAre(0));
  EXPECT_THAT(Get(fused.after["y"].attr(), ge_file::kReaderPositions).list().i(), ElementsAre(1));
}

TEST(GeRewrite, AnExpWithAnotherBaseOrScaleIsNoPlainSoftmax) {
  for (const char* name : {"base", "scale"}) {
    Sketch g = SoftmaxSketch();
    Set(g["exp"], name, 2.0);
    EXPECT_EQ(TextOf(Fuse(g).after["exp"]), TextOf(g["exp"]));
    EXPECT_EQ(Fuse(g, Emit::kFused).report.left.size(), 0U);
  }
}

TEST(GeRewrite, DeviceLayoutsAreLeft) {
  for (const char* layout : {"NC1HWC0", "FRACTAL_NZ"}) {
    Sketch g = SoftmaxSketch();
    for (const char* name : {"x", "max", "sub", "exp", "sum", "y"}) {
      *g[name].mutable_output_desc(0) = ge_file::WriteDesc({.dtype = kGeFloat,
                                                            .dims = {1, 1, 16, 16},
                                                            .inferred = true,
                                                            .format = ParseGeFormat(layout)});
    }
    for (const Emit emit : {Emit::kBuiltin, Emit::kFused}) {
      const Fused fused = Fuse(g, emit);
      EXPECT_EQ(TextOf(fused.after.model), TextOf(g.model));
      EXPECT_THAT(ReasonsOf(fused.report), HasSubstr(std::string("device layout ") + layout));
    }
  }
}

TEST(GeRewrite, ATensorThatIsStoredTransposedIsInADeviceLayoutToo) {
  Sketch g = SoftmaxSketch();
  *g["x"].mutable_output_desc(0) = ge_file::WriteDesc({.dtype = kGeFloat,
                                                       .dims = {1, 8, 4, 4},
                                                       .inferred = true,
                                                       .format = ParseGeFormat("NCHW"),
                                                       .origin_format = ParseGeFormat("NHWC")});
  EXPECT_THAT(ReasonsOf(Fuse(g).report), HasSubstr("device layout NCHW"));
}

TEST(GeRewrite, ATypeThatWasNeverInferredIsNotTakenForFloat) {
  Sketch g;
  g.Data("in", {4, 8}, DType::kF64);
  g.Op("x", "MatMul", {"in", "in"});
  g.Softmax("x");
  g.Output({"y"});
  EXPECT_THAT(ReasonsOf(Fuse(g).report), HasSubstr("has not been inferred"));
  (*g["x"].mutable_output_desc(0)->mutable_attr())["_meta"].set_s(
      "Tensor(dtype=torch.float32, shape=torch.Size([s0, 8])");
  EXPECT_EQ(Fuse(g).after["y"].type(), "SoftmaxV2");
}

TEST(GeRewrite, OpsAreChosenForTheSoc) {
  Sketch g;
  g.Data("x", {4, 8});
  g.Standardize("x");
  g.Output({"y"});
  EXPECT_EQ(Fuse(g, Emit::kBuiltin, "Ascend910A").after["y"].type(), "LayerNorm");
  EXPECT_EQ(Fuse(g, Emit::kBuiltin, "Ascend310P3").after["y"].type(), "LayerNormV3");

  g.graph().mutable_op()->DeleteSubrange(g.graph().op_size() - 4, 4);
  g.graph().clear_output();
  g.Output({"m", "v"});
  EXPECT_THAT(TypesOf(Fuse(g, Emit::kBuiltin, "Ascend950").after), Contains("ReduceVar"));
  EXPECT_THAT(TypesOf(Fuse(g, Emit::kBuiltin, "Ascend910B4").after), Not(Contains("ReduceVar")));
}

// Llama's norm. With x and skip of unknown extents the Add may broadcast, and stays.
TEST(GeRewrite, ARoundingBeforeTheWeightStays) {
  Sketch g;
  g.Data("x", {-1, 64}, DType::kF16);
  g.Data("skip", {-1, 64}, DType::kF16);
  g.Data("weight", {64}, DType::kF16);
  g.Const("axes", Tensor::OfInts({-1}));
  g.Op("sum", "Add", {"x", "skip"});
  g.Op("wide", "Cast", {"sum"}, {{"dst_type", int64_t{kGeFloat}}});
  g.Op("square", "Square", {"wide"});
  g.Op("mean", "ReduceMean", {"square", "axes"}, {{"keep_dims", true}});
  g.Op("shifted", "Adds", {"mean"}, {{"value", 1e-6}});
  g.Op("rstd", "Rsqrt", {"shifted"});
  g.Op("normal", "Mul", {"wide", "rstd"});
  g.Op("narrow", "Cast", {"normal"}, {{"dst_type", int64_t{CannNumberOf(DType::kF16)}}});
  g.Op("y", "Mul", {"weight", "narrow"});
  g.Output({"y"});
  Fused fused = Fuse(g);
  EXPECT_EQ(fused.after["narrow"].type(), "RmsNorm");
  EXPECT_EQ(fused.after["y"].type(), "Mul");
  EXPECT_EQ(ReasonsOf(fused.report), "");
}

TEST(GeRewrite, FusedOpsCarryTheirProgramAndBuffers) {
  Fused fused = Fuse(SoftmaxSketch(), Emit::kFused);
  const OpDef& op = fused.after["y"];
  EXPECT_THAT(op.type(), testing::MatchesRegex("FusedSoftmaxX[0-9a-f]{16}"));
  EXPECT_THAT(Get(op.attr(), "tmp_buffers").list().s(), Contains(HasSubstr("Ascend")));
  EXPECT_THAT(Get(op.attr(), "_input_name_key").list().s(), ElementsAre("x0"));
}

TEST(GeRewrite, FusingAgainChangesNothing) {
  for (const Emit emit : {Emit::kBuiltin, Emit::kFused}) {
    Sketch g;
    g.Data("x", {-1, 8});
    g.Standardize("x");
    g.Output({"y"});
    const Sketch once = Fuse(g, emit).after;
    EXPECT_EQ(TextOf(Fuse(once, emit).after.model), TextOf(once.model));
  }
}

TEST(GeRewrite, SubgraphsAreFused) {
  Sketch g;
  g.Data("in", {4, 8});
  g.Op("call", "PartitionedCall", {"in"}).add_subgraph_name("body");
  g.Output({"call"});
  ge_file::GraphDef& body = *g.model.add_graph() = SoftmaxSketch().graph();
  body.set_name("body");
  Fused fused = Fuse(g);
  EXPECT_EQ(TextOf(fused.after.graph()), TextOf(g.graph()));
  EXPECT_EQ(fused.after.model.graph(1).op(1).type(), "SoftmaxV2");
}

}  // namespace
}  // namespace fusewell::test
