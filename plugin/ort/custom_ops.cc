#include "plugin/ort/custom_ops.h"

#include <array>
#include <atomic>
#include <deque>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "dialects/onnx/dialect.h"
#include "graph/host_graph.h"
#include "ops/fused_node.h"
#include "plugin/ort/node_runner.h"
#include "plugin/ort/types.h"

namespace fusewell::ort {
namespace {

// A kernel trusts its pointers, so a node must have exactly the types that its program declares.
template <typename TypeInfoAt>
std::vector<int> CheckedPositions(std::string_view kind, const Graph& body,
                                  const std::vector<ValueId>& values, size_t count,
                                  const TypeInfoAt& type_info_at) {
  if (count != values.size()) {
    Throw("it has ", count, " ", kind, "s, but its program has ", values.size());
  }
  for (size_t i = 0; i < count; ++i) {
    const DType given = TypeOf(type_info_at(i).GetConst(), {}).dtype;
    const DType declared = body[values[i]].type.dtype;
    if (given != declared) {
      Throw(kind, " ", i, " is ", NameOf(given), ", but its program says ", NameOf(declared));
    }
  }
  std::vector<int> positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

NodeRunner MakeRunner(const Ort::ConstKernelInfo& info) {
  try {
    auto program =
        ValueOrThrow(Program::Share(info.GetAttribute<std::string>(kProgramAttribute.data())));
    const Graph& body = program->body();
    auto inputs = CheckedPositions("input", body, body.inputs(), info.GetInputCount(),
                                   [&](size_t i) { return info.GetInputTypeInfo(i); });
    auto outputs = CheckedPositions("output", body, body.outputs(), info.GetOutputCount(),
                                    [&](size_t i) { return info.GetOutputTypeInfo(i); });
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
  Ort::ThrowOnError(
      api.ShapeInferContext_GetAttribute(context, kProgramAttribute.data(), &attribute));
  std::string text;
  Ort::ThrowOnError(Ort::ConstOpAttr(attribute).GetValue(text));
  const auto program = ValueOrThrow(Program::Share(text));

  // ONNX Runtime takes dimensions of one name to be equal, so a made-up name is used only once.
  static std::atomic<int64_t> next_name = 0;
  size_t count = 0;
  Ort::ThrowOnError(api.ShapeInferContext_GetInputCount(context, &count));
  if (count != program->body().inputs().size()) return;
  std::vector<std::optional<Shape>> shapes;
  for (size_t i = 0; i < count; ++i) {
    OrtTensorTypeAndShapeInfo* info = nullptr;
    Ort::ThrowOnError(api.ShapeInferContext_GetInputTypeShape(context, i, &info));
    const std::optional<Shape> shape =
        TypeOf(Ort::ConstTensorTypeAndShapeInfo(info), absl::StrCat("fusewell", next_name++)).shape;
    // Here a tensor of unknown rank looks like a scalar.
    if (!shape || shape->empty()) return;
    shapes.push_back(shape);
  }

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

  Ort::CustomOpDomain domain{kDomain.data()};
  std::deque<FusedOp> ops;
};

}  // namespace

OrtCustomOpDomain* FusedOpDomain() {
  static const Pool* const pool = new Pool;
  return pool->domain;
}

}  // namespace fusewell::ort
