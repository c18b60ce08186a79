#include "dialects/ge/scopes.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"

namespace fusewell {
namespace {

// Each node keeps the set of its branches, so a chain of Switches would take quadratic memory.
constexpr size_t kMaxBranches = 256;
constexpr int kTooManyBranches = -1;

// In TensorFlow 1's control flow a node behind a Switch does not run unless its branch is taken. A
// fused node would make results from outside the branch wait for it too.
class Branches {
 public:
  explicit Branches(const HostGraph& host)
      : host_(host), of_value_(host.values.size()), of_node_(host.nodes.size()) {}

  // 0 for a node that always runs; else a number for the set of branches that it needs.
  int Visit(int index) {
    const HostNode& node = host_.nodes[index];
    const bool merges = node.op == "Merge" || node.op == "RefMerge";
    std::optional<int> needs;
    for (const int value : node.inputs) {
      if (value != kAbsent)
        needs = Combine(needs.value_or(of_value_[value]), of_value_[value], merges);
    }
    int all = needs.value_or(0);
    for (const int source : node.after) all = Combine(all, of_node_[source], false);

    const bool switches =
        (node.op == "Switch" || node.op == "RefSwitch") && node.inputs.size() == 2;
    for (int port = 0; port < std::ssize(node.outputs); ++port) {
      of_value_[node.outputs[port]] =
          switches ? Combine(all, Number({{node.inputs[1], port}}), false) : all;
    }
    return of_node_[index] = all;
  }

 private:
  using Set = std::set<std::pair<int, int>>;  // Of a predicate and the port that it selects.

  int Number(Set set) {
    if (set.size() > kMaxBranches) return kTooManyBranches;
    const auto [entry, is_new] = numbers_.emplace(std::move(set), sets_.size());
    if (is_new) sets_.push_back(&entry->first);
    return entry->second;
  }

  int Combine(int a, int b, bool either) {
    if (a == b) return a;
    if (a == kTooManyBranches || b == kTooManyBranches) return kTooManyBranches;
    Set set;
    if (either) {
      std::ranges::set_intersection(*sets_[a], *sets_[b], std::inserter(set, set.end()));
    } else {
      std::ranges::set_union(*sets_[a], *sets_[b], std::inserter(set, set.end()));
    }
    return Number(std::move(set));
  }

  const HostGraph& host_;
  std::vector<int> of_value_;
  std::vector<int> of_node_;
  std::map<Set, int> numbers_ = {{Set(), 0}};
  std::vector<const Set*> sets_ = {&numbers_.begin()->first};
};

}  // namespace

void AssignGeScopes(HostGraph& host, absl::Span<const int> order) {
  Branches branches(host);
  for (const int index : order) {
    HostNode& node = host.nodes[index];
    std::vector<std::string> parts;
    for (const std::string_view name : kGeScopeAttributes) {
      const auto found = node.attributes.find(name);
      if (found != node.attributes.end())
        parts.push_back(absl::StrCat(name, " = ", ToString(found->second)));
    }
    if (const int branch = branches.Visit(index); branch == kTooManyBranches) {
      node.pinned = absl::StrCat("it lies behind more than ", kMaxBranches, " Switch branches");
    } else if (branch != 0) {
      parts.push_back(absl::StrCat("branch ", branch, " of a Switch"));
    }
    node.scope = absl::StrJoin(parts, ", ");
  }
}

}  // namespace fusewell
