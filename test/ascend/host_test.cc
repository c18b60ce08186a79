// The generated host code: attributes, shapes that are only known at run time, and bad calls.
#include "gmock/gmock.h"
#include "test/ascend/run.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

using device::Layout;
using testing::ElementsAre;
using testing::HasSubstr;

Outcome Check(std::string_view label, const std::vector<Ints>& shapes,
              const Attributes& attributes = {}, fe::PlatFormInfos platform = {}) {
  SCOPED_TRACE(label);
  const ascend::CustomOp& op = OpLabelled(label);
  Outcome outcome;
  for (size_t signature = op.ports[0].types.size(); signature-- > 0;) {
    const ascend::Example example = WithShapes(op, shapes, attributes, signature);
    outcome = RunAndCheck(op, example, RandomInputs(example.body, 2), platform);
  }
  return outcome;
}

Layout LayoutOf(const Outcome& outcome) { return static_cast<Layout>(outcome.tiling.layout); }
Attributes Axis(int64_t axis) { return {{"axis", axis}}; }

// An f32 node of the op, with the default attributes after those given.
gert::Node NodeWith(std::string_view label, const std::vector<Ints>& shapes,
                    std::vector<gert::AttrValue> attributes = {}) {
  gert::Node node;
  for (const Ints& dims : shapes) node.inputs.push_back({ge::DT_FLOAT, {dims}});
  const auto& defs = npu::Registered(OpLabelled(label).host.type).def.attrs;
  while (attributes.size() < defs.size()) attributes.push_back(defs[attributes.size()].fallback);
  node.attrs.values = std::move(attributes);
  return node;
}

Ints Inferred(std::string_view label, const std::vector<Ints>& shapes) {
  gert::Node node = NodeWith(label, shapes);
  npu::Infer(OpLabelled(label).host.type, node);
  return node.outputs[0].shape.dims;
}

// What the host code prints when it fails.
std::string ErrorOf(std::string_view label, gert::Node node) {
  const std::string& type = OpLabelled(label).host.type;
  testing::internal::CaptureStderr();
  EXPECT_THROW(
      {
        if (node.outputs.empty()) npu::Infer(type, node);
        npu::Tile(type, node);
      },
      npu::Fault);
  return testing::internal::GetCapturedStderr();
}

TEST(Host, ReducesAnyAxis) {
  EXPECT_EQ(LayoutOf(Check("Softmax", {{3, 5, 7, 9}}, Axis(3))), Layout::kAlong);
  for (const int64_t axis : {0, 1, -2}) {
    EXPECT_EQ(LayoutOf(Check("Softmax", {{3, 5, 7, 9}}, Axis(axis))), Layout::kAcross);
  }
  Check("Softmax", {{}});
  Check("LogSoftmax", {{2, 900, 70}}, Axis(1), kSmallSoc);
  Check("L2Norm", {{5000, 3}}, Axis(0));
  Check("LayerNorm", {{4, 5, 6}, {5, 6}, {6}}, {{"axis", int64_t{1}}, {"epsilon", 0.5}});
  Check("GroupNorm", {{3, 12, 5, 7}}, {{"groups", int64_t{4}}});
}

TEST(Host, ReducesAnySetOfAxes) {
  for (int set = 0; set < 32; ++set) {
    Ints axes;
    for (int axis = 0; axis < 5; ++axis) {
      if ((set >> axis & 1) != 0) axes.push_back(axis);
    }
    const Attributes attributes = {{"axes", axes}, {"keepdims", set % 3 == 0}, {"correction", 1.0}};
    Check("Welford", {{2, 3, 5, 4, 11}}, attributes, kSmallSoc);
  }
}

TEST(Host, SharesLongColumnsAmongCores) {
  EXPECT_GT(Check("Welford", {{9001, 70}}, {{"axes", Ints{0}}}).tiling.segments, 1);
  EXPECT_GT(Check("Softmax", {{2, 20001, 8}}, Axis(1)).tiling.segments, 1);
  EXPECT_GT(Check("batch norm", {{700, 2, 45}, {2, 1}}).tiling.segments, 1);
}

