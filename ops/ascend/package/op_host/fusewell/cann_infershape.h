// The shape inference callback of every op.
#pragma once

#include "cann_call.h"

namespace fusewell::host {

inline ge::graphStatus InferShape(const Operator& op, gert::InferShapeContext& context) {
  const std::optional<Call> call = ReadCall(op, context);
  if (!call) return Report(op, "an input or an attribute is missing");
  std::string error;
  const std::optional<std::vector<Dims>> shapes = InferShapes(op, *call, &error);
  if (!shapes) return Report(op, error);
  for (size_t i = 0; i < op.outputs; ++i) {
    gert::Shape* shape = context.GetOutputShape(i);
    if (shape == nullptr) return Report(op, "an output is missing");
    shape->SetDimNum(0);
    for (const int64_t dim : (*shapes)[i]) shape->AppendDim(dim);
  }
  return ge::GRAPH_SUCCESS;
}

}  // namespace fusewell::host
