// The ordinary and hard inputs on which a rewrite is run.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "graph/graph.h"

namespace fusewell {

// The hard values go into the subjects: the largest float inputs that a reduction reads. Weights
// stay ordinary, and scalars, such as an epsilon, stay positive.
struct Scenario {
  enum class Special : uint8_t { kNone, kNegativeInfinity, kLowest, kInfinity, kNan, kMixed };
  enum class Flags : uint8_t { kRandom, kAllSet, kAllClear };

  std::string_view name;  // Follows "on".
  double mean = 0;
  double deviation = 1;
  Special special = Special::kNone;
  double share = 0;              // How many elements are special. At least one is.
  Flags flags = Flags::kRandom;  // Bools and integers.
  bool unit_interval = false;    // Every float, weights included, lies between 0 and 1.
};

// Those that tell the most come first.
absl::Span<const Scenario> Scenarios();

// Whether `scenario` has anything to add for `graph`.
bool Applies(const Scenario& scenario, const Graph& graph);

// `graph` has static shapes. The values depend on nothing but the arguments.
std::vector<Tensor> MakeInputs(const Graph& graph, const Scenario& scenario, uint64_t seed = 0);

}  // namespace fusewell
