#include "plugin/ort/claims.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <ranges>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "dialects/onnx/dialect.h"
#include "graph/status.h"
#include "ops/fused_node.h"

namespace fusewell::ort {
namespace {

constexpr int kNone = -1;

// Roughly the seconds that ONNX Runtime 1.24 adds to a session's creation. It sorts the whole graph
// again for each claim, and each claim makes that sort slower.
double LoadSeconds(double claims, double nodes) { return claims * nodes * (1e-6 + claims * 4e-9); }

// A norm that is left may run slower than it would without us, since ONNX Runtime's own fusions of
// norms are best turned off. An elementwise chain that is left loses nothing.
constexpr double kSecondsForReductions = 8;
constexpr double kSecondsForOthers = 0.75;

class Chooser {
 public:
  Chooser(const HostGraph& graph, const Patch& patch)
      : graph_(graph),
        patch_(patch),
        readers_(graph.values.size()),
        owner_(graph.nodes.size(), kNone),
        groups_(patch.replacements.size()) {
    for (int node = 0; node < std::ssize(graph.nodes); ++node) {
      for (const auto* values : {&graph.nodes[node].inputs, &graph.nodes[node].captures}) {
        for (const int value : *values) {
          if (value != kAbsent) readers_[value].push_back(node);
        }
      }
    }
  }

  Claims Choose() && {
    int taken = 0;
    for (const int group : ByWorth()) {
      Gather(group);
      const double budget = Reduces(group) ? kSecondsForReductions : kSecondsForOthers;
      if (auto refusal = CheckEdge(group)) {
        Decline(group, *refusal);
      } else if (LoadSeconds(++taken, static_cast<double>(graph_.nodes.size())) > budget) {
        Decline(group, Refuse("more claims would make a graph of this size slow to load"));
      }
    }
    // One group that a path leaves and enters again makes ONNX Runtime discard all of them.
    while (const std::optional<int> group = FirstStuckGroup()) {
      Decline(*group, Refuse("it reads a shape that others compute from its own results"));
    }
    for (int group = 0; group < std::ssize(groups_); ++group) {
      if (!groups_[group].empty()) result_.claims.push_back(MakeClaim(group));
    }
    return std::move(result_);
  }

 private:
  const HostNode& FusedNode(int group) const { return patch_.replacements[group].emitted.back(); }

  bool Reduces(int group) const {
    return absl::c_any_of(patch_.replacements[group].nodes,
                          [&](int node) { return OnnxDialect().Reduces(graph_.nodes[node]); });
  }

  // Reductions first, then the replacements that take the most nodes.
  std::vector<int> ByWorth() const {
    std::vector<int> order(groups_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int group) {
      return std::pair(Reduces(group), patch_.replacements[group].nodes.size());
    });
    return order;
  }

  bool Leaves(int value, int group) const {
    return value != kAbsent &&
           (graph_.values[value].is_output ||
            absl::c_any_of(readers_[value], [&](int node) { return owner_[node] != group; }));
  }

  // A replacement's nodes, and the shape arithmetic that only they read.
  void Gather(int group) {
    const Replacement& replacement = patch_.replacements[group];
    const auto take = [&](int node) {
      owner_[node] = group;
      groups_[group].push_back(node);
    };
    absl::c_for_each(replacement.nodes, take);
    for (auto node = replacement.support.rbegin(); node != replacement.support.rend(); ++node) {
      const auto leaves = [&](int value) { return Leaves(value, group); };
      if (owner_[*node] == kNone && absl::c_none_of(graph_.nodes[*node].outputs, leaves)) {
        take(*node);
      }
    }
    absl::c_sort(groups_[group]);
  }

  std::optional<Refusal> CheckEdge(int group) const {
    const HostNode& fused = FusedNode(group);
    absl::flat_hash_set<int> read;
    for (const int node : groups_[group]) {
      read.insert(graph_.nodes[node].inputs.begin(), graph_.nodes[node].inputs.end());
    }
    for (const int node : groups_[group]) {
      for (const int value : graph_.nodes[node].outputs) {
        read.erase(value);
        if (Leaves(value, group) && !absl::c_linear_search(fused.outputs, value)) {
          return Refuse("the shape of '", graph_.values[value].name, "' is read elsewhere");
        }
      }
    }
    if (!absl::c_all_of(fused.inputs, [&](int value) { return read.contains(value); })) {
      return Refuse("it needs a tensor whose shape reaches it through nodes that others use");
    }
    return std::nullopt;
  }

  // Schedules the graph with each group as one step. Returns the group of the first node that never
  // gets its turn, if there is one.
  std::optional<int> FirstStuckGroup() const {
    const int count = static_cast<int>(owner_.size());
    const auto step_of = [&](int node) {
      return owner_[node] == kNone ? node : groups_[owner_[node]].front();
    };
    std::vector<int> waits(count);
    std::vector<std::vector<int>> next(count);
    for (int node = 0; node < count; ++node) {
      for (const int value : graph_.nodes[node].outputs) {
        if (value == kAbsent) continue;
        for (const int reader : readers_[value]) {
          if (step_of(reader) == step_of(node)) continue;
          next[step_of(node)].push_back(step_of(reader));
          ++waits[step_of(reader)];
        }
      }
    }
    std::vector<int> ready;
    for (int step = 0; step < count; ++step) {
      if (waits[step] == 0) ready.push_back(step);
    }
    while (!ready.empty()) {
      const int step = ready.back();
      ready.pop_back();
      for (const int later : next[step]) {
        if (--waits[later] == 0) ready.push_back(later);
      }
    }
    const auto stuck = absl::c_find_if(waits, [](int left) { return left > 0; });
    if (stuck == waits.end()) return std::nullopt;
    const int group = owner_[stuck - waits.begin()];
    FW_ASSERT(group != kNone);
    return group;
  }

  void Decline(int group, const Refusal& refusal) {
    LeftGroup left{.op = FusedNode(group).op, .reason = refusal.reason};
    for (const int node : groups_[group]) {
      owner_[node] = kNone;
      left.nodes.push_back(graph_.nodes[node].name);
    }
    groups_[group].clear();
    result_.declined.push_back(std::move(left));
  }

  Claim MakeClaim(int group) const {
    const HostNode& fused = FusedNode(group);
    const auto names = [&](const std::vector<int>& values) {
      std::vector<std::string> result;
      result.reserve(values.size());
      for (const int value : values) {
        // A value that the patch adds is a result that nothing reads.
        result.push_back(value < std::ssize(graph_.values) ? graph_.values[value].name : "");
      }
      return result;
    };
    return {.nodes = groups_[group],
            .program = std::get<std::string>(fused.attributes.at(std::string(kProgramAttribute))),
            .written = patch_.replacements[group].written,
            .inputs = names(fused.inputs),
            .outputs = names(fused.outputs)};
  }

  const HostGraph& graph_;
  const Patch& patch_;
  std::vector<std::vector<int>> readers_;  // Per value.
  std::vector<int> owner_;                 // Per node, its group.
  std::vector<std::vector<int>> groups_;  // Per replacement, its nodes in order; empty if declined.
  Claims result_;
};

}  // namespace

Claims ChooseClaims(const HostGraph& graph, const Patch& patch) {
  if (patch.replacements.empty()) return {};
  return Chooser(graph, patch).Choose();
}

}  // namespace fusewell::ort
