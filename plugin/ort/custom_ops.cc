#include "plugin/ort/custom_ops.h"

#include <algorithm>
#include <array>
#include <deque>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "dialects/onnx/dialect.h"
#include "graph/builder.h"
#include "graph/host_graph.h"
#include "ops/fused_node.h"
#include "plugin/ort/node_runner.h"
#include "plugin/ort/types.h"

namespace fusewell::ort {
namespace {

// The same body, taking and giving f32 where it had f16. Values are still rounded to f16.
Graph Widened(const Graph& body) {
  Graph wide;
  Builder builder(wide);
  const auto widen = [](DType dtype) { return dtype == DType::kF16 ? DType::kF32 : dtype; };
  std::vector<ValueId> inputs;
  for (const ValueId input : body.inputs()) {
    const DType dtype = body[input].type.dtype;
    inputs.push_back(Cast(builder.Input({widen(dtype)}), dtype).id());
  }
  for (const ValueId output : ValueOrThrow(wide.Inline(body, inputs))) {
    const Val value(&builder, output);
    wide.AddOutput(Cast(value, widen(value.dtype())).id());
  }
  return wide;
}

// Where all neighbours of an f16 node compute in f32, ONNX Runtime saves the casts between them by
// changing the node's own tensors to f32.
std::shared_ptr<Program> ProgramFor(const std::string& attribute, const std::vector<Type>& inputs) {
  auto program = ValueOrThrow(Program::Share(attribute));
  const Graph& body = program->body();
  for (size_t i = 0; i < std::min(inputs.size(), body.inputs().size()); ++i) {
    if (body[body.inputs()[i]].type.dtype == DType::kF16 && inputs[i].dtype == DType::kF32) {
      return ValueOrThrow(Program::Share(EncodeProgram(Widened(body))));
    }
  }
  return program;
}

// A kernel trusts its pointers, so a node must have exactly the types that its program declares.
std::vector<int> CheckedPositions(std::string_view kind, const Graph& body,
                                  const std::vector<ValueId>& values,
                                  const std::vector<Type>& given) {
  if (given.size() != values.size()) {
    Throw("it has ", given.size(), " ", kind, "s, but its program has ", values.size());
  }
  for (size_t i = 0; i < given.size(); ++i) {
    const DType declared = body[values[i]].type.dtype;
    if (given[i].dtype != declared) {
      Throw(kind, " ", i, " is ", NameOf(given[i].dtype), ", but its program says ",
            NameOf(declared));
    }
  }
  std::vector<int> positions(given.size());
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

NodeRunner MakeRunner(const Ort::ConstKernelInfo& info) {
  try {
    std::vector<Type> input_types(info.GetInputCount());
    std::vector<Type> output_types(info.GetOutputCount());
    for (size_t i = 0; i < input_types.size(); ++i) {
      input_types[i] = TypeOf(info.GetInputTypeInfo(i).GetConst());
    }
    for (size_t i = 0; i < output_types.size(); ++i) {
      output_types[i] = TypeOf(info.GetOutputTypeInfo(i).GetConst());
    }
    auto program = ProgramFor(
        info.GetAttribute<std::string>(std::string(kProgramAttribute).c_str()), input_types);
    const Graph& body = program->body();
    auto inputs = CheckedPositions("input", body, body.inputs(), input_types);
    auto outputs = CheckedPositions("output", body, body.outputs(), output_types);
    return {std::move(program), std::move(inputs), std::move(outputs)};
  } catch (const std::exception& error) {
    Throw("cannot run the ", info.GetOperatorType(), " node '", info.GetNodeName(),
          "': ", error.what());
  }
}

void SetOutputType(OrtShapeInferContext* context, size_t index, const Type& type) {
  Ints dims;
  std::vector<std::string> names;
  for (const Expr& dim : *type.shape) {
    dims.push_back(dim.constant().value_or(-1));
    names.push_back(dim.constant() ? "" : dim.symbol().value_or(dim.ToString()));
  }
  const Ort::TensorTypeAndShapeInfo info(
      static_cast<ONNXTensorElementDataType>(ToOnnxType(type.dtype)), dims, &names);
  Ort::ThrowOnError(Ort::GetApi().ShapeInferContext_SetOutputTypeShape(context, index, info));
}

void InferShapes(OrtShapeInferContext* context) {
  const OrtApi& api = Ort::GetApi();
  const OrtOpAttr* attribute = nullptr;
  Ort::ThrowOnError(api.ShapeInferContext_GetAttribute(
      context, std::string(kProgramAttribute).c_str(), &attribute));
  std::string text;
  Ort::ThrowOnError(Ort::ConstOpAttr(attribute).GetValue(text));

  size_t count = 0;
  Ort::ThrowOnError(api.ShapeInferContext_GetInputCount(context, &count));
  std::vector<Type> types;
  std::vector<std::optional<Shape>> shapes;
  for (size_t i = 0; i < count; ++i) {
    OrtTensorTypeAndShapeInfo* info = nullptr;
    Ort::ThrowOnError(api.ShapeInferContext_GetInputTypeShape(context, i, &info));
    const Type& type = types.emplace_back(TypeOf(Ort::ConstTensorTypeAndShapeInfo(info)));
    // Here a tensor of unknown rank looks like a scalar.
    if (!type.shape || type.shape->empty()) return;
    shapes.push_back(type.shape);
  }
  const auto program = ProgramFor(text, types);
  if (count != program->body().inputs().size()) return;

  const Graph body = ValueOrThrow(program->body().WithShapes(shapes));
  for (size_t i = 0; i < body.outputs().size(); ++i) {
    const Type& type = body[body.outputs()[i]].type;
    if (type.shape) SetOutputType(context, i, type);
  }
}

// Any of the first four inputs may lend its memory to either of the first two outputs. ONNX Runtime
// does so where the shapes are equal and nothing else reads the input.
size_t MayRunInPlace(int** inputs, int** outputs) {
  static std::array from = {0, 1, 2, 3, 0, 1, 2, 3};
  static std::array to = {0, 0, 0, 0, 1, 1, 1, 1};
  *inputs = from.data();
  *outputs = to.data();
  return from.size();
}

// Any number of tensors in and out, of any types. The op types differ only in name.
struct FusedOp : OrtCustomOp {
  explicit FusedOp(std::string op_type) : OrtCustomOp{}, name(std::move(op_type)) {
    using Self = const OrtCustomOp*;
    version = kApiVersion;
    GetName = [](Self op) { return static_cast<const FusedOp*>(op)->name.c_str(); };
    GetExecutionProviderType = [](Self) { return "CPUExecutionProvider"; };
    GetStartVersion = [](Self) { return 1; };
    GetEndVersion = [](Self) { return 1; };

    GetInputTypeCount = GetOutputTypeCount = [](Self) -> size_t { return 1; };
    GetInputType =
        GetOutputType = [](Self, size_t) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED; };
    GetInputCharacteristic =
        GetOutputCharacteristic = [](Self, size_t) { return INPUT_OUTPUT_VARIADIC; };
    GetVariadicInputMinArity = GetVariadicOutputMinArity = [](Self) { return 1; };
    GetVariadicInputHomogeneity = GetVariadicOutputHomogeneity = [](Self) { return 0; };
    GetInputMemoryType = [](Self, size_t) { return OrtMemTypeDefault; };
    GetMayInplace = MayRunInPlace;
    ReleaseMayInplace = [](int*, int*) {};

    InferOutputShapeFn = [](Self, OrtShapeInferContext* context) -> OrtStatus* {
      // Shapes are optional. What is wrong with a node is reported when its kernel is made.
      const Ort::Status ignored(Guard([&] { InferShapes(context); }));
      return nullptr;
    };
    CreateKernelV2 = [](Self, const OrtApi*, const OrtKernelInfo* info, void** kernel) {
      return Guard([&] { *kernel = new NodeRunner(MakeRunner(Ort::ConstKernelInfo(info))); });
    };
    KernelComputeV2 = [](void* kernel, OrtKernelContext* context) {
      return static_cast<const NodeRunner*>(kernel)->Run(context);
    };
    KernelDestroy = [](void* kernel) { delete static_cast<NodeRunner*>(kernel); };
  }

  std::string name;
};

struct Pool {
  Pool() {
    for (const std::string_view op : {kFusedSoftmax, kFusedWelford, kFusedRegion}) {
      for (int number = 0; number < kOnnxOpPoolSize; ++number) {
        domain.Add(&ops.emplace_back(absl::StrCat(op, "_", number)));
      }
    }
  }

  Ort::CustomOpDomain domain{std::string(kDomain).c_str()};
  std::deque<FusedOp> ops;
};

}  // namespace

OrtCustomOpDomain* FusedOpDomain() {
  static const Pool* const pool = new Pool;
  return pool->domain;
}

}  // namespace fusewell::ort
