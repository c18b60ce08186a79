#include "fusion_rules/ledger.h"

#include <algorithm>

#include "absl/algorithm/container.h"

namespace fusewell {
namespace {

// Adds nodes to one of a report's lists.
class GroupsByReason {
 public:
  explicit GroupsByReason(std::vector<LeftGroup>& groups) : groups_(groups) {
    for (size_t i = 0; i < groups.size(); ++i) indices_[{groups[i].op, groups[i].reason}] = i;
  }

  void Add(const std::string& op, const Verdict& verdict, const std::string& node) {
    const auto [at, added] = indices_.emplace(std::pair(op, verdict.reason), groups_.size());
    if (added) groups_.push_back({op, verdict.reason, verdict.failed_verification});
    groups_[at->second].nodes.push_back(node);
  }

 private:
  std::vector<LeftGroup>& groups_;
  std::map<std::pair<std::string, std::string>, size_t> indices_;
};

}  // namespace

int Ledger::AddValue(HostValue value) {
  const std::vector<HostValue>& values = flow_.host().values;
  if (names_.empty()) {
    for (const HostValue& existing : values) names_.insert(existing.name);
  }
  std::string name = value.name;
  for (int copy = 1; !names_.insert(name).second; ++copy)
    name = absl::StrCat(value.name, "_", copy);
  value.name = std::move(name);
  patch_.new_values.push_back(std::move(value));
  return static_cast<int>(values.size() + patch_.new_values.size()) - 1;
}

void Ledger::Replace(Replacement replacement) {
  flow_.Merge(replacement.nodes);
  std::vector<int> nodes;
  for (const int node : replacement.nodes) {
    const Indices& absorbed = flow_.imported().nodes[node].absorbed;
    nodes.insert(nodes.end(), absorbed.begin(), absorbed.end());
    nodes.push_back(node);
  }
  replacement.nodes = std::move(nodes);
  std::vector<std::string>& names = report_.fused[replacement.group].instances.emplace_back();
  for (const int node : replacement.nodes) names.push_back(NameOf(flow_.host(), node));
  patch_.replacements.push_back(std::move(replacement));
}

void Ledger::Leave(Nodes nodes, const Verdict& verdict) {
  for (const int node : nodes) {
    // Only reductions are accounted for, and one node of any other rewrite that failed.
    const auto reduces = [&](int n) { return flow_.imported().nodes[n].reduction >= 0; };
    if (!reduces(node) && !(verdict.failed_verification && node == nodes.back() &&
                            std::ranges::none_of(nodes, reduces))) {
      continue;
    }
    const auto [at, added] = verdicts_.emplace(node, verdict);
    if (verdict.failed_verification && !at->second.failed_verification) at->second = verdict;
  }
}

void Ledger::Forget(int node) {
  const auto found = verdicts_.find(node);
  if (found != verdicts_.end() && !found->second.failed_verification) verdicts_.erase(found);
}

void Ledger::ReportLeft(const Dialect& dialect, const std::vector<bool>& gone) {
  GroupsByReason left(report_.left);
  GroupsByReason retried(report_.retried);
  for (const int node : flow_.imported().order) {
    const HostNode& host = flow_.host().nodes[node];
    const std::string& name = NameOf(flow_.host(), node);
    if (const auto found = verdicts_.find(node); found != verdicts_.end()) {
      if (!gone[node]) {
        left.Add(host.op, found->second, name);
      } else if (found->second.failed_verification) {
        retried.Add(host.op, found->second, name);
      }
    } else if (!gone[node] && dialect.Reduces(host)) {
      const std::string& reason = flow_.imported().nodes[node].reason;
      left.Add(host.op, {reason.empty() ? "it reduces no axis" : reason}, name);
    }
  }
}

void Ledger::FindDead(std::vector<bool>& gone) {
  const HostGraph& host = flow_.host();
  const Imported& imported = flow_.imported();
  std::vector<int> reads(host.values.size() + patch_.new_values.size());
  const auto count = [&](const HostNode& node, int step) {
    for (const int value : node.inputs) {
      if (value != kAbsent) reads[value] += step;
    }
    for (const int value : node.captures) reads[value] += step;
  };
  for (const HostNode& node : host.nodes) count(node, 1);
  const std::vector<int> before = reads;
  for (const Replacement& replacement : patch_.replacements) {
    for (const int node : replacement.nodes) count(host.nodes[node], -1);
    for (const HostNode& node : replacement.emitted) count(node, 1);
  }
  const auto is_needed = [&](int value) {
    return value != kAbsent && (reads[value] > 0 || host.values[value].is_output);
  };
  const auto was_read = [&](int value) { return value != kAbsent && before[value] > 0; };
  for (auto node = imported.order.rbegin(); node != imported.order.rend(); ++node) {
    const std::vector<int>& outputs = host.nodes[*node].outputs;
    if (gone[*node] || !imported.nodes[*node].removable || absl::c_any_of(outputs, is_needed) ||
        absl::c_none_of(outputs, was_read)) {
      continue;
    }
    gone[*node] = true;
    patch_.dead_nodes.push_back(*node);
    count(host.nodes[*node], -1);
  }
  std::ranges::sort(patch_.dead_nodes);
  for (int value = 0; value < std::ssize(host.values); ++value) {
    if (host.values[value].is_constant && imported.values[value].producer == kAbsent &&
        was_read(value) && !is_needed(value)) {
      patch_.dead_constants.push_back(value);
    }
  }
}

Patch Ledger::Finish(const Dialect& dialect) && {
  std::vector<bool> gone(flow_.host().nodes.size());
  for (const Replacement& replacement : patch_.replacements) {
    for (const int node : replacement.nodes) gone[node] = true;
  }
  ReportLeft(dialect, gone);
  FindDead(gone);
  return std::move(patch_);
}

}  // namespace fusewell
