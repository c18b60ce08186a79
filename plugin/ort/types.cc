#include "plugin/ort/types.h"

#include <vector>

#include "dialects/onnx/dialect.h"
#include "dialects/onnx/dim_param.h"
#include "graph/host_graph.h"

namespace fusewell::ort {

Type TypeOf(const Ort::ConstTensorTypeAndShapeInfo& info) {
  Type type{.dtype = FromOnnxType(info.GetElementType())};
  if (!info.HasShape()) return type;
  const Ints dims = info.GetShape();
  const std::vector<const char*> names = info.GetSymbolicDimensions();
  Shape& shape = type.shape.emplace();
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] >= 0) {
      shape.emplace_back(dims[axis]);
    } else {
      shape.push_back(FromDimParam(names[axis] == nullptr ? "" : names[axis]));
    }
  }
  return type;
}

Type TypeOf(const Ort::ConstTypeInfo& info) {
  if (info == nullptr || info.GetONNXType() != ONNX_TYPE_TENSOR) return {};
  return TypeOf(info.GetTensorTypeAndShapeInfo());
}

bool IsWorthLoading(const Type& type) {
  if (type.dtype == DType::kOther || !type.shape) return false;
  const std::optional<int64_t> count = ElementCount(*type.shape).constant();
  return count && *count <= kMaxLoadedElements;
}

std::shared_ptr<const Tensor> Load(const Ort::ConstValue& value) {
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  const Type type = TypeOf(info.GetConst());
  if (!IsWorthLoading(type)) return nullptr;
  const std::string_view bytes(static_cast<const char*>(value.GetTensorRawData()),
                               value.GetTensorSizeInBytes());
  return std::make_shared<Tensor>(
      ValueOrThrow(Tensor::FromBytes(type.dtype, info.GetShape(), bytes)));
}

}  // namespace fusewell::ort
