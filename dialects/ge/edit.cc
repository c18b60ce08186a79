#include "dialects/ge/edit.h"

#include <algorithm>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "dialects/ge/new_node.h"
#include "dialects/ge/port_types.h"
#include "dialects/ge/scopes.h"
#include "fusion_rules/order.h"
#include "graph/status.h"

namespace fusewell {
namespace {

std::vector<int> SourcesOf(const GeNewNode& node) {
  std::vector<int> sources = node.after;
  for (const GeNewPort& input : node.inputs) {
    if (input.peer) sources.push_back(input.peer->node);
  }
  return sources;
}

class Planner {
 public:
  Planner(const GeGraph& graph, const GeImport& imported, const Patch& patch)
      : graph_(graph),
        imported_(imported),
        host_(imported.host),
        patch_(patch),
        is_removed_(host_.nodes.size()),
        heirs_(host_.nodes.size()) {
    for (const HostNode& node : host_.nodes) names_.insert(node.name);
  }

  GeEdit Run() && {
    for (const Replacement& replacement : patch_.replacements) Replace(replacement);
    RemoveDeadNodes();
    // A replacement may read the results of a later one, so sources are looked up last.
    for (size_t i = 0; i < reads_.size(); ++i) {
      for (size_t port = 0; port < reads_[i].size(); ++port) {
        if (reads_[i][port] != kAbsent) edit_.added[i].inputs[port].peer = EndOf(reads_[i][port]);
      }
    }
    for (size_t i = 0; i < patch_.replacements.size(); ++i)
      InheritControlEdges(patch_.replacements[i], edit_.fusions[i]);
    for (int node = 0; node < std::ssize(host_.nodes); ++node) {
      if (!is_removed_[node]) Relink(node);
    }
    ListOutputs();
    FW_ASSERT(LeavesNoCycle());
    return std::move(edit_);
  }

 private:
  bool IsOld(int value) const { return value >= 0 && value < std::ssize(host_.values); }
  const HostValue& NewValue(int value) const {
    return patch_.new_values.at(value - host_.values.size());
  }
  GeNewNode& Added(int node) { return edit_.added[node - host_.nodes.size()]; }

  GeEnd EndOf(int value) const {
    if (const auto found = new_ends_.find(value); found != new_ends_.end()) return found->second;
    FW_ASSERT(IsOld(value) && !is_removed_[old_ends_[value].node]);
    return old_ends_[value];
  }

  GeDesc DescOfValue(int value) const {
    if (value == kAbsent) return DescOf(Type{});
    if (!IsOld(value)) return DescOf(NewValue(value).type);
    const GeNode& producer = graph_.nodes[old_ends_[value].node];
    const GeDesc& desc = producer.outputs[old_ends_[value].index];
    return producer.constant && !desc.inferred ? producer.constant->desc : desc;
  }

  void Remove(int node) {
    is_removed_[node] = true;
    edit_.removed.push_back(node);
  }

  // A constant stays for the sake of a control edge to a node that stays.
  void RemoveDeadNodes() {
    const absl::flat_hash_set<int> dead(patch_.dead_nodes.begin(), patch_.dead_nodes.end());
    absl::flat_hash_set<int> awaited;
    for (int node = 0; node < std::ssize(host_.nodes); ++node) {
      if (is_removed_[node] || dead.contains(node)) continue;
      awaited.insert(imported_.after[node].begin(), imported_.after[node].end());
    }
    for (const int node : patch_.dead_nodes) {
      if (!awaited.contains(node) || !IsGeConstant(host_.nodes[node].op)) Remove(node);
    }
  }

  std::string UniqueName(const std::string& wanted) {
    std::string name = wanted;
    for (int i = 1; !names_.insert(name).second; ++i) name = absl::StrCat(wanted, "_", i);
    return name;
  }

  int Add(GeNewNode node, const std::vector<int>& inputs, const std::vector<int>& outputs) {
    const int number = static_cast<int>(host_.nodes.size() + edit_.added.size());
    for (int port = 0; port < std::ssize(outputs); ++port)
      new_ends_[outputs[port]] = {number, port};
    edit_.added.push_back(std::move(node));
    reads_.push_back(inputs);
    return number;
  }

  void AddConstant(int value, int place) {
    GeNewNode node = {.name = UniqueName(host_.nodes[place].name + "/Const"),
                      .type = "Const",
                      .outputs = {{"y", DescOfValue(value)}},
                      .attributes = {{"value", NewValue(value).constant}},
                      .place = place};
    Add(std::move(node), {}, {value});
  }

  int Emit(const HostNode& emitted, int last) {
    const auto first_old =
        std::ranges::find_if(emitted.outputs, [&](int value) { return IsOld(value); });
    const bool takes_over = first_old != emitted.outputs.end();
    GeNewNode node = {.place = takes_over ? old_ends_[*first_old].node : last};
    const HostNode& old = host_.nodes[node.place];
    // A name passes on only if every port of the old node keeps its meaning.
    const bool inherits =
        takes_over && first_old == emitted.outputs.begin() && old.outputs.size() == 1;
    node.name = inherits ? old.name : UniqueName(absl::StrCat(old.name, "/", emitted.op));
    for (const int value : emitted.inputs) {
      if (value != kAbsent && !IsOld(value) && !new_ends_.contains(value) &&
          NewValue(value).constant)
        AddConstant(value, node.place);
      node.inputs.push_back({.desc = DescOfValue(value)});
    }
    for (const int value : emitted.outputs) {
      node.outputs.push_back({.desc = DescOfValue(value)});
      if (IsOld(value)) node.outputs.back().peer = old_ends_[value];
    }
    CompleteGeNode(emitted, node);
    for (const std::string_view name : kGeScopeAttributes) {
      if (const auto found = old.attributes.find(name); found != old.attributes.end())
        node.attributes.insert(*found);
    }
    return Add(std::move(node), emitted.inputs, emitted.outputs);
  }

