// Every way of laying work onto tiles gives right results.
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "ops/accuracy.h"
#include "ops/cpu/simd.h"
#include "test/cpu/bodies.h"
#include "test/support/tensors.h"

namespace fusewell::cpu {
namespace {

constexpr DType kFloatTypes[] = {DType::kF32, DType::kF16, DType::kBF16};

void ExpectRightOn(const Graph& body, const std::vector<Ints>& dims, Tile tile = {}) {
  ExpectRight(body, InputsOf(body, dims), tile);
}

void ExpectFormulasRight(const Ints& dims, std::string_view axes, Tile tile = {},
                         DType dtype = DType::kF32) {
  for (const std::string_view formula : kRowFormulas) {
    ExpectRightOn(RowBody(formula, dims.size(), axes, dtype), {dims}, tile);
  }
}

Tiling::Mode ModeOf(const Graph& body, const Ints& dims, int threads) {
  return test::Must(Kernel::Plan(body, {{dims}}, {.threads = threads})).tilings().at(0).mode;
}

TEST(Shapes, RowsOfEveryShortLength) {
  for (int64_t length = 1; length <= 67; ++length) {
    const DType dtype = kFloatTypes[length % 3];
    for (const int64_t rows : {2, 35}) {
      ExpectRightOn(RowBody(kSoftmax, 2, "[1]"), {{rows, length}});
      ExpectRightOn(RowBody(kLayerNorm, 2, "[1]", dtype), {{rows, length}});
    }
  }
}

TEST(Shapes, RowsOfMiddlingLength) {
  for (const DType dtype : kFloatTypes) {
    for (const int64_t length : {128, 197, 771, 4101})
      ExpectFormulasRight({3, length}, "[1]", {}, dtype);
  }
}

TEST(Shapes, RowsThatShareAVector) {
  for (const DType dtype : kFloatTypes) {
    const Graph body = Body(R"(
      x: $T[a,b]; scale: $T[b]; keep: bool[b]; bias: $T[]
      w = cast(where(keep, x, bias), to=f32) * cast(scale, to=f32)
      return cast(w - mean(w, axes=[1]), to=$T))",
                            dtype);
    for (const int64_t length : {2, 4, 8}) {
      ExpectFormulasRight({37, length}, "[1]", {}, dtype);
      ExpectRightOn(body, {{5001, length}, {length}, {length}, {}});
      ExpectRightOn(Body("x: $T; y: $T; return x - y", dtype), {{37, length}, {length}});
    }
  }
}

TEST(Shapes, ManyRows) {
  for (const Ints& dims : {Ints{9001, 4}, {3301, 11}, {1101, 33}}) {
    ExpectRightOn(RowBody(kSoftmax, 2, "[1]"), {dims});
    ExpectRightOn(RowBody(kLayerNorm, 2, "[1]", DType::kF16), {dims});
  }
}

TEST(Shapes, EnoughRowsForAPipeline) {
  for (const DType dtype : {DType::kF32, DType::kBF16}) {
    for (const Ints& dims : {Ints{403, 29}, {101, 130}, {23, 600}, {7, 2200}})
      ExpectFormulasRight(dims, "[1]", {}, dtype);
  }
  ExpectFormulasRight({3, 25, 200}, "[1]");
  // The mask breaks the rows into runs, which end in short tiles.
  ExpectRightOn(
      Body(
          "x: f32[a,b,c]; m: f32[a,1,c]; e = softmax(x + m, axes=[2]); return e, max(e, axes=[2])"),
      {{3, 101, 70}, {3, 1, 70}});
}

// Such tensors take stores that pass the cache by, if they are aligned well enough.
// Repeats one block of rows until the tensor is far larger than the cache.
void ExpectSameBeyondTheCache(const Graph& body, Ints dims) {
  constexpr size_t kBytes = 17 << 20;
  constexpr size_t kMargin = 192;
  const std::vector<Tensor> inputs = InputsOf(body, {dims});
  const size_t blocks = kBytes / inputs[0].bytes().size() + 1;
  const auto repeated = [&](std::string_view block) {
    std::string bytes;
    for (size_t i = 0; i < blocks; ++i) bytes += block;
    return bytes;
  };
  const std::string x = repeated(inputs[0].bytes());
  dims[0] *= static_cast<int64_t>(blocks);
  for (const std::string& simd : SimdTargets()) {
    if (simd != "avx512" && simd != "avx2") continue;
    const Kernel kernel = test::Must(Kernel::Plan(body, {{dims}}, {.threads = 2, .simd = simd}));
    std::vector<char> workspace(kernel.workspace_bytes());
    // In place, nothing passes the cache by.
    std::string y = x;
    kernel.Run({y.data()}, {y.data()}, workspace.data());
    const Tensor block = test::Must(
        Tensor::FromBytes(inputs[0].dtype(), inputs[0].dims(), y.substr(0, x.size() / blocks)));
    ASSERT_EQ(CheckAccuracy(body, inputs, {block}), absl::OkStatus());
    const std::string expected = repeated(block.bytes());
    ASSERT_TRUE(y == expected);
    for (const size_t offset : {0, 16, 4, 60}) {
      SCOPED_TRACE(absl::StrCat(ToText(body), " on ", simd, " at ", offset));
      y.assign(x.size() + kMargin, '?');
      const size_t start = -reinterpret_cast<uintptr_t>(y.data()) % 64 + 64 + offset;
      kernel.Run({x.data()}, {&y[start]}, workspace.data());
      ASSERT_TRUE(std::string_view(y).substr(start, x.size()) == expected);
      ASSERT_EQ(y.erase(start, x.size()), std::string(kMargin, '?'));
    }
  }
}

TEST(Shapes, TensorsBeyondTheCacheGiveTheSameRows) {
  for (const DType dtype : {DType::kF32, DType::kF16}) {
    ExpectSameBeyondTheCache(RowBody(kLayerNorm, 3, "[2]", dtype), {1, 96, 512});
    ExpectSameBeyondTheCache(RowBody(kSoftmax, 3, "[1]", dtype), {1, 96, 512});
    ExpectSameBeyondTheCache(RowBody("y = w * w", 3, "", dtype), {1, 97, 511});
  }
}

// Such rows start at every place in a cache line, and end at every other.
TEST(Shapes, OddRowsBeyondTheCache) {
  for (const int64_t length : {257, 271, 1500, 4099, 65536 + 4096 + 3}) {
    ExpectSameBeyondTheCache(RowBody(kLayerNorm, 2, "[1]"), {3, length});
  }
  ExpectSameBeyondTheCache(RowBody(kSoftmax, 2, "[1]"), {5, 1001});
  ExpectSameBeyondTheCache(RowBody(kLayerNorm, 4, "[1, 3]"), {2, 3, 2, 333});
}

TEST(Shapes, SeveralOutputsWithGapsBeyondTheCache) {
  constexpr int64_t kHeight = 9001;
  constexpr int64_t kWidth = 333;
  const Graph body = Body("x: f32[a, b]; s = x + x; m = max(s, axes=[1]); return s, s - m, m");
  std::vector<float> x(kHeight * kWidth);
  for (int64_t i = 0; i < std::ssize(x); ++i) x[i] = static_cast<float>(i);
  const Kernel kernel = test::Must(
      Kernel::Plan(body, {{{kHeight, kWidth}}},
                   {.threads = 2, .output_strides = {{kWidth + 1, 1}, {kWidth + 6, 1}, {1, 1}}}));
  std::vector<float> sums(kHeight * (kWidth + 1), 1);
  std::vector<float> shifted(kHeight * (kWidth + 6), 1);
  std::vector<float> most(kHeight);
  std::vector<float> expected_sums = sums;
  std::vector<float> expected_shifted = shifted;
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    expected_sums[i + i / kWidth] = 2 * x[i];
    expected_shifted[i + 6 * (i / kWidth)] = static_cast<float>(2 * (i % kWidth + 1 - kWidth));
  }
  std::vector<char> workspace(kernel.workspace_bytes());
  kernel.Run({x.data()}, {sums.data(), shifted.data(), most.data()}, workspace.data());
  EXPECT_TRUE(sums == expected_sums);
  EXPECT_TRUE(shifted == expected_shifted);
  EXPECT_EQ(most.back(), 2 * x.back());
}

