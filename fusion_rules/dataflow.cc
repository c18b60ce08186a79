#include "fusion_rules/dataflow.h"

#include <algorithm>

#include "absl/algorithm/container.h"

namespace fusewell {
namespace {

// These bound the work per region, and so keep the pass linear.
constexpr int kMaxSpan = 1024;   // From a region's first node to its last, in the order.
constexpr int kMaxSteps = 1024;  // Edges followed by one search.

}  // namespace

Dataflow::Dataflow(const Imported& imported)
    : imported_(imported),
      reads_(imported.nodes.size()),
      readers_(imported.values.size()),
      support_readers_(imported.values.size()),
      escapes_(imported.values.size()),
      free_(imported.nodes.size()),
      units_(imported.nodes.size()),
      before_(imported.nodes.size()),
      after_(imported.nodes.size()),
      positions_(imported.nodes.size(), -1),
      marks_(std::max(imported.nodes.size(), imported.values.size())) {
  for (const int node : imported.order) {
    units_[node] = node;
    free_[node] = imported.nodes[node].standing == Standing::kFusable;
    if (imported.nodes[node].standing != Standing::kAbsorbed) AddReads(node);
  }
  for (size_t value = 0; value < escapes_.size(); ++value) {
    const ImportedValue& info = imported.values[value];
    const bool output = host().values[value].is_output;
    if (output) escapes_[value] = true;
    // Shape arithmetic that nothing reads stays in the graph, and so must what it reads.
    if (info.folded && (output || support_readers_[value].empty())) {
      for (const int source : info.sources) escapes_[source] = true;
    }
  }
}

void Dataflow::AddReads(int node) {
  const HostNode& reader = host().nodes[node];
  const bool support = imported_.nodes[node].standing == Standing::kSupport;
  const auto link = [&](int earlier) {
    if (earlier == kAbsent || positions_[earlier] < 0) return;
    before_[node].push_back(earlier);
    after_[earlier].push_back(node);
  };
  ++mark_;
  const auto read = [&](int value) {
    if (support || std::exchange(marks_[value], mark_) == mark_) return;
    reads_[node].push_back(value);
    readers_[value].push_back(node);
    link(imported_.values[value].producer);
  };
  for (const Nodes values : {Nodes(imported_.nodes[node].inputs), Nodes(reader.captures)}) {
    for (const int value : values) {
      const ImportedValue& info = imported_.values[value];
      if (!info.folded) read(value);
      if (!info.sources.empty()) support_readers_[value].push_back(node);
      std::ranges::for_each(info.sources, read);
    }
  }
  if (support) return;
  std::ranges::for_each(reader.after, link);
  positions_[node] = static_cast<int>(order_.size());
  order_.push_back(node);
}

bool Dataflow::IsReadOutside(int value, Nodes nodes) const {
  return escapes_[value] || std::ranges::any_of(readers_[value], [&](int reader) {
           return !absl::c_linear_search(nodes, reader);
         });
}

bool Dataflow::SharesSupport(int node, Nodes nodes) const {
  // Spreads both ways over the support nodes that are connected to this one.
  std::vector<int> reached = {node};
  const auto reach = [&](int next) {
    if (!absl::c_linear_search(reached, next)) reached.push_back(next);
  };
  for (size_t i = 0; i < reached.size(); ++i) {  // NOLINT(*-loop-convert): it grows.
    const int at = reached[i];
    for (const int value : imported_.nodes[at].inputs) {
      if (!imported_.values[value].sources.empty()) reach(imported_.values[value].producer);
    }
    if (i == 0) continue;
    for (const int value : host().nodes[at].outputs) {
      if (value == kAbsent) continue;
      if (host().values[value].is_output || support_readers_[value].empty()) return true;
      for (const int reader : support_readers_[value]) {
        if (imported_.nodes[reader].standing == Standing::kSupport) {
          reach(reader);
        } else if (!absl::c_linear_search(nodes, reader)) {
          return true;
        }
        if (reached.size() > 128) return true;
      }
    }
  }
  return false;
}

void Dataflow::Sort(std::vector<int>& nodes) const {
  std::ranges::sort(nodes, {}, [&](int node) { return positions_[node]; });
}

bool Dataflow::Returns(int node, const std::vector<Indices>& edges, Nodes nodes, int low,
                       int high) {
  ++mark_;
  int steps = 0;
  for (absl::InlinedVector<int, 16> stack = {node}; !stack.empty();) {
    const int at = stack.back();
    stack.pop_back();
    for (const int edge : edges[at]) {
      if (++steps > kMaxSteps) return true;
      const int next = units_[edge];
      if (positions_[next] < low || positions_[next] > high) continue;
      if (absl::c_linear_search(nodes, next)) {
        if (at != node) return true;
      } else if (std::exchange(marks_[next], mark_) != mark_) {
        stack.push_back(next);
      }
    }
  }
  return false;
}

bool Dataflow::CanJoin(Nodes nodes, int node) {
  int low = positions_[node];
  int high = low;
  for (const int member : nodes) {
    low = std::min(low, positions_[member]);
    high = std::max(high, positions_[member]);
  }
  return high - low <= kMaxSpan &&
         (positions_[node] == low || !Returns(node, before_, nodes, low, high)) &&
         (positions_[node] == high || !Returns(node, after_, nodes, low, high));
}

void Dataflow::Merge(Nodes nodes) {
  const int unit = nodes.front();
  const int low = positions_[unit];
  const int high = positions_[nodes.back()];
  for (const int node : nodes) {
    free_[node] = false;
    units_[node] = unit;
    order_[positions_[node]] = kAbsent;
  }
  for (std::vector<Indices>* edges : {&before_, &after_}) {
    Indices outer;
    for (const int node : nodes) {
      std::ranges::copy_if((*edges)[node], std::back_inserter(outer),
                           [&](int other) { return units_[other] != unit; });
    }
    (*edges)[unit] = std::move(outer);
  }

  // Of the nodes in between, those that wait for the new one move behind it.
  std::vector<int> earlier;
  std::vector<int> later = {unit};
  marks_[unit] = ++mark_;
  for (int position = low; position <= high; ++position) {
    const int node = std::exchange(order_[position], kAbsent);
    if (node == kAbsent) continue;
    const bool waits = std::ranges::any_of(
        before_[node], [&](int other) { return marks_[units_[other]] == mark_; });
    if (waits) marks_[node] = mark_;
    (waits ? later : earlier).push_back(node);
  }
  int position = low;
  for (const std::vector<int>* part : {&earlier, &later}) {
    for (const int node : *part) order_[positions_[node] = position++] = node;
  }
}

}  // namespace fusewell
