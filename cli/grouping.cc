#include "cli/grouping.h"

#include <algorithm>
#include <map>

#include "graph/status.h"
#include "graph/text.h"

namespace fusewell::cli {
namespace {

using Substitution = std::function<Expr(const std::string&)>;

// By Fusewell, or by ONNX's shape inference.
bool IsMadeUp(const std::string& symbol) {
  return symbol.starts_with('?') || symbol.starts_with("unk__");
}

Substitution BroadcastPartners(const Graph& graph) {
  std::map<std::string, std::string> partners;
  const auto resolve = [](const auto& map, std::string symbol) {
    while (map.contains(symbol)) symbol = map.at(symbol);
    return Expr::Symbol(symbol);
  };
  for (ValueId id = 0; id < graph.size(); ++id) {
    for (const Expr& dim : graph[id].type.shape.value_or(Shape{})) {
      const std::set<std::string> symbols =
          dim.Substitute([&](const std::string& s) { return resolve(partners, s); }).Symbols();
      if (symbols.size() < 2) continue;
      const auto named = std::ranges::find_if_not(symbols, IsMadeUp);
      const std::string& partner = named != symbols.end() ? *named : *symbols.begin();
      const Expr plain = Expr::Symbol(partner);
      // Only a maximum of symbols comes from broadcasting.
      if (dim.Substitute([&](const std::string&) { return plain; }) != plain) continue;
      for (const std::string& symbol : symbols) {
        if (symbol != partner && IsMadeUp(symbol)) partners[symbol] = partner;
      }
    }
  }
  return [=](const std::string& symbol) { return resolve(partners, symbol); };
}

absl::StatusOr<Graph> Substituted(const Graph& graph, const Substitution& substitution) {
  std::vector<std::optional<Shape>> shapes;
  for (const ValueId input : graph.inputs()) {
    std::optional<Shape>& shape = shapes.emplace_back(graph[input].type.shape);
    if (!shape) continue;
    for (Expr& dim : *shape) dim = dim.Substitute(substitution);
  }
  return graph.WithShapes(shapes);
}

// Returns the new formula, with the made-up symbols that remain numbered in order.
absl::StatusOr<std::string> Simplify(FusedGroup& group) {
  FW_ASSIGN_OR_RETURN(const Graph written, ParseGraph(group.formula));
  const Substitution partners = BroadcastPartners(written);
  FW_ASSIGN_OR_RETURN(const Graph plain, Substituted(written, partners));
  group.formula = ToText(plain);
  group.bytes_before = group.bytes_before.Substitute(partners);
  group.bytes_after = group.bytes_after.Substitute(partners);

  std::map<std::string, size_t> numbers;
  const auto number = [&](const std::string& symbol) {
    if (!IsMadeUp(symbol)) return Expr::Symbol(symbol);
    return Expr::Symbol(absl::StrCat("?", numbers.emplace(symbol, numbers.size()).first->second));
  };
  FW_ASSIGN_OR_RETURN(const Graph numbered, Substituted(plain, number));
  return ToText(numbered);
}

}  // namespace

std::vector<int> MergeAlike(std::vector<FusedGroup>& groups) {
  std::vector<FusedGroup> merged;
  std::vector<int> origins;
  std::map<std::string, size_t> indices;
  for (int i = 0; i < std::ssize(groups); ++i) {
    FusedGroup& group = groups[i];
    const std::string formula = Simplify(group).value_or(group.formula);
    const auto [index, is_new] = indices.emplace(
        absl::StrCat(group.op, " ", group.meaning, " ", group.instances[0].size(), " ", formula),
        merged.size());
    if (is_new) {
      merged.push_back(std::move(group));
      origins.push_back(i);
    } else {
      std::ranges::move(group.instances, std::back_inserter(merged[index->second].instances));
    }
  }
  groups = std::move(merged);
  return origins;
}

}  // namespace fusewell::cli