TEST(Shapes, InnerAxes) {
  for (const Ints& dims :
       {Ints{2, 3, 2}, {50, 3, 2}, {3, 70, 3}, {2, 5, 7}, {3, 19, 49}, {2, 37, 130}}) {
    ExpectFormulasRight(dims, "[1]");
    ExpectFormulasRight(dims, "[1]", {}, DType::kBF16);
  }
  ExpectFormulasRight({1500, 23}, "[0]");
  ExpectFormulasRight({20, 512}, "[0]");
  ExpectRightOn(RowBody(kSoftmax, 2, "[0]"), {{1030, 300}});
  ExpectFormulasRight({17001, 2}, "[0]");
}

TEST(Shapes, AFewNeighboursOfEachType) {
  for (const DType dtype : kFloatTypes) {
    for (const int64_t neighbours : {2, 5, 7})
      ExpectRightOn(RowBody(kSoftmax, 3, "[1]", dtype), {{37, 13, neighbours}});
  }
}

TEST(Shapes, TranspositionsOfFewRows) {
  const Graph body = Body("x: f32[a, b, c]; y: f32[c]; return transpose(x + y, axes=[1, 2, 0])");
  for (int64_t rows = 1; rows <= 18; ++rows) {
    for (const int64_t cols : {2, 3, 5, 32}) ExpectRightOn(body, {{rows, 3, cols}, {cols}});
  }
}

