// Moves a model to a newer opset with ONNX's version converter.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "proto/onnx/scope.h"

namespace fusewell::onnx_file {

// Inlines the model's functions. `root` is stale afterwards.
absl::Status ConvertOpset(Document& document, const OpsetImports& imports, Scope& root,
                          int64_t opset);

}  // namespace fusewell::onnx_file
