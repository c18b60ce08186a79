// What GE's ops mean, against values worked out from their prototypes' definitions.

#include <gmock/gmock.h>

#include <cmath>

#include "fusion_rules/execution.h"
#include "test/ge/sketch.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

using testing::HasSubstr;
using Values = std::vector<double>;

Tensor F(const Ints& dims, const Values& values) { return Tensor::Of(DType::kF32, dims, values); }
Tensor I(const Ints& values) { return Tensor::OfInts(values); }

// Floats and bools are inputs, and integers are constants.
absl::StatusOr<std::vector<Tensor>> RunOp(const std::string& type,
                                          const std::vector<Tensor>& operands,
                                          const Attributes& attributes, int outputs) {
  Sketch g;
  std::vector<std::string> names;
  std::vector<Tensor> inputs;
  for (const Tensor& operand : operands) {
    names.push_back("in" + std::to_string(names.size()));
    if (IsInteger(operand.dtype())) {
      g.Const(names.back(), operand);
    } else {
      g.Data(names.back(), operand.dims(), operand.dtype());
      inputs.push_back(operand);
    }
  }
  g.Op("op", type, names, attributes, outputs);
  const Scratch folder;
  const auto model = Must(OpenModel(folder.Write("op.air", g.model.SerializeAsString())));
  return RunInFloat64(Must(model->LoadMainGraph()), model->dialect(), inputs);
}

void Check(const std::string& type, const std::vector<Tensor>& operands,
           const Attributes& attributes, const std::vector<Values>& expected) {
  SCOPED_TRACE(type);
  const std::vector<Tensor> results =
      Must(RunOp(type, operands, attributes, static_cast<int>(expected.size())));
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_THAT(ValuesOf(results[i]), testing::Pointwise(testing::DoubleNear(1e-5), expected[i]));
  }
}

std::string RefusalOf(const std::string& type, const std::vector<Tensor>& operands,
                      const Attributes& attributes, int outputs = 1) {
  return RunOp(type, operands, attributes, outputs).status().ToString();
}

TEST(GeOps, ExpLogAndPowerApplyTheirAttributes) {
  const Tensor x = F({2}, {1, 3});
  Check("Exp", {x}, {}, {{std::exp(1), std::exp(3)}});
  Check("Exp", {x}, {{"base", 2.0}}, {{2, 8}});
  Check("Exp", {x}, {{"base", 2.0}, {"scale", 2.0}, {"shift", -1.0}}, {{2, 32}});
  Check("Log", {x}, {{"base", 2.0}, {"scale", 3.0}, {"shift", -1.0}}, {{1, 3}});
  Check("Power", {x}, {{"power", 2.0}, {"scale", 2.0}, {"shift", 1.0}}, {{9, 49}});
}

TEST(GeOps, Elementwise) {
  const Tensor a = F({2}, {1, 4});
  const Tensor b = F({2}, {0, 2});
  const Tensor mask = Tensor::Of(DType::kBool, {2}, {1, 0});
  Check("DivNoNan", {a, b}, {}, {{0, 2}});
  Check("SquaredDifference", {a, b}, {}, {{1, 4}});
  Check("Rsqrt", {a}, {}, {{1, 0.5}});
  Check("Muls", {a}, {{"value", 0.5}}, {{0.5, 2}});
  Check("Axpy", {a, b}, {{"alpha", 3.0}}, {{1, 10}});
  Check("AddN", {a, b, b}, {}, {{1, 8}});
  Check("AtanGrad", {b, a}, {}, {{1, 0.8}});
  Check("SelectV2", {mask, a, b}, {}, {{1, 2}});
  Check("MaskedFill", {a, mask, F({}, {-9})}, {}, {{-9, 4}});
  Check("Greater", {a, F({}, {1})}, {}, {{0, 1}});
  Check("BiasAdd", {F({1, 2, 1, 2}, {0}), a}, {{"data_format", "NCHW"}}, {{1, 1, 4, 4}});
  Check("Cast", {F({1}, {2.75})}, {{"dst_type", int64_t{3}}}, {{2}});
}

