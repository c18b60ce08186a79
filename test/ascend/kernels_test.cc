// Every op of the corpus, on every kind of shape and on hard values.
#include <algorithm>
#include <cmath>

#include "fusion_rules/verify_inputs.h"
#include "gtest/gtest.h"
#include "ops/lower.h"
#include "ops/tmp_buffers.h"
#include "test/ascend/run.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

using ascend::CustomOp;
using ascend::Example;

// Calls check(op, example) for each variant of each op.
template <typename Check>
void ForEachExample(int64_t rows, int64_t cols, Check check) {
  for (const Entry& entry : Corpus()) {
    SCOPED_TRACE(entry.label);
    for (size_t variant = 0; variant < VariantsOf(entry.op); ++variant) {
      const std::optional<Example> example = ExampleOf(entry.op, variant, rows, cols);
      EXPECT_TRUE(example.has_value());
      if (example) check(entry.op, *example);
    }
  }
}

struct Tally {
  int streamed = 0;
  int split = 0;
  int many_cores = 0;
  int double_buffered = 0;
};

Tally RunAll(int64_t rows, int64_t cols, fe::PlatFormInfos platform = {}) {
  Tally tally;
  ForEachExample(rows, cols, [&](const CustomOp& op, const Example& example) {
    const Outcome outcome = RunAndCheck(op, example, RandomInputs(example.body, 1), platform);
    tally.streamed += outcome.tiling.streamed;
    tally.split += outcome.tiling.segments > 1 ? 1 : 0;
    tally.many_cores += outcome.cores > 1 ? 1 : 0;
    tally.double_buffered += outcome.counts.queue_buffers == 2 ? 1 : 0;
  });
  return tally;
}

TEST(Kernels, CoverTheLibrary) {
  for (const char* name : {"Softmax", "LogSoftmax", "LogSumExp", "Welford", "WelfordUpdate",
                           "WelfordFinalize", "LayerNorm", "AddLayerNorm", "RMSNorm", "GroupNorm",
                           "L2Norm", "Acos", "AtanGrad", "LogAddExp"}) {
    EXPECT_EQ(OpLabelled(name).host.type, absl::StrCat("Fusewell", name));
  }
  // Were the pass to fuse nothing, the other tests would pass.
  EXPECT_GT(
      std::ranges::count_if(Corpus(), [](const Entry& e) { return e.label.ends_with(".bf16"); }),
      15);
}

TEST(Kernels, TakeNoRows) { RunAll(0, 5); }
TEST(Kernels, TakeEmptyRows) { RunAll(3, 0); }

TEST(Kernels, TakeTinyShapes) {
  RunAll(1, 1);
  RunAll(1, 7);
  RunAll(5, 1);
  RunAll(2, 3);
}

TEST(Kernels, TakeUnalignedShapes) {
  RunAll(3, 65);
  RunAll(67, 9);
}

TEST(Kernels, ReduceRowsOfEveryLength) {
  const CustomOp& op = OpLabelled("extremes");
  for (int64_t cols = 1; cols < 9000; cols += cols < 330 ? 1 : 331) {
    const Example example = ExampleOf(op, 0, cols % 3 + 1, cols).value();
    RunAndCheck(op, example, RandomInputs(example.body, cols), {1});
  }
}

TEST(Kernels, ShareRowsAmongCores) {
  const Tally tally = RunAll(41, 71);
  EXPECT_GT(tally.many_cores, 100);
  EXPECT_GT(tally.double_buffered, 100);
}

TEST(Kernels, TakeManyTilesOnOneCore) { RunAll(53, 37, {1, kSmallSoc.ub_bytes}); }

TEST(Kernels, StreamRowsThatAreLongerThanTheUb) {
  EXPECT_GT(RunAll(2, 3001, {1, kSmallSoc.ub_bytes}).streamed, 80);
}

TEST(Kernels, ShareALongRowAmongCores) { EXPECT_GT(RunAll(1, 25013).split, 60); }