  void Replace(const Replacement& replacement) {
    GeFusion fusion = {.before = replacement.nodes};
    for (const HostNode& emitted : replacement.emitted)
      fusion.after.push_back(Emit(emitted, replacement.nodes.back()));
    for (const int node : replacement.nodes) {
      FW_ASSERT(host_.nodes[node].pinned.empty());
      Remove(node);
      heirs_[node] = fusion.after.back();
    }
    edit_.fusions.push_back(std::move(fusion));
  }

  // The nodes of the edited graph that must have run when all of `pending` would have.
  std::set<int> StandIns(std::vector<int> pending) const {
    std::set<int> nodes;
    absl::flat_hash_set<int> seen;
    while (!pending.empty()) {
      const int node = pending.back();
      pending.pop_back();
      if (!seen.insert(node).second) continue;
      if (!is_removed_[node] || heirs_[node]) {
        nodes.insert(heirs_[node].value_or(node));
        continue;
      }
      pending.insert(pending.end(), imported_.after[node].begin(), imported_.after[node].end());
      for (const int value : host_.nodes[node].inputs) {
        if (value != kAbsent) pending.push_back(old_ends_[value].node);
      }
    }
    return nodes;
  }

  void InheritControlEdges(const Replacement& replacement, const GeFusion& fusion) {
    std::vector<int> sources;
    for (const std::vector<int>* nodes : {&replacement.nodes, &replacement.support}) {
      for (const int node : *nodes)
        sources.insert(sources.end(), host_.nodes[node].after.begin(),
                       host_.nodes[node].after.end());
    }
    std::set<int> after = StandIns(std::move(sources));
    after.erase(fusion.after.back());
    for (const int node : fusion.after) {
      Added(node).after.assign(after.begin(), after.end());
      for (const int source : SourcesOf(Added(node))) needed_.emplace(fusion.after.back(), source);
    }
  }

  void Relink(int index) {
    const HostNode& node = host_.nodes[index];
    for (int port = 0; port < std::ssize(node.inputs); ++port) {
      const int value = node.inputs[port];
      if (value != kAbsent && EndOf(value) != old_ends_[value])
        edit_.links.push_back({EndOf(value), {index, port}});
    }
    const std::vector<int>& after = IsGeConstant(node.op) ? imported_.after[index] : node.after;
    std::vector<int> lost = after;
    std::erase_if(lost, [&](int source) { return !is_removed_[source]; });
    for (const int source : StandIns(std::move(lost))) {
      if (std::ranges::count(after, source) > 0) continue;
      // Folding a shape leaves a constant that waits for the tensor. Its readers wait by
      // themselves.
      if (IsGeConstant(node.op) && needed_.contains({source, index})) continue;
      edit_.links.push_back({{source, kGeControl}, {index, kGeControl}});
    }
  }

  // Implied outputs are written down once a new node's spare results would count among them.
  void ListOutputs() {
    const bool spell_out = imported_.outputs_are_implied &&
                           std::ranges::any_of(edit_.added, [](const GeNewNode& node) {
                             return node.outputs.size() > 1;
                           });
    const auto moved = [&](int value) { return new_ends_.contains(value); };
    if (!spell_out && std::ranges::none_of(imported_.listed, moved)) return;
    std::vector<GeEnd>& outputs = edit_.outputs.emplace();
    for (const int value : spell_out ? host_.outputs : imported_.listed)
      outputs.push_back(EndOf(value));
  }

  bool LeavesNoCycle() const {
    HostGraph edited;
    for (int index = 0; index < std::ssize(host_.nodes); ++index) {
      std::vector<int>& sources = edited.nodes.emplace_back().after;
      if (is_removed_[index]) continue;
      sources = imported_.after[index];
      for (const int value : host_.nodes[index].inputs) {
        if (value != kAbsent) sources.push_back(old_ends_[value].node);
      }
    }
    for (const GeNewNode& node : edit_.added) edited.nodes.push_back({.after = SourcesOf(node)});
    for (const GeLink& link : edit_.links)
      edited.nodes[link.to.node].after.push_back(link.from.node);
    return TopologicalOrder(edited).ok();
  }

  const GeGraph& graph_;
  const GeImport& imported_;
  const HostGraph& host_;
  const Patch& patch_;
  GeEdit edit_;
  const std::vector<GeEnd>& old_ends_ = imported_.ends;
  absl::flat_hash_map<int, GeEnd> new_ends_;  // Of the values that added nodes produce.
  std::vector<std::vector<int>> reads_;       // The input values of each added node.
  std::vector<bool> is_removed_;
  std::vector<std::optional<int>> heirs_;  // The added node that does a replaced node's work.
  std::set<std::pair<int, int>> needed_;   // An heir, and a node that its replacement waits for.
  absl::flat_hash_set<std::string> names_;
};

}  // namespace

GeEdit PlanGeEdit(const GeGraph& graph, const GeImport& imported, const Patch& patch) {
  return Planner(graph, imported, patch).Run();
}

}  // namespace fusewell
