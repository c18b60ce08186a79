// Reading and writing GE's files, good and bad.

#include <gmock/gmock.h>

#include "absl/strings/str_replace.h"
#include "proto/compare_models.h"
#include "proto/ge/attributes.h"
#include "proto/read_file.h"
#include "test/ge/sketch.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class GeFiles : public testing::Test {
 protected:
  fs::path Write(const Sketch& g, const std::string& name = "in.air") {
    return folder_.Write(name, g.model.SerializeAsString());
  }

  // The contents of the fused file.
  std::string Rewrite(const fs::path& path, const std::string& name) {
    const auto model = Must(OpenModel(path));
    Fuse(*model);
    EXPECT_EQ(model->Save(folder_ / name), absl::OkStatus());
    return Must(ReadFile(folder_ / name));
  }

  static std::string ErrorOf(const fs::path& path) {
    const auto model = OpenModel(path);
    return (model.ok() ? (*model)->Graphs().status() : model.status()).ToString();
  }

  // The axes move to the file `location`.
  static Sketch WithExternalAxes(const std::string& location) {
    Sketch g = SoftmaxSketch();
    g.Op("other", "Foreign", {"axes"});
    ge_file::AttrMap& attributes = *g["axes"].mutable_attr();
    attributes["value"].mutable_t()->clear_data();
    attributes["location"].set_s(location);
    attributes["length"].set_i(8);
    return g;
  }

  const std::string axes_ = std::string(8, '\xff');
  Scratch folder_;
};

TEST_F(GeFiles, TextAndBinaryHoldTheSameModel) {
  const Sketch g = SoftmaxSketch();
  EXPECT_EQ(Rewrite(Write(g), "a.txt"), Rewrite(folder_.Write("in.txt", TextOf(g.model)), "b.txt"));
  EXPECT_EQ(Rewrite(Write(g), "a.air"), Rewrite(folder_ / "a.txt", "b.air"));
}

TEST_F(GeFiles, ABareGraphStaysOneInText) {
  const fs::path path = folder_.Write("in.txt", TextOf(SoftmaxSketch().graph()));
  EXPECT_THAT(Rewrite(path, "out.txt"), testing::StartsWith("name: \"main\"\ninput:"));
  EXPECT_EQ(Rewrite(path, "out.air"), Rewrite(Write(SoftmaxSketch()), "other.air"));
}

TEST_F(GeFiles, OrdinaryVariationsChangeNothing) {
  const std::string text =
      absl::StrReplaceAll(TextOf(SoftmaxSketch().model), {{"\"x", "\"输入: é"}});
  const std::string clean = Rewrite(folder_.Write("in.txt", text), "out.air");
  EXPECT_THAT(clean, HasSubstr("SoftmaxV2"));
  const fs::path windows =
      folder_.Write("a b/IN.TXT", "\xEF\xBB\xBF" + absl::StrReplaceAll(text, {{"\n", "\r\n"}}));
  EXPECT_EQ(Rewrite(windows, "OUT.AIR"), clean);
  fs::create_symlink(folder_.Write("blobs/0123", text), folder_ / "link.txt");
  EXPECT_EQ(Rewrite(folder_ / "link.txt", "out.air"), clean);
}

TEST_F(GeFiles, UnknownFieldsSurviveInBinaryAndAreNotDroppedForText) {
  Sketch g = SoftmaxSketch();
  g.model.mutable_unknown_fields()->AddLengthDelimited(900, "on the model");
  g["x"].mutable_unknown_fields()->AddLengthDelimited(901, "on a node");
  g["y"].mutable_output_desc(0)->mutable_unknown_fields()->AddLengthDelimited(902, "on a result");
  EXPECT_THAT(Rewrite(Write(g), "out.air"),
              testing::AllOf(HasSubstr("SoftmaxV2"), HasSubstr("on the model"),
                             HasSubstr("on a node"), HasSubstr("on a result")));
  EXPECT_THAT(Must(OpenModel(Write(g)))->Save(folder_ / "out.txt").ToString(),
              HasSubstr("write an .air"));
  EXPECT_FALSE(fs::exists(folder_ / "out.txt"));
}

