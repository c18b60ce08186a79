// A call as CANN's shape inference and tiling contexts show it.
#pragma once

#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include "operator.h"
#include "register/op_impl_registry.h"

namespace fusewell::host {

inline ge::graphStatus Report(const Operator& op, const std::string& error) {
  std::fprintf(stderr, "%s: %s\n", op.type.c_str(), error.c_str());
  return ge::GRAPH_FAILED;
}

inline Dims DimsOf(const gert::Shape& shape) {
  Dims dims;
  for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) dims.push_back(shape.GetDim(axis));
  return dims;
}
inline Dims DimsOf(const gert::StorageShape& shape) { return DimsOf(shape.GetStorageShape()); }

inline std::optional<Call::Attribute> ReadAttribute(const gert::RuntimeAttrs& attrs, size_t index,
                                                    Role role) {
  if (role >= Role::kNumber) {
    if (const float* number = attrs.GetFloat(index)) return Call::Attribute{{}, *number};
  } else if (role == Role::kKeepDims) {
    if (const bool* flag = attrs.GetBool(index)) return Call::Attribute{{*flag ? 1 : 0}};
  } else if (role != Role::kAxes) {
    if (const int64_t* integer = attrs.GetInt(index)) return Call::Attribute{{*integer}};
  } else if (const auto* list = attrs.GetListInt(index)) {
    return Call::Attribute{Dims(list->GetData(), list->GetData() + list->GetSize())};
  }
  return std::nullopt;
}

// Nothing if an input or an attribute is missing.
template <typename Context>
std::optional<Call> ReadCall(const Operator& op, Context& context) {
  Call call;
  for (size_t i = 0; i < op.inputs; ++i) {
    if (context.GetInputShape(i) == nullptr) return std::nullopt;
    call.shapes.push_back(DimsOf(*context.GetInputShape(i)));
  }
  for (size_t i = 0; i < op.attributes.size(); ++i) {
    if (context.GetAttrs() == nullptr) return std::nullopt;
    std::optional<Call::Attribute> value = ReadAttribute(*context.GetAttrs(), i, op.attributes[i]);
    if (!value) return std::nullopt;
    call.attributes.push_back(*std::move(value));
  }
  return call;
}

}  // namespace fusewell::host
