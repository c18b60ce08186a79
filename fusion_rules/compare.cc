#include "fusion_rules/compare.h"

#include <algorithm>

#include "fusion_rules/cone.h"
#include "fusion_rules/expansion.h"
#include "fusion_rules/verify.h"
#include "graph/text.h"

namespace fusewell {
namespace {

// Symbols are not compared: a host makes up names for the dimensions that have none.
bool SameDeclaredType(const Type& a, const Type& b) {
  if (a.dtype != b.dtype || a.shape.has_value() != b.shape.has_value()) return false;
  return !a.shape || std::ranges::equal(*a.shape, *b.shape, {}, &Expr::constant, &Expr::constant);
}

std::string Became(const Type& a, const Type& b) {
  return absl::StrCat("its type ", ToString(a), " became ", ToString(b));
}

}  // namespace

absl::Status Comparer::Compare(const std::string& graph, Side before, Side after) {
  graph_ = graph;
  FW_RETURN_IF_ERROR(Pair(before, after));
  CompareInterfaces(before, after);
  FW_RETURN_IF_ERROR(CompareWeights(before, after));
  CompareNodes(before, after);
  return absl::OkStatus();
}

void Comparer::Note(std::string name, std::string reason) {
  result_.differences.push_back({graph_, std::move(name), std::move(reason)});
}

void Comparer::CompareInterfaces(const Side& before, const Side& after) {
  const auto compare = [&](std::string_view kind, const std::vector<int>& a,
                           const std::vector<int>& b) {
    for (size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
      if (i >= a.size()) {
        Note(after.host.values[b[i]].name, absl::StrCat("it is a new ", kind));
      } else if (i >= b.size() || before.values[a[i]].partner != b[i]) {
        Note(before.host.values[a[i]].name, absl::StrCat("it is no longer ", kind, " ", i));
      } else if (before.values[a[i]].renamed) {
        Note(before.host.values[a[i]].name,
             absl::StrCat("this ", kind, " is now named '", after.host.values[b[i]].name, "'"));
      }
    }
  };
  compare("input", before.host.inputs, after.host.inputs);
  compare("output", before.host.outputs, after.host.outputs);
}

absl::Status Comparer::CompareWeights(const Side& before, const Side& after) {
  for (int a = 0; a < std::ssize(before.values); ++a) {
    const int b = before.values[a].partner;
    if (b == Side::kNone || before.values[a].producer != Side::kNone) continue;
    const HostValue& value = before.host.values[a];
    const Type& new_type = after.host.values[b].type;
    // The type of a value from an enclosing graph is inferred, and is checked there.
    const bool is_declared = value.is_constant || std::ranges::count(before.host.inputs, a) > 0;
    if (!is_declared) continue;
    if (!SameDeclaredType(value.type, new_type)) {
      Note(value.name, Became(value.type, new_type));
      continue;
    }
    FW_ASSIGN_OR_RETURN(const std::string old_bytes, before.read_constant(a));
    FW_ASSIGN_OR_RETURN(const std::string new_bytes, after.read_constant(b));
    if (old_bytes == new_bytes) {
      if (!old_bytes.empty()) ++result_.equal_weights;
    } else {
      Note(value.name, value.is_constant ? "its elements differ" : "its default differs");
    }
  }
  return absl::OkStatus();
}

void Comparer::CompareNodes(const Side& before, const Side& after) {
  result_.unchanged_nodes += std::ranges::count(after.nodes, true, &Side::Node::unchanged);
  // A node with results matters only through them. One without is there for its effect.
  for (const Side* side : {&before, &after}) {
    for (size_t i = 0; i < side->nodes.size(); ++i) {
      const HostNode& node = side->host.nodes[i];
      if (side->nodes[i].unchanged || !node.outputs.empty()) continue;
      Note(node.name,
           absl::StrCat("this ", node.op, " node of the ", side == &before ? "first" : "second",
                        " file has no equal in the other"));
    }
  }

  // The results of one new node are checked together, as its kernel computes them.
  std::map<int, std::vector<int>> roots_by_position;
  for (int a = 0; a < std::ssize(before.values); ++a) {
    const int b = before.values[a].partner;
    if (b == Side::kNone || after.values[b].producer == Side::kNone) continue;
    const Side::Node& producer = after.nodes[after.values[b].producer];
    if (!producer.unchanged) roots_by_position[producer.position].push_back(a);
  }
  int64_t done = 0;
  for (const auto& [position, roots] : roots_by_position) {
    if (const std::optional<Refusal> refusal = CompareRewrite(before, after, roots)) {
      Note(before.host.values[roots.back()].name, refusal->reason);
    } else {
      ++result_.equal_rewrites;
    }
    if (progress_) progress_(++done, std::ssize(roots_by_position));
  }
}

std::optional<Refusal> Comparer::CompareRewrite(const Side& before, const Side& after,
                                                const std::vector<int>& roots) {
  const OrRefusal<Cones> cones = CutCones(before, after, roots);
  if (!cones) return cones.refusal();
  for (size_t i = 0; i < roots.size(); ++i) {
    const Type& a = cones->before[cones->before.outputs()[i]].type;
    const Type& b = cones->after[cones->after.outputs()[i]].type;
    if (a.dtype != b.dtype) return Refusal{Became(a, b)};
  }

  const std::string old_text = ToText(cones->before);
  const std::string new_text = ToText(cones->after);
  const auto [verdict, is_new] = verdicts_.try_emplace(absl::StrCat(old_text, "\n\n", new_text));
  if (is_new) {
    ++result_.distinct_rewrites;
    verdict->second = Verify(cones->before, cones->after);
  }
  return verdict->second;
}

}  // namespace fusewell
