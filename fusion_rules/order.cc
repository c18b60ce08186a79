#include "fusion_rules/order.h"

#include <algorithm>
#include <numeric>

#include "absl/container/inlined_vector.h"
#include "graph/status.h"

namespace fusewell {
namespace {

using Edges = std::vector<absl::InlinedVector<int, 4>>;  // Per node, other nodes.

absl::StatusOr<Edges> Predecessors(const HostGraph& host) {
  std::vector<int> producers(host.values.size(), kAbsent);
  for (int n = 0; n < std::ssize(host.nodes); ++n) {
    for (const int value : host.nodes[n].outputs) {
      if (value == kAbsent) continue;
      if (producers[value] != kAbsent) {
        return Invalid("two nodes write '", host.values[value].name, "'");
      }
      producers[value] = n;
    }
  }
  Edges before(host.nodes.size());
  for (size_t n = 0; n < host.nodes.size(); ++n) {
    const HostNode& node = host.nodes[n];
    for (const std::vector<int>* reads : {&node.inputs, &node.captures}) {
      for (const int value : *reads) {
        if (value != kAbsent && producers[value] != kAbsent) before[n].push_back(producers[value]);
      }
    }
    before[n].insert(before[n].end(), node.after.begin(), node.after.end());
  }
  return before;
}

// Depth first from each root in turn, without recursion.
absl::StatusOr<std::vector<int>> PostOrder(const HostGraph& host, const Edges& before,
                                           const std::vector<int>& roots) {
  enum State : uint8_t { kNew, kOpen, kDone };
  std::vector<State> states(before.size(), kNew);
  std::vector<int> order;
  std::vector<std::pair<int, size_t>> stack;
  for (const int root : roots) {
    if (states[root] == kNew) stack.emplace_back(root, 0);
    while (!stack.empty()) {
      const int node = stack.back().first;
      const size_t next = stack.back().second++;
      states[node] = next < before[node].size() ? kOpen : kDone;
      if (states[node] == kDone) {
        order.push_back(node);
        stack.pop_back();
      } else if (states[before[node][next]] == kOpen) {
        return Invalid("the graph has a cycle through '", NameOf(host, node), "'");
      } else if (states[before[node][next]] == kNew) {
        stack.emplace_back(before[node][next], 0);
      }
    }
  }
  return order;
}

std::vector<int> AllNodes(const HostGraph& host) {
  std::vector<int> nodes(host.nodes.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

}  // namespace

absl::StatusOr<std::vector<int>> StableOrder(const HostGraph& host) {
  FW_ASSIGN_OR_RETURN(const Edges before, Predecessors(host));
  return PostOrder(host, before, AllNodes(host));
}

absl::StatusOr<std::vector<int>> TopologicalOrder(const HostGraph& host) {
  FW_ASSIGN_OR_RETURN(Edges before, Predecessors(host));
  std::vector<int> roots = AllNodes(host);
  FW_ASSIGN_OR_RETURN(const std::vector<int> any_order, PostOrder(host, before, roots));

  // The deepest operand goes first, so that no long chain lands amid the nodes of one formula.
  std::vector<int> depths(before.size());
  std::vector<bool> read(before.size());
  for (const int node : any_order) {
    for (const int earlier : before[node]) {
      depths[node] = std::max(depths[node], depths[earlier] + 1);
      read[earlier] = true;
    }
    const auto deeper = [&](int a, int b) { return depths[a] > depths[b]; };
    if (!std::ranges::is_sorted(before[node], deeper)) {
      std::ranges::stable_sort(before[node], deeper);
    }
  }
  std::erase_if(roots, [&](int node) { return read[node]; });
  return PostOrder(host, before, roots);
}

}  // namespace fusewell