TEST(Shapes, AxesThatAreNotNeighbours) {
  for (const Ints& dims : {Ints{3, 4, 2}, {5, 3, 17}, {70, 2, 9}, {3, 9, 300}})
    ExpectFormulasRight(dims, "[0,2]");
  ExpectFormulasRight({3, 2, 5, 21}, "[0,2]");
  ExpectFormulasRight({2, 3, 4, 3, 10}, "[0,2,4]");
}

TEST(Shapes, LongRowsAreStreamedOrSplit) {
  const Graph body = RowBody(kSoftmax, 2, "[1]");
  EXPECT_EQ(ModeOf(body, {2, 70001}, 1), Tiling::Mode::kStreamed);
  EXPECT_EQ(ModeOf(body, {2, 70001}, 7), Tiling::Mode::kSplit);
  ExpectRightOn(body, {{2, 70001}});
  ExpectFormulasRight({1, 66003}, "[1]");
}

TEST(Shapes, TheCallersTile) {
  for (const Tile tile : {Tile{4, 64}, {1, 7}, {100, 0}, {3, 1}}) {
    ExpectFormulasRight({7, 150}, "[1]", tile);
    ExpectFormulasRight({2, 40, 21}, "[1]", tile);
    ExpectFormulasRight({5, 3, 19}, "[0,2]", tile);
    ExpectRightOn(Body("x: f32[a,b]; y: f32[b]; return x * y"), {{9, 100}, {100}}, tile);
  }
  const Kernel kernel =
      test::Must(Kernel::Plan(RowBody(kSoftmax, 4, "[3]"), {{{5, 32, 1, 256}}}, {.tile = {4, 64}}));
  EXPECT_EQ(kernel.tilings()[0].tile.rows, 4);
  EXPECT_EQ(kernel.tilings()[0].tile.cols, 64);
}

TEST(Shapes, MasksAndScales) {
  for (const DType dtype : kFloatTypes) {
    const Graph body = Body(R"(
      x: $T[b,h,s,t]; bias: $T[b,1,1,t]; keep: bool[s,t]; scale: f32[]
      w = where(keep, cast(x, to=f32) * scale + cast(bias, to=f32), -1e4)
      return cast(softmax(w, axes=[-1]), to=$T))",
                            dtype);
    for (const int64_t t : {3, 4, 10, 16, 77})
      ExpectRightOn(body, {{2, 3, 9, t}, {2, 1, 1, t}, {9, t}, {}});
  }
}

TEST(Shapes, AddAndLayerNormWithAllOutputs) {
  for (const DType dtype : kFloatTypes) {
    const Graph body = Body(R"(
      x: $T[a,b]; r: $T[a,b]; g: $T[b]; c: $T[b]
      s = cast(x, to=f32) + cast(r, to=f32); m = mean(s, axes=[1]); k = 1 / sqrt(variance(s, axes=[1]) + 1e-5)
      return cast((s - m) * k * cast(g, to=f32) + cast(c, to=f32), to=$T), cast(s, to=$T), m, cast(k, to=$T))",
                            dtype);
    for (const auto& [a, b] : {std::pair{37, 5}, {21, 100}, {1, 67000}})
      ExpectRightOn(body, {{a, b}, {a, b}, {b}, {b}});
  }
}

