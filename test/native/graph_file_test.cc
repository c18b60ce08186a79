// Reading and writing Fusewell's own graph files.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "proto/native/native_model.h"
#include "proto/read_file.h"
#include "test/support/tensors.h"

namespace fusewell {
namespace {

using test::Must;
using testing::HasSubstr;

constexpr std::string_view kHead = "version: 1\ninput { name: 'x' type: 'f32[n, 4]' }\n";

// `rest` starts on line 3.
std::string ErrorOf(std::string_view rest) {
  return std::string(ParseTextModel(absl::StrCat(kHead, rest)).status().message());
}

std::string OutputType(std::string_view rest) {
  const HostGraph graph = Must(Must(ParseTextModel(absl::StrCat(kHead, rest)))->LoadMainGraph());
  return ToString(graph.values[graph.outputs[0]].type);
}

TEST(GraphFile, InfersTypesOfNodesInAnyOrder) {
  EXPECT_EQ(OutputType("node { op: 'cast' input: 's' output: 'y' to: 'f16' }"
                       "node { op: 'sum' input: 'x' output: 's' axes: [1] keepdims: false }"
                       "output: 'y'"),
            "f16[n]");
}

TEST(GraphFile, KnowsFormulasRegisteredOpsAndOpaqueOps) {
  EXPECT_EQ(OutputType("node { op: 'log_sum_exp' input: 'x' output: 'y' axes: [0] } output: 'y'"),
            "f32[1, 4]");
  EXPECT_EQ(OutputType("node { op: 'Softmax' input: 'x' output: 'y' } output: 'y'"), "f32[n, 4]");
  EXPECT_EQ(
      OutputType("node { op: 'MatMul' input: 'x' output: 'y' type: 'f32[n, 9]' } output: 'y'"),
      "f32[n, 9]");
}

TEST(GraphFile, PrintsWhatItReads) {
  const std::string text = Must(ReadFile("test/formats/v1/fused.txtpb"));
  EXPECT_EQ(Must(ParseTextModel(text))->ToText(), text);
}

TEST(GraphFile, ReadsWindowsText) {
  const std::string text = Must(ReadFile("examples/softmax.txtpb"));
  const std::string windows = "\xEF\xBB\xBF" + absl::StrReplaceAll(text, {{"\n", "\r\n"}});
  EXPECT_EQ(Must(ParseTextModel(windows))->ToText(), Must(ParseTextModel(text))->ToText());
}

TEST(GraphFile, ErrorsGiveLineAndColumn) {
  EXPECT_THAT(ErrorOf("  node { opp: 'exp' }"), testing::StartsWith("line 3, column "));
  EXPECT_EQ(ErrorOf("\n  node { op: 'exp' input: 'z' output: 'y' } output: 'y'"),
            "line 4, column 3: node 'y': 'z' is not defined");
  EXPECT_EQ(ErrorOf("output: 'x'\noutput: ['x', 'z']"),
            "line 4, column 15: an output: 'z' is not defined");
  EXPECT_EQ(ErrorOf("node: [{ op: 'exp' input: 'x' output: 'a' },\n { op: 'exp' output: 'a' }]"),
            "line 4, column 2: node 'a': 'a' is defined twice");
}

TEST(GraphFile, RefusesBadStructure) {
  EXPECT_THAT(ErrorOf("node { op: 'exp' input: 'b' output: 'a' }"
                      "node { op: 'exp' input: 'a' output: 'b' } output: 'b'"),
              HasSubstr("cycle"));
  EXPECT_THAT(ErrorOf("node { op: 'exp' input: 'x' output: 'x' }"), HasSubstr("defined twice"));
  EXPECT_THAT(ErrorOf("node { name: 'n' op: 'exp' input: 'x' output: 'a' }"
                      "node { name: 'n' op: 'exp' input: 'x' output: 'b' }"),
              HasSubstr("another node has this name"));
  EXPECT_THAT(ErrorOf("node { op: 'exp' input: 'x' output: 'y' }"), HasSubstr("has no output"));
  EXPECT_THAT(ErrorOf("node { op: 'expp' input: 'x' output: 'y' }"), HasSubstr("not an op"));
}

TEST(GraphFile, RefusesNodesThatDoNotFitTheirOp) {
  const auto error = [](std::string_view node) {
    return ErrorOf(absl::StrCat("node { output: 'y' ", node, " } output: 'y'"));
  };
  EXPECT_THAT(error("op: 'add' input: 'x'"), HasSubstr("operand"));
  EXPECT_THAT(error("op: 'sum' input: 'x' axes: [2]"), HasSubstr("axis"));
  EXPECT_THAT(error("op: 'exp' input: 'x' axes: [0]"), HasSubstr("no attribute 'axes'"));
  EXPECT_THAT(error("op: 'cast' input: 'x' to: 'f33'"), HasSubstr("not an element type"));
  EXPECT_THAT(error("op: 'exp' input: 'x' type: 'f32[n, 5]'"), HasSubstr("not f32[n, 5]"));
  EXPECT_THAT(error("op: 'exp' input: 'x' output: 'z'"), HasSubstr("2 outputs"));
}

TEST(GraphFile, RefusesBadSizes) {
  const auto error = [](std::string_view fields) {
    return ErrorOf(absl::StrCat("constant { name: 'c' ", fields, " } output: 'c'"));
  };
  EXPECT_THAT(error("type: 'f32[3]' values: [1, 2]"), HasSubstr("needs 3 values, not 2"));
  EXPECT_THAT(error("type: 'f32[3]' data: 'abcd'"), HasSubstr("needs 12 bytes, not 4"));
  EXPECT_THAT(error("type: 'f32[100000, 100000]' fill: 1"), HasSubstr("at most"));
  EXPECT_THAT(error("type: 'f32[67108864]' fill: 1 } constant { name: 'd' type: 'f32[]' fill: 1"),
              HasSubstr("constant 'd': 'fill' makes at most"));
  EXPECT_THAT(error("type: 'f32[4294967296 * 4294967296]'"), HasSubstr("overflows"));
  EXPECT_THAT(error("type: 'f32[n]' fill: 1"), HasSubstr("shape of numbers"));
  EXPECT_THAT(error("type: 'i32[]' values: [0.5]"), HasSubstr("cannot hold 0.5"));
  EXPECT_THAT(error("type: 'f32[-1]' fill: 1"), HasSubstr("negative"));
  EXPECT_THAT(ErrorOf("input { name: 'z' type: 'f32[4294967296, 4294967296]' }"),
              HasSubstr("line 3"));
}

TEST(GraphFile, RefusesDeepNesting) {
  std::string braces;
  for (int i = 0; i < 100'000; ++i) braces += "a { ";
  EXPECT_THAT(ErrorOf(braces), HasSubstr("line 3"));
  EXPECT_THAT(ErrorOf(absl::StrCat("input { name: 'z' type: 'f32[", std::string(100'000, '('))),
              HasSubstr("line 3"));
}

TEST(GraphFile, RefusesADamagedProgram) {
  const std::string text = Must(ReadFile("test/formats/v1/fused.txtpb"));
  const auto error = [&](std::string_view from, std::string_view to) {
    return std::string(ParseTextModel(absl::StrReplaceAll(text, {{from, to}})).status().message());
  };
  EXPECT_THAT(error("return", "retur"), HasSubstr("program attribute is damaged"));
  EXPECT_THAT(error("v1;", "v2;"), HasSubstr("has version 2"));
  EXPECT_THAT(error("v1 CPU", "v2 CPU"), HasSubstr("version 2"));
}

TEST(GraphFile, NamesANewerVersionEvenIfItCannotParseIt) {
  EXPECT_THAT(ParseTextModel("version: 2 novelty { a: 1 }").status().message(),
              HasSubstr("version 2"));
  EXPECT_THAT(ParseBinaryModel("\x08\x02\x78\x01").status().message(), HasSubstr("version 2"));
  EXPECT_THAT(ParseTextModel("# version: 1").status().message(), HasSubstr("empty"));
  EXPECT_THAT(ParseTextModel("output: 'y'").status().message(), HasSubstr("add 'version: 1'"));
}

TEST(GraphFile, RefusesEveryTruncationOfABinaryFile) {
  const std::string bytes = Must(ReadFile("test/formats/v1/fused.binpb"));
  ASSERT_TRUE(ParseBinaryModel(bytes).ok());
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(ParseBinaryModel(bytes.substr(0, size)).ok()) << size;
  }
}

}  // namespace
}  // namespace fusewell
