// A host graph as primitives.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "fusion_rules/dialect.h"
#include "graph/graph.h"
#include "graph/host_graph.h"

namespace fusewell {

using Indices = absl::InlinedVector<int, 4>;  // Of host nodes or of host values.

enum class Standing : uint8_t {
  kOpaque,   // It stays as it is.
  kSupport,  // A constant or shape arithmetic. Each body that reads it gets a copy.
  kFusable,
  kAbsorbed,  // The inner half of mean(mean(x)). It goes with the node that reads it.
};

struct ImportedNode {
  Standing standing = Standing::kOpaque;
  bool removable = false;  // It can go once nothing reads it.
  ValueId first = 0;       // Its primitives are [first, end).
  ValueId end = 0;
  ValueId reduction = -1;  // The first of them that reduces.
  int cone = 0;            // A bound on the support nodes behind a support node.
  Indices absorbed;        // In order.
  Indices inputs;          // Those that are present, and those of the absorbed nodes.
  std::string reason;      // Why it is not fusable.
};

struct ImportedValue {
  ValueId primitive = -1;  // No two host values share one.
  int producer = kAbsent;
  bool fixed = false;  // Computed from constants alone.
  // A body holds it instead of taking it as an input: a scalar constant or a support node's result.
  bool folded = false;
  Indices sources;  // The tensors whose shapes or types a folded value comes from.
};

struct Imported {
  const HostGraph* host = nullptr;
  Graph graph;  // The result of an opaque node is an input.
  std::vector<int> order;
  std::vector<ImportedNode> nodes;
  std::vector<ImportedValue> values;
};

// `keeps` is as Dialect::HostKeeps returns it.
absl::StatusOr<Imported> Import(const HostGraph& host, const Dialect& dialect,
                                const std::vector<std::string>& keeps = {});

}  // namespace fusewell
