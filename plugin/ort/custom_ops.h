// The ops of a rewritten model, as ONNX Runtime's custom ops.
#pragma once

#include "plugin/ort/api.h"

namespace fusewell::ort {

// The domain ai.fusewell with every numbered op type of the pool. It is never released.
OrtCustomOpDomain* FusedOpDomain();

}  // namespace fusewell::ort
