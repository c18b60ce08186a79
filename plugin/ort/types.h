// ONNX Runtime's types and tensors as Fusewell's.
#pragma once

#include <memory>
#include <string_view>

#include "graph/tensor.h"
#include "graph/type.h"
#include "plugin/ort/api.h"

namespace fusewell::ort {

// A dimension with neither a value nor a name gets a symbol that starts with `prefix`.
Type TypeOf(const Ort::ConstTensorTypeAndShapeInfo& info, std::string_view prefix);
// Anything but a tensor is of the type kOther.
Type TypeOf(const Ort::ConstTypeInfo& info, std::string_view prefix);

// Whether a constant of this type is one whose contents the pass wants.
bool IsWorthLoading(const Type& type);
// Null unless it is worth loading.
std::shared_ptr<const Tensor> Load(const Ort::ConstValue& value);

}  // namespace fusewell::ort
