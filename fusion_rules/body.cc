#include "fusion_rules/body.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "ops/loop_nest.h"

namespace fusewell {
namespace {

// Finds what a set of nodes reads: a body's inputs and its support.
class Cutter {
 public:
  Cutter(const Imported& imported, Nodes nodes) : imported_(imported), nodes_(nodes) {}

  Body Run() && {
    for (const int node : nodes_) Read(node);
    // A constant that one node leaves out and another reads is an input.
    std::erase_if(body_.support, [&](int node) {
      return std::ranges::any_of(
          body_.inputs, [&](int value) { return imported_.values[value].producer == node; });
    });
    return std::move(body_);
  }

 private:
  void Read(int node) {
    for (const int value : imported_.nodes[node].inputs) {
      const ImportedValue& info = imported_.values[value];
      if (absl::c_linear_search(nodes_, info.producer)) continue;
      if (!info.folded && !IsUnusedConstant(node, info.primitive)) {
        if (!absl::c_linear_search(body_.inputs, value)) body_.inputs.push_back(value);
      } else if (info.producer != kAbsent && !absl::c_linear_search(body_.support, info.producer)) {
        Read(info.producer);  // The importer has bounded the depth.
        body_.support.push_back(info.producer);
      }
    }
  }

  // Such as a scale of ones, which the node's formula leaves out.
  bool IsUnusedConstant(int node, ValueId value) const {
    if (imported_.graph[value].op != Op::kConstant) return false;
    for (ValueId id = imported_.nodes[node].first; id < imported_.nodes[node].end; ++id) {
      if (absl::c_linear_search(imported_.graph[id].args, value)) return false;
    }
    return true;
  }

  const Imported& imported_;
  Nodes nodes_;
  Body body_;
};

void AppendNumber(std::string& key, int64_t number) {
  // Seven bits at a time.
  auto bits = static_cast<uint64_t>(number);
  for (; bits >= 0x80; bits >>= 7) key += static_cast<char>(bits | 0x80);
  key += static_cast<char>(bits);
}

template <typename List>
void AppendList(std::string& key, const List& list) {
  AppendNumber(key, std::ssize(list));
  for (const int64_t number : list) AppendNumber(key, number);
}

}  // namespace

ValueId Body::ValueOf(const Imported& imported, int host_value) const {
  const auto found = std::ranges::find(origins, imported.values[host_value].primitive);
  return found == origins.end() ? -1 : static_cast<ValueId>(found - origins.begin());
}

Body CutOut(const Dataflow& flow, Nodes nodes, Results results) {
  const Imported& imported = flow.imported();
  Body body = Cutter(imported, nodes).Run();
  for (const int node : nodes) {
    for (const int value : flow.host().nodes[node].outputs) {
      if (value != kAbsent && (results == Results::kAll || flow.IsReadOutside(value, nodes))) {
        body.outputs.push_back(value);
      }
    }
  }
  const auto primitives = [&](const std::vector<int>& values) {
    std::vector<ValueId> ids;
    ids.reserve(values.size());
    for (const int value : values) ids.push_back(imported.values[value].primitive);
    return ids;
  };
  body.graph =
      imported.graph.Extract(primitives(body.inputs), primitives(body.outputs), &body.origins);
  return body;
}

std::vector<int> SupportOf(const Imported& imported, Nodes nodes) {
  return Cutter(imported, nodes).Run().support;
}

std::optional<Graph> GuessRanks(const Graph& graph) {
  const auto has_rank = [&](ValueId id) { return graph[id].type.shape.has_value(); };
  if (std::ranges::all_of(graph.inputs(), has_rank)) return std::nullopt;
  std::optional<Graph> valid;
  for (const int rank : {4, 3, 5, 2, 6, 8, 1}) {
    Shape guess;
    for (int axis = 0; axis < rank; ++axis) guess.push_back(Expr::Symbol(absl::StrCat("?", axis)));
    std::vector<std::optional<Shape>> shapes;
    for (const ValueId id : graph.inputs())
      shapes.emplace_back(graph[id].type.shape.value_or(guess));
    absl::StatusOr<Graph> guessed = graph.WithShapes(shapes);
    if (!guessed.ok()) continue;
    if (LoopNest::Of(*guessed)) return *std::move(guessed);
    if (!valid) valid = *std::move(guessed);
  }
  return valid;
}

std::string KeyOf(const Graph& graph) {
  std::string key;
  std::vector<Expr> symbols;
  const auto number_of = [&](const Expr& symbol) {
    if (!absl::c_linear_search(symbols, symbol)) symbols.push_back(symbol);
    return std::ranges::find(symbols, symbol) - symbols.begin();
  };
  const auto rename = [&](const std::string& name) {
    return Expr::Symbol(absl::StrCat("d", number_of(Expr::Symbol(name))));
  };
  for (ValueId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const std::optional<Shape>& shape = node.type.shape;
    key += {static_cast<char>(node.op), static_cast<char>(node.keep),
            static_cast<char>(node.type.dtype), static_cast<char>(shape ? shape->size() : 255)};
    AppendList(key, node.args);
    AppendList(key, node.axes);
    for (size_t i = 0; shape && i < shape->size(); ++i) {
      const Expr& dim = (*shape)[i];
      if (const std::optional<int64_t> extent = dim.constant()) {
        AppendNumber(key += 'c', *extent);
      } else if (absl::c_linear_search(symbols, dim) || dim.symbol()) {
        AppendNumber(key += 's', number_of(dim));
      } else {
        absl::StrAppend(&key, "e", dim.Substitute(rename).ToString(), ";");
      }
    }
    if (node.constant) key += node.constant->bytes();
  }
  AppendList(key, graph.outputs());
  return key;
}

}  // namespace fusewell
