// The element type of an unknown op's result, from the ops that read it: whatever is added to an
// fp32 weight is fp32.
#pragma once

#include <vector>

#include "proto/onnx/scope.h"

namespace fusewell::onnx_file {

// One per value of `scope`, from the types that are known or declared so far.
std::vector<DType> ImpliedTypes(const Scope& scope, const OpsetImports& imports);

}  // namespace fusewell::onnx_file