TEST(GeOps, NoAxesMeanNoneOrAllByThePrototypesDefault) {
  const Tensor x = F({2, 2}, {1, 2, 3, 4});
  Check("ReduceSum", {x, I({})}, {}, {{1, 2, 3, 4}});
  Check("ReduceSum", {x, I({})}, {{"noop_with_empty_axes", false}}, {{10}});
  Check("SquareSumV1", {x}, {{"axis", Ints{}}}, {{30}});
  Check("ReduceMeanD", {x}, {{"axes", Ints{0}}}, {{2, 3}});
}

TEST(GeOps, WholeOps) {
  const Tensor x = F({1, 2}, {1, 5});
  const Tensor g = F({2}, {2, 3});
  const Tensor b = F({2}, {10, 20});
  Check("ReduceVar", {x}, {}, {{8}, {3}});
  Check("ReduceStdV2", {x}, {{"correction", int64_t{0}}}, {{2}, {3}});
  Check("LayerNorm", {x, g, b}, {{"begin_norm_axis", int64_t{1}}}, {{8, 23}, {3}, {4}});
  Check("LayerNormV3", {x, g, b}, {{"epsilon", 12.0}}, {{9, 21.5}, {3}, {0.25}});
  Check("LayerNormV4", {x, I({2}), g}, {{"epsilon", 0.0}}, {{-2, 3}, {3}, {0.5}});
  Check("RmsNorm", {x, g}, {{"epsilon", 3.0}}, {{0.5, 3.75}, {0.25}});
  Check("GemmaRmsNorm", {x, g}, {{"epsilon", 3.0}}, {{0.75, 5}, {0.25}});
  Check("AddRmsNorm", {x, x, g}, {{"epsilon", 12.0}}, {{0.5, 3.75}, {0.125}, {2, 10}});
  Check("AddLayerNorm", {x, x, g, b}, {{"epsilon", 0.0}}, {{8, 23}, {6}, {0.25}, {2, 10}});
  Check("GroupNorm", {x, g, b}, {{"num_groups", int64_t{1}}, {"eps", 0.0}}, {{8, 23}, {3}, {4}});
  Check("SoftmaxV2", {F({2, 1}, {0, std::log(3)})}, {{"axes", Ints{0}}}, {{0.25, 0.75}});
}

TEST(GeOps, Views) {
  const Tensor x = F({2, 1}, {1, 2});
  Check("BroadcastTo", {x, I({-1, 2})}, {}, {{1, 1, 2, 2}});
  Check("Transpose", {F({2, 2}, {1, 2, 3, 4}), I({1, 0})}, {}, {{1, 3, 2, 4}});
  EXPECT_EQ(Must(RunOp("Reshape", {x, I({0, 1, -1})}, {}, 1))[0].dims(), (Ints{2, 1, 1}));
  EXPECT_EQ(Must(RunOp("ExpandDims", {x, I({-1})}, {}, 1))[0].dims(), (Ints{2, 1, 1}));
}

TEST(GeOps, WhatIsNotCertainHasNoFormula) {
  const Tensor x = F({2}, {1, 2});
  EXPECT_THAT(RefusalOf("Muls", {x}, {}), HasSubstr("no attribute value"));
  EXPECT_THAT(RefusalOf("Exp", {x}, {{"scale", int64_t{2}}}), HasSubstr("wrong type"));
  EXPECT_THAT(RefusalOf("Exp", {x}, {{"base", -2.0}}), HasSubstr("not positive"));
  EXPECT_THAT(RefusalOf("Add", {x}, {}), HasSubstr("not connected"));
  EXPECT_THAT(RefusalOf("Neg", {x}, {}, 2), HasSubstr("2 outputs"));
  EXPECT_THAT(RefusalOf("Gelu", {x}, {}), HasSubstr("no formula"));
}

}  // namespace
}  // namespace fusewell::test
