// The library has kernels for a fixed number of op types, and a model's programs must fit into
// them.
#pragma once

#include "fusion_rules/pass.h"
#include "onnx/onnx_pb.h"

namespace fusewell::onnx_file {

// Makes the pass stop once a model's distinct programs have used up the op types that have kernels.
void LimitToPool(const onnx::ModelProto& model, PassOptions& options);

}  // namespace fusewell::onnx_file
