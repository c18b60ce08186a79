// Replaces a region by one fused node.
#pragma once

#include <memory>
#include <string>
#include <variant>

#include "absl/container/node_hash_map.h"
#include "fusion_rules/body.h"
#include "fusion_rules/ledger.h"
#include "fusion_rules/pass.h"

namespace fusewell {

// It analyses and verifies each distinct body once.
class Fuser {
 public:
  explicit Fuser(const PassOptions& options) : options_(options) {}

  // If the region cannot be fused, none of its nodes is tried again.
  void Rewrite(Ledger& ledger, Nodes nodes);

 private:
  struct Plan {
    HostNode node;  // Without its name, inputs and outputs.
    std::shared_ptr<const Graph> written;
    int group;
  };

  std::variant<Plan, Verdict> MakePlan(Ledger& ledger, Nodes nodes, const Body& body) const;

  const PassOptions& options_;
  absl::node_hash_map<std::string, std::variant<Plan, Verdict>> plans_;  // By KeyOf the body.
};

}  // namespace fusewell
