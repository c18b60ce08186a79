#include "graph/infer.h"

#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "graph/declared.h"
#include "test/support/tensors.h"

namespace fusewell {
namespace {

using test::Must;
using test::Parse;
using testing::ElementsAre;
using testing::HasSubstr;

absl::StatusOr<Node> Infer(std::string_view expression) {
  const absl::StatusOr<Graph> graph = ParseGraph(absl::StrCat(
      "x: f32[b, s, 12]; y: f32[2, 1, 3]; h: f16[12]; m: bool[s, 1]; u: f32; v: f32[t, 1]; "
      "i: i64[2]; return ",
      expression));
  if (!graph.ok()) return graph.status();
  return (*graph)[graph->outputs()[0]];
}

std::string TypeOf(std::string_view expression) {
  const absl::StatusOr<Node> node = Infer(expression);
  return node.ok() ? ToString(node->type) : std::string(node.status().message());
}

std::string ContentsOf(std::string_view expression) {
  const Node node = Must(Infer(expression));
  return node.contents ? ToString(*node.contents) : node.is_static ? "static" : "data";
}

TEST(Declared, ChecksEveryValueOfAGraph) {
  Graph graph = Parse("x: f32[n, m]; y: f32[n, 1]; z: f32; return x * y * z");
  const auto admits = [&](const Ints& x, const Ints& y) {
    return IsAsDeclared(graph, {x, y, Ints{}});
  };
  EXPECT_TRUE(admits({2, 5}, {2, 1}));
  EXPECT_FALSE(admits({2, 5}, {1, 1}));
  EXPECT_FALSE(admits({2, 5}, {2, 5}));
  EXPECT_FALSE(admits({2, 2, 5}, {2, 1}));
  graph.Refine(graph.outputs()[0], {Expr::Symbol("n"), 8});
  EXPECT_TRUE(admits({2, 8}, {2, 1}));
  EXPECT_FALSE(admits({2, 5}, {2, 1}));
}

TEST(InferType, Broadcasts) {
  EXPECT_EQ(TypeOf("x * cast(h, to=f32)"), "f32[b, s, 12]");
  EXPECT_EQ(TypeOf("where(m, h, 0)"), "f16[s, 12]");
  EXPECT_EQ(TypeOf("less(y, v)"), "bool[2, t, 3]");
  EXPECT_EQ(TypeOf("x + v"), "f32[b, max(s, t), 12]");
  EXPECT_EQ(TypeOf("x + u"), "f32");
  EXPECT_EQ(TypeOf("h ^ i64(2)"), "f16[12]");
  EXPECT_THAT(TypeOf("x + y"), HasSubstr("do not broadcast"));
  EXPECT_THAT(TypeOf("x + h"), HasSubstr("add: its operands are f32 and f16"));
  EXPECT_THAT(TypeOf("where(x, x, x)"), HasSubstr("needs a bool"));
  EXPECT_THAT(TypeOf("m + m"), HasSubstr("not a bool"));
}

TEST(InferType, Reduces) {
  EXPECT_EQ(TypeOf("sum(x, axes=[-1, 0])"), "f32[1, s, 1]");
  EXPECT_EQ(TypeOf("max(x, axes=[1], keepdims=0)"), "f32[b, 12]");
  EXPECT_EQ(TypeOf("mean(x)"), "f32[1, 1, 1]");
  EXPECT_EQ(TypeOf("mean(u, keepdims=0)"), "f32[]");
  EXPECT_EQ(TypeOf("mean(u, axes=[-1])"), "f32");
  EXPECT_THAT(TypeOf("sum(x, axes=[3])"), HasSubstr("axis 3 is out of range at rank 3"));
  EXPECT_THAT(TypeOf("sum(x, axes=[-4])"), HasSubstr("out of range"));
}

TEST(InferType, Reshapes) {
  EXPECT_EQ(TypeOf("reshape(x, i64[3](0, 4, -1))"), "f32[b, 4, 3 * s]");
  EXPECT_EQ(TypeOf("reshape(reshape(x, i64[1](-1)), shape(x))"), "f32[b, s, 12]");
  EXPECT_EQ(TypeOf("reshape(f32[0, 2](), i64[2](3, 0), allowzero=1)"), "f32[3, 0]");
  EXPECT_TRUE(IsUnknownDim(Must(Infer("reshape(x, i64[2](5, -1))")).type.shape.value()[1]));
  EXPECT_THAT(TypeOf("reshape(y, i64[2](4, -1))"), HasSubstr("cannot turn [2, 1, 3] into"));
  EXPECT_THAT(TypeOf("reshape(y, i64[2](-1, -1))"), HasSubstr("negative"));
  EXPECT_THAT(TypeOf("reshape(h, i64[2](12, 0))"), HasSubstr("not there"));
  EXPECT_THAT(TypeOf("reshape(x, i)"), HasSubstr("computed from tensor data"));
}

TEST(InferType, FollowsOtherViews) {
  EXPECT_EQ(TypeOf("broadcast(y, i64[3](1, 5, 1))"), "f32[2, 5, 3]");
  EXPECT_EQ(TypeOf("squeeze(y)"), "f32[2, 3]");
  EXPECT_EQ(TypeOf("squeeze(v)"), "f32");  // t may be 1.
  EXPECT_EQ(TypeOf("unsqueeze(h, axes=[-1, 0])"), "f16[1, 12, 1]");
  EXPECT_EQ(TypeOf("transpose(x, axes=[2, 0, 1])"), "f32[12, b, s]");
  EXPECT_EQ(TypeOf("transpose(x)"), "f32[12, s, b]");
  EXPECT_THAT(TypeOf("squeeze(y, axes=[0])"), HasSubstr("not of extent 1"));
  EXPECT_THAT(TypeOf("unsqueeze(h, axes=[0, -3])"), HasSubstr("twice"));
  EXPECT_THAT(TypeOf("transpose(x, axes=[0, 0, 1])"), HasSubstr("not a permutation"));
}

TEST(InferContents, FoldsShapeArithmeticToSymbols) {
  EXPECT_EQ(ContentsOf("slice(shape(x), axes=[-2, 99])"), "[s, 12]");
  EXPECT_EQ(ContentsOf("slice(shape(x), axes=[2, 1])"), "[]");
  EXPECT_EQ(ContentsOf("product(gather(shape(x), i64[2](-1, 0))) - 1"), "[12 * b - 1]");
  EXPECT_EQ(ContentsOf("concat(shape(h), i64[1](-1), shape(m))"), "[12, -1, s, 1]");
  EXPECT_EQ(ContentsOf("shape(x) / 4"), "[floordiv(b, 4), floordiv(s, 4), 3]");
  EXPECT_EQ(ContentsOf("where(equal(shape(m), -1), 7, shape(m))"), "[s, 1]");
  EXPECT_THAT(TypeOf("gather(shape(x), i64(3))"), HasSubstr("index 3 is out of range"));
}

TEST(InferContents, IntegersBehaveAsAtRunTime) {
  EXPECT_EQ(ContentsOf("i64[2](-7, 7) / i64[2](2, -2)"), "[-3, -3]");
  EXPECT_EQ(ContentsOf("cast(i64(300), to=i8)"), "[44]");
  EXPECT_EQ(ContentsOf("cast(i64(256), to=bool)"), "[1]");
}

TEST(InferContents, AssumesNothing) {
  EXPECT_EQ(ContentsOf("shape(u)"), "static");
  EXPECT_EQ(ContentsOf("equal(shape(m), 1)"), "static");
  EXPECT_EQ(ContentsOf("cast(shape(m), to=i8)"), "static");
  EXPECT_EQ(ContentsOf("(shape(m) - 9) / 2"), "static");
  EXPECT_EQ(ContentsOf("i64(1) / 0"), "static");
  EXPECT_EQ(ContentsOf("i64(9223372036854775807) + 1"), "static");
  EXPECT_EQ(ContentsOf("i + shape(m)"), "data");
}

TEST(Graph, InfersAnewFromOtherShapes) {
  const Graph graph = Parse("x: f32; return reshape(x, i64[3](0, 4, -1))");
  EXPECT_EQ(ToString(Must(graph.WithShapes({ShapeOf({2, 12})}))[2].type), "f32[2, 4, 3]");
  EXPECT_FALSE(graph.WithShapes({ShapeOf({2, 13})}).ok());
  EXPECT_FALSE(graph.WithShapes({}).ok());
}

TEST(Graph, RefiningNeverForgetsANumber) {
  Graph graph;
  const ValueId x = graph.AddInput({DType::kF32, Shape{UnknownDim(), Expr::Symbol("n"), 3}});
  graph.Refine(x, {Expr::Symbol("b"), 8, Expr::Symbol("c")});
  EXPECT_EQ(ToString(graph[x].type), "f32[b, 8, 3]");
}

TEST(Graph, ExtractsAndInlines) {
  const Graph graph = Parse("x: f32[3]; a = exp(x); b = a * a; c = -x; return b, c");
  std::vector<ValueId> origins;
  const Graph square = graph.Extract({1}, {2}, &origins);
  EXPECT_EQ(ToText(square), "x0: f32[3]\nreturn x0 * x0");
  EXPECT_THAT(origins, ElementsAre(1, 2));

  Graph other = Parse("y: f32[n, 2]; z: f16[2]; return y");
  EXPECT_EQ(ToString(other[Must(other.Inline(square, {0}))[0]].type), "f32[n, 2]");
  EXPECT_EQ(other.Inline(square, {1}).status().message(), "input 0 of the body is f32, not f16");
}

}  // namespace
}  // namespace fusewell
