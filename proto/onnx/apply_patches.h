// Edits a model's messages as the pass says. What a patch does not name stays as it is.
#pragma once

#include <cstdint>
#include <map>

#include "fusion_rules/patch.h"
#include "proto/onnx/scope.h"

namespace fusewell::onnx_file {

// The calls of local functions to replace by their bodies.
enum class Inline : uint8_t { kPatched, kAll };

// The scopes and `functions` no longer describe the model afterwards.
void ApplyPatches(Document& document, LocalFunctions& functions, const Scope& root,
                  const std::map<const Scope*, Patch>& patches, Inline calls);

}  // namespace fusewell::onnx_file
