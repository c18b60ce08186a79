// The types of a model's values.
//
// ONNX's own inference loses a shape at the first Reshape whose operand is computed, and some
// exporters compute them all. So the ops that have a formula go through Fusewell's symbolic
// inference, and only the others through ONNX's. What the file declares fills the gaps.
#pragma once

#include "absl/status/status.h"
#include "proto/onnx/scope.h"

namespace fusewell::onnx_file {

// Fills in HostValue::type throughout. Fails on a shape that overflows.
absl::Status InferTypes(Scope& root, const OpsetImports& imports, const Bindings& extents);

}  // namespace fusewell::onnx_file
