#include "fusion_rules/cone.h"

#include <algorithm>
#include <map>
#include <set>

#include "fusion_rules/expansion.h"

namespace fusewell {
namespace {

// Between equal graphs the frontiers meet within a few steps. This bounds the search otherwise.
constexpr int kMaxConeSteps = 64;

// One side's nodes behind some values. Paired values are named by their number in `before`.
class Walk {
 public:
  Walk(const Side& side, bool is_before) : side_(side), is_before_(is_before) {}

  // Takes in the producer of `value`, and all that lies between it and other paired values.
  std::optional<Refusal> Open(int value) {
    std::vector<int> stack = {value};
    while (!stack.empty()) {
      const int next = stack.back();
      stack.pop_back();
      if (auto refusal = Take(next, stack)) return refusal;
    }
    std::erase_if(frontier_, [&](const auto& entry) { return computed_.contains(entry.first); });
    return std::nullopt;
  }

  // The paired values that are read, and whether for more than their shape.
  const std::map<int, bool>& frontier() const { return frontier_; }
  const std::map<int, int>& nodes_by_position() const { return nodes_; }

 private:
  std::string_view name() const { return is_before_ ? "the first file" : "the second file"; }
  int PairOf(int value) const { return is_before_ ? value : side_.values[value].partner; }

  std::optional<Refusal> Take(int value, std::vector<int>& stack) {
    const int index = side_.values[value].producer;
    if (index == Side::kNone) {
      if (side_.values[value].is_static) return std::nullopt;
      return Refuse("only ", name(), " has '", side_.host.values[value].name, "'");
    }
    const HostNode& node = side_.host.nodes[index];
    if (!side_.nodes[index].expands) {
      return Refuse(Describe(node), " of ", name(), " has no equal in the other, and Fusewell ",
                    "does not know what it computes");
    }
    if (!nodes_.emplace(side_.nodes[index].position, index).second) return std::nullopt;

    for (const int output : node.outputs) {
      if (output != kAbsent && side_.values[output].partner != Side::kNone) {
        computed_.insert(PairOf(output));
      }
    }
    for (const int input : node.inputs) {
      if (input == kAbsent) continue;
      if (side_.values[input].is_static || side_.values[input].partner == Side::kNone) {
        stack.push_back(input);
      } else {
        frontier_[PairOf(input)] |= !side_.values[value].is_static;
      }
    }
    return std::nullopt;
  }

  const Side& side_;
  bool is_before_;
  std::map<int, int> nodes_;
  std::map<int, bool> frontier_;
  std::set<int> computed_;
};

// The latest value that one side reads, the other does not, and both can look behind. A rewrite
// may recompute a value that survives for other readers, or read past a copy.
int LatestOneSidedValue(const Side& before, const Side& after, const Walk& a, const Walk& b) {
  int latest = Side::kNone;
  int latest_position = -1;
  for (const auto& [walk, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    for (const auto& [value, reads_data] : walk->frontier()) {
      const int old_producer = before.values[value].producer;
      if (!reads_data || other->frontier().contains(value) || old_producer == Side::kNone) continue;
      const Side::Node& node = before.nodes[old_producer];
      const int new_producer = after.values[before.values[value].partner].producer;
      if (node.expands && after.nodes[new_producer].expands && node.position > latest_position) {
        latest = value;
        latest_position = node.position;
      }
    }
  }
  return latest;
}

class SymbolRenamer {
 public:
  Type operator()(Type type) {
    if (!type.shape) return type;
    for (Expr& dim : *type.shape) {
      dim = dim.Substitute([&](const std::string& symbol) {
        const auto entry = numbers_.emplace(symbol, numbers_.size()).first;
        return Expr::Symbol(absl::StrCat("d", entry->second));
      });
    }
    return type;
  }

 private:
  std::map<std::string, size_t> numbers_;
};

OrRefusal<Graph> Build(const Side& side, const Walk& walk, const std::vector<int>& inputs,
                       const std::vector<Type>& types, const std::vector<int>& outputs) {
  Expansion cone(side.host, *side.dialect);
  for (size_t i = 0; i < inputs.size(); ++i) cone.BindInput(inputs[i], types[i]);
  for (const auto& [position, index] : walk.nodes_by_position()) {
    const HostNode& node = side.host.nodes[index];
    if (const auto refusal = cone.Expand(node)) {
      return Refuse(Describe(node), " cannot be run alone: ", refusal->reason);
    }
  }
  std::vector<ValueId> results;
  results.reserve(outputs.size());
  for (const int value : outputs) results.push_back(cone.IdOf(value));
  return cone.graph().Extract(cone.graph().inputs(), results);
}

std::vector<int> PartnersOf(const Side& side, std::vector<int> values) {
  for (int& value : values) value = side.values[value].partner;
  return values;
}

}  // namespace

OrRefusal<Cones> CutCones(const Side& before, const Side& after, const std::vector<int>& roots) {
  Walk a(before, true);
  Walk b(after, false);
  const auto open = [&](int value) {
    const std::optional<Refusal> refusal = b.Open(before.values[value].partner);
    return refusal ? refusal : a.Open(value);
  };
  for (const int root : roots) {
    if (auto refusal = open(root)) return *refusal;
  }
  for (int step = 0; step < kMaxConeSteps; ++step) {
    const int value = LatestOneSidedValue(before, after, a, b);
    if (value == Side::kNone) break;
    if (auto refusal = open(value)) return *refusal;
  }

  // Inputs go in the order of their first use, which repeated layers share.
  std::vector<int> inputs;
  std::set<int> seen;
  const auto add_input = [&](int value) {
    const bool is_read = a.frontier().contains(value) || b.frontier().contains(value);
    if (is_read && seen.insert(value).second) inputs.push_back(value);
  };
  for (const auto& [position, index] : a.nodes_by_position()) {
    std::ranges::for_each(before.host.nodes[index].inputs, add_input);
  }
  for (const auto& [value, reads_data] : b.frontier()) add_input(value);

  SymbolRenamer rename;
  std::vector<Type> types;
  types.reserve(inputs.size());
  for (const int value : inputs) types.push_back(rename(before.values[value].type));

  OrRefusal<Graph> old_cone = Build(before, a, inputs, types, roots);
  if (!old_cone) return old_cone.refusal();
  OrRefusal<Graph> new_cone =
      Build(after, b, PartnersOf(before, inputs), types, PartnersOf(before, roots));
  if (!new_cone) return new_cone.refusal();
  return Cones{std::move(*old_cone), std::move(*new_cone)};
}

}  // namespace fusewell
