// The fusion pass.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "fusion_rules/dialect.h"
#include "fusion_rules/patch.h"
#include "fusion_rules/report.h"
#include "fusion_rules/rule.h"

namespace fusewell {

enum class Emit : uint8_t {
  kFused,    // Fusewell's ops, and those of the user's rules.
  kBuiltin,  // The host's own ops, and those of the user's rules.
};

struct PassOptions {
  Emit emit = Emit::kFused;
  std::vector<Rule> rules;  // The user's. They are tried first.
  // Names of rules, or of meanings as reports give them ("softmax", "region"), to leave alone.
  std::set<std::string, std::less<>> disabled;
  bool verify = true;
  // Also fuse chains of elementwise ops that have no reduction.
  bool elementwise = true;
  // With those: the host's transposes that are worth a region even if no arithmetic joins them.
  std::function<std::vector<int>(const HostGraph&)> transposes;
  // Whether a replacement may repeat shape arithmetic that other nodes read too. A host that hands
  // each node to one owner cannot do that.
  bool share_support = true;
  // The host's last word on a fused node, given its op and its body with the graph's shapes: a
  // back end that cannot express it, or a pool of op types that has run out. Asked once per
  // distinct body, after verification.
  std::function<std::optional<Refusal>(const HostNode& node, const Graph& body)> accept;
  // Called now and then with the number of host nodes done and their total.
  std::function<void(int64_t done, int64_t total)> progress;
};

// Use one Pass for all graphs of a model: it analyses and verifies each distinct body once.
class Pass {
 public:
  Pass(const Dialect& dialect, PassOptions options);
  ~Pass();

  // Fails only on a malformed graph, rule or option.
  absl::StatusOr<Patch> Run(const HostGraph& graph);
  // Covers every Run so far.
  const Report& report() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fusewell