TEST_F(GeFiles, AStrippedDumpSaysHowToDumpItWhole) {
  Sketch g = SoftmaxSketch();
  g["axes"].mutable_attr()->erase("value");
  const Fused fused = Fuse(g);
  EXPECT_EQ(TextOf(fused.after.model), TextOf(g.model));
  EXPECT_THAT(ReasonsOf(fused.report), HasSubstr("DUMP_GE_GRAPH=1"));
  EXPECT_THAT(Must(OpenModel(Write(g)))->LoadMainGraph().status().ToString(),
              HasSubstr("DUMP_GE_GRAPH=1"));
}

TEST_F(GeFiles, ExternalWeightsAreReadAndGoWithTheModel) {
  folder_.Write("in/air_weight/m/axes_file", axes_);
  const fs::path path = Write(WithExternalAxes("air_weight/m/axes_file"), "in/m.air");
  EXPECT_THAT(Rewrite(path, "m.air"), HasSubstr("SoftmaxV2"));
  EXPECT_EQ(Must(ReadFile(folder_ / "air_weight/m/axes_file")), axes_);
  EXPECT_THAT(Must(CompareModels(path, folder_ / "m.air")).differences, testing::IsEmpty());
}

TEST_F(GeFiles, AnotherModelsWeightsAreNotOverwritten) {
  folder_.Write("in/w", axes_);
  folder_.Write("w", "not ours");
  const fs::path path = Write(WithExternalAxes("w"), "in/m.air");
  EXPECT_EQ(Rewrite(path, "m.air"), Rewrite(path, "m.air"));
  EXPECT_EQ(Must(ReadFile(folder_ / "w")), "not ours");
  EXPECT_THAT(Must(CompareModels(path, folder_ / "m.air")).differences, testing::IsEmpty());
}

TEST_F(GeFiles, AModelInACacheStillOpensAfterItIsRewrittenInPlace) {
  folder_.Write("blobs/1", axes_);
  Write(WithExternalAxes("w"), "blobs/2");
  fs::create_symlink("blobs/1", folder_ / "w");
  fs::create_symlink("blobs/2", folder_ / "m.air");
  const auto model = Must(OpenModel(folder_ / "m.air"));
  ASSERT_EQ(model->Save(folder_ / "m.air"), absl::OkStatus());
  EXPECT_EQ(Must(OpenModel(folder_ / "m.air"))->Graphs().status(), absl::OkStatus());
  EXPECT_EQ(Must(ReadFile(folder_ / "w.1")), axes_);
}

TEST_F(GeFiles, NoAirFileIsWrittenThatCannotBeRead) {
  const auto model = Must(OpenModel(folder_.Write("a.txt", R"(graph { name: "caf\351" })")));
  EXPECT_THAT(model->Save(folder_ / "a.air").ToString(), HasSubstr("not UTF-8"));
  EXPECT_FALSE(fs::exists(folder_ / "a.air"));
  EXPECT_EQ(model->Save(folder_ / "b.txt"), absl::OkStatus());
}

TEST_F(GeFiles, WeightsMustBeWholeAndInTheModelsFolder) {
  const fs::path outside = folder_.Write("w", axes_);
  folder_.Write("in/short", "1234");
  EXPECT_THAT(ErrorOf(Write(WithExternalAxes(outside), "in/m.air")), HasSubstr("absolute"));
  EXPECT_THAT(ErrorOf(Write(WithExternalAxes("../w"), "in/m.air")), HasSubstr("outside"));
  EXPECT_THAT(ErrorOf(Write(WithExternalAxes("short"), "in/m.air")), HasSubstr("4 bytes, not 8"));
}

TEST_F(GeFiles, ComparingSeesEveryAttributeOfAnOpWithNoFormula) {
  Sketch g = SoftmaxSketch();
  g.Op("conv", "Conv2D", {"x"}, {{"strides", Ints{1, 1}}});
  const fs::path before = Write(g);
  (*g["conv"].mutable_attr())["strides"] = ge_file::WriteAttribute(Ints{1, 2});
  EXPECT_THAT(Must(CompareModels(before, Write(g, "other.air"))).differences, testing::SizeIs(1));
}

