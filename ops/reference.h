// The reference interpreter: a graph of primitives, node by node, in float64. It shares nothing
// with lowering or the kernels, so that it can judge them.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graph/graph.h"

namespace fusewell {

enum class Precision : uint8_t {
  kFloat64,  // Only an explicit cast rounds. Float results are f64 tensors.
  kOwn,      // Every node rounds to its own type, as an unfused runtime would.
};

absl::StatusOr<std::vector<Tensor>> RunReference(const Graph& body, absl::Span<const Tensor> inputs,
                                                 Precision precision);

}  // namespace fusewell
