// Checks that two host graphs compute the same, even if most of their ops are opaque.
//
// The values that both graphs name are paired. A pair is equal if it is one input, one weight, or
// the results of the same node on equal operands. Any other pair is cut out with what computes it
// and run, by Verify. If every pair is equal then so are the outputs.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fusion_rules/pairing.h"

namespace fusewell {

struct Difference {
  std::string graph;  // Empty for the main graph.
  std::string name;   // Of a value or a node.
  std::string reason;
};

struct Comparison {
  int64_t unchanged_nodes = 0;
  int64_t equal_weights = 0;
  int64_t equal_rewrites = 0;
  int64_t distinct_rewrites = 0;  // Those that were run.
  // What differs, or could not be shown to be equal.
  std::vector<Difference> differences;
};

// Use one Comparer for all graphs of a model: it runs each distinct pair of cones once.
class Comparer {
 public:
  // `progress` receives the number of a graph's rewrites done, and their total.
  explicit Comparer(std::function<void(int64_t, int64_t)> progress = {})
      : progress_(std::move(progress)) {}

  // Fails only on a malformed graph or an unreadable weight.
  absl::Status Compare(const std::string& graph, Side before, Side after);
  Comparison& result() { return result_; }

 private:
  void Note(std::string name, std::string reason);
  void CompareInterfaces(const Side& before, const Side& after);
  absl::Status CompareWeights(const Side& before, const Side& after);
  void CompareNodes(const Side& before, const Side& after);
  std::optional<Refusal> CompareRewrite(const Side& before, const Side& after,
                                        const std::vector<int>& roots);

  std::function<void(int64_t, int64_t)> progress_;
  std::string graph_;
  std::map<std::string, std::optional<Refusal>> verdicts_;
  Comparison result_;
};

}  // namespace fusewell