TEST(Shapes, GroupNorm) {
  const Graph body = Body(R"(
    x: f32[n,g,c,s]; scale: f32[g,c,1]; bias: f16[g,c,1]
    y = (x - mean(x, axes=[2,3])) / sqrt(variance(x, axes=[2,3]) + 1e-5)
    return y * scale + cast(bias, to=f32))");
  for (const auto& [c, s] : {std::pair{2, 3}, {5, 4}, {4, 49}, {70, 16}, {3, 23000}}) {
    const int n = s < 100 ? 3 : 1;
    ExpectRightOn(body, {{n, 2, c, s}, {2, c, 1}, {2, c, 1}});
  }
}

TEST(Shapes, Broadcasts) {
  for (const DType dtype : kFloatTypes) {
    const Graph body = Body("a: $T; b: $T; return a * b + a, a - b", dtype);
    for (const std::vector<Ints>& dims :
         std::vector<std::vector<Ints>>{{{}, {}},
                                        {{1}, {37}},
                                        {{40003}, {}},
                                        {{50, 3}, {3}},
                                        {{50, 1}, {50, 5}},
                                        {{9, 1}, {1, 41}},
                                        {{3, 5, 4, 18}, {5, 1, 18}},
                                        {{2, 1, 3, 1, 2, 1, 3, 1}, {2, 1, 3, 1, 2, 1, 9}},
                                        {{2, 70001}, {70001}}}) {
      ExpectRightOn(body, dims);
    }
  }
}

// More live values, tensors and reductions than there are registers for.
TEST(Shapes, BodiesThatSpill) {
  constexpr int kTensors = 40;
  std::string text;
  std::string sum = "0";
  std::string results;
  for (int k = 0; k < kTensors; ++k) {
    const std::string_view type = NameOf(kFloatTypes[k % 3]);
    absl::StrAppend(
        &text, absl::StrReplaceAll(
                   "x#: $T[a,b]; w# = cast(x#, to=f32); c# = less(w#, 0.#); t# = tanh(w# + #)\n",
                   {{"#", absl::StrCat(k)}, {"$T", type}}));
    sum = absl::StrCat("where(c", k, ", t", k, ", ", sum, ") + t", k);
    if (k % 3 == 0)
      absl::StrAppend(&results, ", ", k % 2 == 0 ? "sum" : "max", "(t", k, " * y, axes=$A)");
  }
  absl::StrAppend(&text, "y = ", sum, "; return y - mean(y, axes=$A)", results);
  for (const std::string_view axes : {"[0]", "[1]"}) {
    const Graph body = Body(absl::StrReplaceAll(text, {{"$A", axes}}));
    for (const Ints& dims : {Ints{9, 21}, {18, 70}})
      ExpectRightOn(body, std::vector<Ints>(kTensors, dims));
  }
}

TEST(Shapes, EmptyTensors) {
  ExpectFormulasRight({0, 5}, "[1]");
  ExpectFormulasRight({3, 0}, "[1]");
  ExpectFormulasRight({20, 0}, "[1]");
  ExpectFormulasRight({0, 20}, "[0]");
  EXPECT_EQ(test::Must(Kernel::Plan(RowBody(kSoftmax, 2, "[1]"), {{{10, 0}}})).workspace_bytes(),
            0);
}

TEST(Shapes, BodiesOfSeveralStages) {
  ExpectRightOn(Body("x: f32[a,a]; return x - mean(x, axes=[1], keepdims=0)"), {{19, 19}});
  ExpectRightOn(Body("x: f16[a,b]; return sum(x, axes=[0]) * max(x, axes=[1])"), {{19, 33}});
  ExpectRightOn(Body("x: f32[a,b]; return transpose(x) * 2"), {{45, 70}});
  ExpectRightOn(Body("x: f32[a,3]; y = x * f32[3](1, 2, 3); return y, y, x"), {{19, 3}});
}

}  // namespace
}  // namespace fusewell::cpu
