// Which primitives the kernels, which hold every value in fp32, can compute without changing a
// result.
#pragma once

#include <optional>

#include "graph/graph.h"
#include "graph/status.h"

namespace fusewell {

// Why `value` cannot be computed from its operands, if it cannot. Static integers can: they are
// worked out exactly when a kernel is planned.
std::optional<Refusal> WhyNotComputable(const Graph& graph, ValueId value);

// Whether a kernel can write a tensor of this type.
inline bool IsStorable(DType dtype) { return ComputesInF32(dtype) || dtype == DType::kBool; }

}  // namespace fusewell
