#include "fusion_rules/ledger.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "ops/loop_nest.h"

namespace fusewell {
namespace {

Expr BytesOf(const Node& node) {
  if (node.is_static && node.op != Op::kConstant) return 0;
  return node.type.shape && !IsUniform(node)
             ? ElementCount(*node.type.shape) * SizeOf(node.type.dtype)
             : 0;
}

// A reshape or the like only renames memory.
bool MovesData(const Imported& imported, int node) {
  for (ValueId id = imported.nodes[node].first; id < imported.nodes[node].end; ++id) {
    const Node& step = imported.graph[id];
    const bool renames = step.op == Op::kReshape || step.op == Op::kSqueeze ||
                         step.op == Op::kUnsqueeze ||
                         (step.op == Op::kCast && step.type == imported.graph[step.args[0]].type);
    if (!renames && !step.is_static) return true;
  }
  return false;
}

}  // namespace

FusedGroup Describe(const Dataflow& flow, Nodes nodes, const Body& body, const Graph& graph) {
  const Imported& imported = flow.imported();
  FusedGroup group;
  std::vector<int> streamed;
  for (const int node : nodes) {
    const HostNode& host = flow.host().nodes[node];
    Indices touched = imported.nodes[node].inputs;
    touched.insert(touched.end(), host.outputs.begin(), host.outputs.end());
    std::ranges::sort(touched);
    touched.erase(std::unique(touched.begin(), touched.end()), touched.end());
    for (const int value : touched) {
      const ValueId id = value == kAbsent ? -1 : body.ValueOf(imported, value);
      if (id < 0) continue;
      if (MovesData(imported, node)) group.bytes_before = group.bytes_before + BytesOf(graph[id]);
      const bool crosses =
          absl::c_linear_search(body.inputs, value) || absl::c_linear_search(body.outputs, value);
      if (!crosses || absl::c_linear_search(streamed, value)) continue;
      streamed.push_back(value);
      group.bytes_after = group.bytes_after + BytesOf(graph[id]);
    }
  }
  return group;
}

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
  std::map<std::pair<std::string, std::string>, size_t> groups;
  for (const LeftGroup& group : report_.left) {
    groups.emplace(std::pair(group.op, group.reason), &group - report_.left.data());
  }
  for (const int node : flow_.imported().order) {
    const HostNode& host = flow_.host().nodes[node];
    const auto found = verdicts_.find(node);
    const bool judged = found != verdicts_.end();
    // A rewrite that failed is reported even if another has taken its place.
    const bool failed = judged && found->second.failed_verification;
    if (!failed && (gone[node] || (!judged && !dialect.Reduces(host)))) continue;
    std::string reason = judged ? found->second.reason : flow_.imported().nodes[node].reason;
    if (reason.empty()) reason = "it reduces no axis";
    const auto [at, added] = groups.emplace(std::pair(host.op, reason), report_.left.size());
    if (added) report_.left.push_back({host.op, std::move(reason), failed});
    report_.left[at->second].nodes.push_back(NameOf(flow_.host(), node));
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
