// Prints the tables of docs/ascend.md, and checks what they are meant to show.
#include <cmath>

#include "absl/strings/str_format.h"
#include "gtest/gtest.h"
#include "ops/reference.h"
#include "proto/custom_ops.h"
#include "test/ascend/run.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

int64_t Total(const std::vector<int64_t>& bytes) {
  int64_t total = 0;
  for (const int64_t each : bytes) total += each;
  return total;
}

TEST(Figures, Traffic) {
  for (const char* name :
       {"softmax", "softmax_scale_add_mask", "softmax_fp16_casts", "log_softmax", "layer_norm",
        "layer_norm_residual", "layer_norm_channels_first", "rms_norm", "mean_var"}) {
    const Fused fused = FuseFile(absl::StrCat("fuse/", name, ".dynamo.onnx"));
    ASSERT_EQ(fused.report.fused.size(), 1);
    std::vector<ascend::CustomOp> ops;
    AddCustomOps(Must(FusedNodesOf(*fused.model)), ops);

    const Bindings batch = {{"batch", 64}};
    const Graph body = Parse(fused.report.fused[0].formula);
    const std::vector<Tensor> inputs = RandomInputs(body, 1, batch);
    std::vector<Ints> shapes;
    for (const Tensor& input : inputs) shapes.push_back(input.dims());
    const Outcome outcome = RunOnModel(ops.at(0), WithShapes(ops[0], shapes), inputs);

    const int64_t unfused = fused.report.fused[0].bytes_before.Evaluate(batch).value();
    const int64_t read = Total(outcome.counts.read);
    const int64_t written = Total(outcome.counts.written);
    absl::PrintF("| `%s` | %d | %d | %d | %.1f |\n", name, unfused, read, written,
                 static_cast<double>(unfused) / static_cast<double>(read + written));
    EXPECT_LT(2 * (read + written), unfused);
  }
}

TEST(Figures, ReadsOfALongRow) {
  const std::pair<const char*, int> passes[] = {
      {"Softmax", 3}, {"LayerNorm", 2}, {"RMSNorm", 2}, {"Welford", 1}};
  for (const auto& [name, reads] : passes) {
    const ascend::CustomOp& op = OpLabelled(name);
    const auto reads_of = [&](int64_t cols) {
      const ascend::Example example = WithShapes(op, {{1, cols}});
      return RunOnModel(op, example, RandomInputs(example.body, 1)).counts.read[0] / (4 * cols);
    };
    EXPECT_EQ(reads_of(50000), reads) << name;
    int64_t cols = 64;
    gert::Node node;
    for (;; cols += 64) {
      node = NodeOf(op, WithShapes(op, {{1, cols + 64}}));
      npu::Infer(op.host.type, node);
      const gert::TilingContext tiling = npu::Tile(op.host.type, node);
      if (reinterpret_cast<const device::TilingData*>(tiling.data)->streamed != 0) break;
    }
    EXPECT_EQ(reads_of(cols), 1) << name;
    absl::PrintF("| %s | %d | %d |\n", name, cols, reads);
  }
}

struct Errors {
  double mean = 0;
  double most = 0;
  int64_t count = 0;

  void Add(double actual, double exact) {
    const double error = std::abs(actual - exact) / (std::abs(exact) + 1e-7);
    mean += (error - mean) / static_cast<double>(++count);
    most = std::max(most, error);
  }
};

// Huawei's measure: the mean (MERE) and the maximum (MARE) of the relative error against float64.
TEST(Figures, HuaweisMeasure) {
  constexpr double kThresholds[] = {0x1p-13, 0x1p-10, 0x1p-7};
  for (const char* name : {"Softmax", "WelfordUpdate", "WelfordFinalize", "Welford", "LayerNorm",
                           "Acos", "AtanGrad", "LogAddExp"}) {
    const ascend::CustomOp& op = OpLabelled(name);
    absl::PrintF("| %s |", name);
    for (size_t signature = 0; signature < 3; ++signature) {
      const ascend::Example example = WithShapes(op, {{64, 200}}, {}, signature);
      std::vector<Tensor> inputs;
      for (const ValueId id : example.body.inputs()) {
        const Type& type = example.body[id].type;
        const bool is_count = op.ports[inputs.size()].name.starts_with("count");
        inputs.push_back(RandomTensor(type.dtype, *StaticDims(*type.shape), inputs.size(), 0, 0.2));
        for (int64_t i = 0; is_count && i < inputs.back().size(); ++i) inputs.back().Set(i, 3);
      }
      const Outcome outcome = RunAndCheck(op, example, inputs);

      // The f32 signature has no narrowing cast, so it gives the unrounded results.
      const Graph wide = WithShapes(op, {{64, 200}}).body;
      for (size_t i = 0; i < inputs.size(); ++i) {
        inputs[i] = Tensor::Of(op.ports[i].types[0], inputs[i].dims(), ValuesOf(inputs[i]));
      }
      const std::vector<Tensor> exact = Must(RunReference(wide, inputs, Precision::kFloat64));
      Errors errors;
      for (size_t k = 0; k < exact.size(); ++k) {
        for (int64_t i = 0; i < exact[k].size(); ++i) {
          errors.Add(outcome.outputs.at(k).Get(i), exact[k].Get(i));
        }
      }
      absl::PrintF(" %.1e / %.1e%s |", errors.mean, errors.most,
                   errors.most < 10 * kThresholds[signature] ? "" : " *");
      EXPECT_LT(errors.mean, kThresholds[signature]) << name;
    }
    absl::PrintF("\n");
  }
}

}  // namespace
}  // namespace fusewell::test