TEST(Host, Broadcasts) {
  Check("LogAddExp", {{4, 1, 70}, {3, 1}}, {{"base", 2.0}, {"scale", 0.5}, {"shift", -1.0}});
  Check("LogAddExp", {{}, {5000, 3}});
  Check("LogAddExp", {{5000, 1}, {3}});
  Check("WelfordUpdate", {{6, 33}, {6, 33}, {6, 33}, {33}});
  // Dimensions that the model left open turn out to be 1.
  Check("logic", {{9, 33}, {1}, {1, 1}});
  Check("row inputs", {{9, 33}, {1, 1}, {}});
  Check("many symbols", {{9, 1}, {1, 1}, {9, 33}, {9, 1}, {1, 33}, {9, 1}});
}

TEST(Host, PicksTheFormThatFits) {
  ASSERT_EQ(OpLabelled("forms").host.forms.size(), 3);
  ASSERT_EQ(OpLabelled("forms").host.kernels.size(), 2);
  Check("forms", {{9, 33}, {33}});
  Check("forms", {{9, 33}, {9, 1}});
  Check("forms", {{2, 3, 9, 33}, {2, 1, 1, 33}});
  Check("forms", {{2, 3, 9, 33}, {1, 3, 9, 1}});
  Check("forms", {{2, 3, 0, 33}, {2, 1, 1, 33}});
}

TEST(Host, InfersShapesThatAreNotYetKnown) {
  EXPECT_THAT(Inferred("Welford", {{-1, 5, -1}}), ElementsAre(-1, 5, 1));
  EXPECT_THAT(Inferred("LogAddExp", {{-1, 1, -1}, {4, 7}}), ElementsAre(-1, 4, 7));
  EXPECT_THAT(Inferred("Softmax", {{-2}}), ElementsAre(-2));
  EXPECT_THAT(Inferred("everything", {{-1, 9}}), ElementsAre(-1, 9));
}

TEST(Host, KeepsTheCoreSplitOfCannsAcos) {
  const Outcome outcome = Check("Acos", {{16384}});
  EXPECT_EQ(outcome.tiling.former_cores, 24);
  EXPECT_EQ(outcome.tiling.former_units, 410);
  EXPECT_EQ(outcome.tiling.tail_units, 409);
}

TEST(Host, NamesWhatIsWrongWithACall) {
  EXPECT_THAT(ErrorOf("Softmax", NodeWith("Softmax", {{2, 3}}, {int64_t{2}})),
              HasSubstr("FusewellSoftmax: axis 2 is outside rank 2"));
  EXPECT_THAT(ErrorOf("LogAddExp", NodeWith("LogAddExp", {{2}, {3}})), HasSubstr("do not fit"));
  EXPECT_THAT(ErrorOf("LogAddExp", NodeWith("LogAddExp", {{2}, {2}}, {0.0f})), HasSubstr("base"));
  EXPECT_THAT(ErrorOf("RMSNorm", NodeWith("RMSNorm", {{2, 1}, {3}})), HasSubstr("do not fit"));
  EXPECT_THAT(ErrorOf("GroupNorm", NodeWith("GroupNorm", {{2, 6}, {6}, {6}}, {int64_t{4}})),
              HasSubstr("6 channels"));
  EXPECT_THAT(ErrorOf("Acos", NodeWith("Acos", {{1LL << 40, 1LL << 40}})), HasSubstr("overflows"));
  EXPECT_THAT(ErrorOf("Acos", NodeWith("Acos", {{-1}})), HasSubstr("not known"));
  EXPECT_THAT(ErrorOf("everything", NodeWith("everything", {{2, 3, 4}})), HasSubstr("do not fit"));

  EXPECT_THAT(ErrorOf("flattened", NodeWith("flattened", {{1, 24}, {2, 3}, {2, 3, 24}})),
              HasSubstr("do not fit"));

  gert::Node node = NodeWith("Acos", {{8}});
  node.outputs = {{ge::DT_FLOAT, {{7}}}};
  EXPECT_THAT(ErrorOf("Acos", node), HasSubstr("output 0 must have 8 elements"));
}

// The kernel would give exp(m) the shape of x + m.
TEST(Host, RefusesABroadcastThatWouldChangeAResult) {
  EXPECT_THAT(ErrorOf("side result", NodeWith("side result", {{4, 8}, {1, 8}})),
              HasSubstr("do not fit"));
}

}  // namespace
}  // namespace fusewell::test