TEST(Kernels, KeepTheBoundOnHardValues) {
  ForEachExample(3, 21, [](const CustomOp& op, const Example& example) {
    for (const Scenario& scenario : Scenarios()) {
      SCOPED_TRACE(scenario.name);
      if (Applies(scenario, example.body))
        RunAndCheck(op, example, MakeInputs(example.body, scenario));
    }
  });
}

TEST(Kernels, KeepTheBoundOnHardValuesInChunks) {
  for (const char* label : {"Softmax", "LogSumExp", "Welford", "LayerNorm", "extremes"}) {
    const CustomOp& op = OpLabelled(label);
    for (const int64_t rows : {1, 3}) {  // Shared among the three cores, and one on each.
      const Example example = ExampleOf(op, 0, rows, 4099).value();
      for (const Scenario& scenario : Scenarios()) {
        SCOPED_TRACE(absl::StrCat(label, " on ", scenario.name));
        const Outcome outcome =
            RunAndCheck(op, example, MakeInputs(example.body, scenario), kSmallSoc);
        EXPECT_EQ(outcome.tiling.streamed, 1);
        EXPECT_EQ(outcome.tiling.segments > 1, rows == 1);
      }
    }
  }
}

TEST(Kernels, ComputeFunctionsOverTheWholeRange) {
  std::vector<double> values = {0, -0.0, kInf, -kInf, kNan};
  for (int step = -2400; step <= 2400; ++step) {
    const double spread = std::exp2(step / 20.0);
    for (const double x : {spread, step / 500.0, 1 - spread}) values.insert(values.end(), {x, -x});
  }
  const Ints dims = {std::ssize(values)};
  const CustomOp& op = OpLabelled("functions");
  RunAndCheck(op, WithShapes(op, {dims}), {Tensor::Of(DType::kF32, dims, values)});
}

TEST(Kernels, FollowTheSpecialCasesOfPow) {
  const double values[] = {0, -0.0, 1,   -1,   0.5,   -0.5, 2,     -2,
                           3, -3,   2.5, 1e10, -1e10, kInf, -kInf, kNan};
  std::vector<double> x;
  std::vector<double> y;
  for (const double base : values) {
    x.insert(x.end(), std::size(values), base);
    y.insert(y.end(), std::begin(values), std::end(values));
  }
  const Ints dims = {std::ssize(x)};
  const CustomOp& op = OpLabelled("pow");
  RunAndCheck(op, WithShapes(op, {dims, dims}),
              {Tensor::Of(DType::kF32, dims, x), Tensor::Of(DType::kF32, dims, y)});
}

TEST(Kernels, AllocateExactlyTheirTmpBuffers) {
  for (const auto& [label, op] : Corpus()) {
    if (op.library != nullptr || op.regions.size() != 1) continue;
    const Example example = ExampleOf(op, 0, 5, 33).value();
    const Outcome outcome = RunOnModel(op, example, RandomInputs(example.body, 1));
    const Stage stage = Must(Lower(op.regions[0].body)).at(0);
    EXPECT_EQ(outcome.counts.tmp_bytes,
              Must(EvaluateTmpBuffers(EncodeTmpBuffers(stage), Family::kAscend910B,
                                      outcome.tiling.tile_rows, outcome.tiling.tile_cols)))
        << label;
  }
}

TEST(Kernels, ReadARowThatFitsOnceAndWriteItOnce) {
  ForEachExample(7, 100, [](const CustomOp& op, const Example& example) {
    const std::vector<Tensor> inputs = RandomInputs(example.body, 1);
    const Outcome outcome = RunOnModel(op, example, inputs);
    if (outcome.tiling.outer_reduced != 0) return;  // A row that is scattered comes in pieces.
    // Only what is broadcast is read again, for each tile. The model checks the single write.
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].dims() != inputs[0].dims()) continue;
      EXPECT_EQ(outcome.counts.read[i], std::ssize(inputs[i].bytes())) << "input " << i;
    }
  });
}

}  // namespace
}  // namespace fusewell::test