TEST_F(GeFiles, MalformedGraphsAreRefused) {
  const auto error = [&](const std::function<void(Sketch&)>& damage) {
    Sketch g = SoftmaxSketch();
    damage(g);
    return ErrorOf(Write(g));
  };
  EXPECT_THAT(error([](Sketch& g) { g["sub"].set_input(0, "y:0"); }), HasSubstr("cycle"));
  EXPECT_THAT(error([](Sketch& g) { g["sub"].add_input("y:-1"); }), HasSubstr("cycle"));
  EXPECT_THAT(error([](Sketch& g) { g["sub"].add_subgraph_name("main"); }), HasSubstr("cycle"));
  EXPECT_THAT(error([](Sketch& g) { g["sub"].set_input(0, "z:0"); }), HasSubstr("no node 'z'"));
  EXPECT_THAT(error([](Sketch& g) { g["sub"].set_input(0, "x:7"); }), HasSubstr("no output 7"));
  EXPECT_THAT(error([](Sketch& g) { g["sub"].set_input(0, "x"); }), HasSubstr("name a port"));
  EXPECT_THAT(error([](Sketch& g) { g.graph().add_output("z:0"); }), HasSubstr("list of outputs"));
  EXPECT_THAT(error([](Sketch& g) { g["sub"].set_name("max"); }), HasSubstr("two nodes"));
  EXPECT_THAT(error([](Sketch& g) { g.model.add_graph()->set_name("main"); }),
              HasSubstr("two graphs"));
  EXPECT_THAT(error([](Sketch& g) { g.Data("big", {1LL << 40, -1, 1LL << 40}); }),
              HasSubstr("node 'big'"));
  EXPECT_THAT(error([](Sketch& g) { g.Data("bad", {-7}); }), HasSubstr("node 'bad'"));
  EXPECT_THAT(
      error([](Sketch& g) { (*g["axes"].mutable_attr())["value"].mutable_t()->set_data("1234"); }),
      HasSubstr("has 4 bytes"));
}

TEST_F(GeFiles, ADamagedFusedNodeIsRefused) {
  Sketch g = Fuse(SoftmaxSketch(), Emit::kFused).after;
  std::string& program = *(*g["y"].mutable_attr())["program"].mutable_s();
  program = absl::StrReplaceAll(program, {{"exp(", "abs("}, {"softmax(", "log_softmax("}});
  EXPECT_THAT(ErrorOf(Write(g)), HasSubstr("damaged"));
  program[1] = '9';
  EXPECT_THAT(ErrorOf(Write(g)), HasSubstr("version 9"));
}

TEST_F(GeFiles, WhatIsNoGraphIsRefused) {
  const std::string bytes = SoftmaxSketch().model.SerializeAsString();
  EXPECT_THAT(ErrorOf(folder_.Write("a.air", bytes.substr(0, bytes.size() / 2))),
              HasSubstr("truncated"));
  EXPECT_THAT(ErrorOf(folder_.Write("a.air", "")), HasSubstr("no GE graph"));
  EXPECT_THAT(ErrorOf(folder_.Write("a.om", "IMOD")), HasSubstr("already compiled"));
  EXPECT_THAT(ErrorOf(folder_.Write("a.air", "IMOD")), HasSubstr("already compiled"));
  EXPECT_THAT(ErrorOf(folder_.Write("a.txt", "graph {\n  op { name 3 }\n}")),
              HasSubstr("line 2, column 13"));
  EXPECT_THAT(ErrorOf(folder_.Write("a.txt", "op {}\nop { type: 3 }")),
              HasSubstr("line 2, column 12"));
  EXPECT_THAT(ErrorOf(folder_.Write("a.txt", "name: 'm'\nversion: 1\ngraf {}")),
              HasSubstr("line 3"));
  std::string deep;
  for (int i = 0; i < 100000; ++i) deep += "attr { value { g { ";
  EXPECT_THAT(ErrorOf(folder_.Write("a.txt", deep)), HasSubstr("100"));
}

TEST_F(GeFiles, ThePlatformAndTheOutputMustSuitGe) {
  const fs::path path = Write(SoftmaxSketch());
  EXPECT_THAT(OpenModel(path, {.platform = "CPU"}).status().ToString(),
              HasSubstr("not an Ascend SoC"));
  EXPECT_THAT(Must(OpenModel(path))->Save(folder_ / "out.onnx").ToString(),
              HasSubstr(".air or .txt"));
}

}  // namespace
}  // namespace fusewell::test
