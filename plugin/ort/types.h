// ONNX Runtime's types and tensors as Fusewell's.
#pragma once

#include <memory>

#include "graph/tensor.h"
#include "graph/type.h"
#include "plugin/ort/api.h"

namespace fusewell::ort {

Type TypeOf(const Ort::ConstTensorTypeAndShapeInfo& info);
// Anything but a tensor is of the type kOther.
Type TypeOf(const Ort::ConstTypeInfo& info);

// Whether a constant of this type is one whose contents the pass wants.
bool IsWorthLoading(const Type& type);
// Null unless it is worth loading.
std::shared_ptr<const Tensor> Load(const Ort::ConstValue& value);

}  // namespace fusewell::ort
