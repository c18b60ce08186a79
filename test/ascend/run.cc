#include "test/ascend/run.h"

#include <cstring>

#include "gtest/gtest.h"
#include "ops/accuracy.h"
#include "ops/cann_types.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

gert::AttrValue ValueOf(const Attribute& attribute) {
  if (const auto* flag = std::get_if<bool>(&attribute)) return *flag;
  if (const auto* integer = std::get_if<int64_t>(&attribute)) return *integer;
  if (const auto* list = std::get_if<Ints>(&attribute)) return gert::IntList{*list};
  return static_cast<float>(std::get<double>(attribute));
}

}  // namespace

gert::Node NodeOf(const ascend::CustomOp& op, const ascend::Example& example) {
  gert::Node node;
  for (const ValueId input : example.body.inputs()) {
    const Type& type = example.body[input].type;
    node.inputs.push_back(
        {static_cast<ge::DataType>(CannNumberOf(type.dtype)), {StaticDims(*type.shape).value()}});
  }
  for (const ops::OpAttrDef& def : npu::Registered(op.host.type).def.attrs) {
    const auto given = example.attributes.find(def.name);
    node.attrs.values.push_back(given == example.attributes.end() ? def.fallback
                                                                  : ValueOf(given->second));
  }
  return node;
}

Outcome RunOnModel(const ascend::CustomOp& op, const ascend::Example& example,
                   std::vector<Tensor> inputs, fe::PlatFormInfos platform) {
  gert::Node node = NodeOf(op, example);
  npu::Infer(op.host.type, node);
  Outcome outcome;
  for (const gert::StorageShape& output : node.outputs) {
    outcome.outputs.emplace_back(DTypeOfCannNumber(output.type), output.shape.dims);
  }
  std::vector<void*> tensors;
  for (std::vector<Tensor>* side : {&inputs, &outcome.outputs}) {
    for (Tensor& tensor : *side) tensors.push_back(tensor.data());
  }
  gert::TilingContext tiling = npu::Tile(op.host.type, node, platform);
  std::memcpy(&outcome.tiling, tiling.data, sizeof outcome.tiling);
  outcome.cores = static_cast<int>(tiling.cores);
  outcome.counts = npu::Execute(op.host.type, tiling, tensors);
  return outcome;
}

Outcome RunAndCheck(const ascend::CustomOp& op, const ascend::Example& example,
                    const std::vector<Tensor>& inputs, fe::PlatFormInfos platform) {
  try {
    Outcome outcome = RunOnModel(op, example, inputs, platform);
    const absl::Status status = CheckAccuracy(example.body, inputs, outcome.outputs);
    EXPECT_TRUE(status.ok()) << status.message() << "\n" << ToText(example.body);
    return outcome;
  } catch (const npu::Fault& fault) {
    ADD_FAILURE() << fault.what() << "\n" << ToText(example.body);
    return {};
  }
}

ascend::Example WithShapes(const ascend::CustomOp& op, const std::vector<Ints>& shapes,
                           const Attributes& attributes, size_t signature) {
  if (op.library == nullptr) {
    std::vector<std::optional<Shape>> given;
    given.reserve(shapes.size());
    for (const Ints& dims : shapes) given.emplace_back(ShapeOf(dims));
    return {Must(op.regions[0].body.WithShapes(given))};
  }
  std::vector<std::optional<Type>> types =
      TypicalInputs(*op.library, {op.ports[0].types[signature], ShapeOf(shapes[0])});
  for (size_t i = 1; i < shapes.size(); ++i) types[i]->shape = ShapeOf(shapes[i]);
  return {Must(BodyOf(*op.library, types, attributes, std::vector(op.host.outputs, true))).graph,
          attributes};
}

}  // namespace fusewell::test
