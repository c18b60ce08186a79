// The execution provider: it runs the pass while a model loads and claims what the pass fuses.
#pragma once

#include <string_view>

#include "plugin/ort/api.h"

namespace fusewell::ort {

// The provider of one session. `runtime_version` is ONNX Runtime's, such as "1.24.2".
OrtEp* NewProvider(const Ort::ConstSessionOptions& options, const OrtLogger* logger,
                   std::string_view runtime_version);
void DeleteProvider(OrtEp* provider);

inline constexpr const char* kProviderName = "FusewellExecutionProvider";

}  // namespace fusewell::ort
