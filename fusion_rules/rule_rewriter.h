// Replaces the parts of a region that rules match by the rules' ops.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "fusion_rules/emit_rule.h"
#include "fusion_rules/ledger.h"

namespace fusewell {

// It matches and verifies each distinct region once.
class RuleRewriter {
 public:
  // The first `user_rules` patterns go before the others, however little they match.
  RuleRewriter(const Dialect& dialect, std::vector<Pattern> patterns, size_t user_rules,
               bool verify)
      : dialect_(dialect),
        patterns_(std::move(patterns)),
        user_rules_(user_rules),
        verify_(verify) {}

  bool HasRule(bool that_reduces) const;
  void Rewrite(Ledger& ledger, Nodes nodes);

 private:
  struct Candidate {
    size_t pattern;
    Match match;
    size_t size;  // How much of the region it accounts for.
    // The rule has the name of the region's meaning, so its refusal is the one to report.
    bool is_namesake = false;
    // By the values that the op reads and writes: the report's group, or why there is none.
    std::map<std::vector<ValueId>, std::variant<int, Verdict>> outcomes;
  };

  std::vector<Candidate> FindCandidates(const Region& region) const;
  std::optional<Verdict> Apply(Ledger& ledger, const Site& site, Candidate& candidate);
  std::variant<int, Verdict> Judge(Ledger& ledger, const Site& site, const Candidate& candidate,
                                   const Fit& fit, const Emission& emission);

  const Dialect& dialect_;
  std::vector<Pattern> patterns_;
  size_t user_rules_;
  bool verify_;
  absl::node_hash_map<std::string, std::vector<Candidate>> candidates_;  // By KeyOf the region.
  absl::node_hash_map<std::string, int> groups_;
};

}  // namespace fusewell
