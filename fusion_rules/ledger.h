// The changes made to one host graph so far, and the reasons for what was left.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "fusion_rules/dataflow.h"
#include "fusion_rules/patch.h"
#include "fusion_rules/report.h"

namespace fusewell {

// Why some nodes stay as they are.
struct Verdict {
  std::string reason;
  bool failed_verification = false;
};

class Ledger {
 public:
  Ledger(Dataflow& flow, Report& report) : flow_(flow), report_(report) {}

  Dataflow& flow() { return flow_; }
  Report& report() { return report_; }

  // Returns its index. The name is made unique.
  int AddValue(HostValue value);
  void Replace(Replacement replacement);
  // A node's first reason stands, unless a failed check follows or the node is replaced after all.
  void Leave(Nodes nodes, const Verdict& verdict);
  // Drops the node's reason, unless that is a failed check.
  void Forget(int node);

  // Adds the reductions that were left to the report, and finds the nodes that nothing reads now.
  Patch Finish(const Dialect& dialect) &&;

 private:
  void ReportLeft(const Dialect& dialect, const std::vector<bool>& gone);
  void FindDead(std::vector<bool>& gone);

  Dataflow& flow_;
  Report& report_;
  Patch patch_;
  std::map<int, Verdict> verdicts_;
  absl::flat_hash_set<std::string> names_;  // Filled on first use.
};

}  // namespace fusewell
