// Edits a model's messages as the pass says. What a patch does not name stays as it is.
#pragma once

#include <map>

#include "fusion_rules/patch.h"
#include "proto/onnx/scope.h"

namespace fusewell::onnx_file {

// A call of a local function is inlined if a patch touches its body.
// The scopes and `functions` no longer describe the model afterwards.
void ApplyPatches(Document& document, LocalFunctions& functions, const Scope& root,
                  const std::map<const Scope*, Patch>& patches);

}  // namespace fusewell::onnx_file
