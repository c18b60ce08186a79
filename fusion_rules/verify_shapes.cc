#include "fusion_rules/verify_shapes.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "graph/axes.h"
#include "graph/status.h"

namespace fusewell {
namespace {

using Shapes = std::vector<std::optional<Shape>>;

// Other dimensions get different extents up to this, so that a wrong axis shows.
constexpr int64_t kSmallExtent = 5;

Ints DimsOf(const Node& node) { return StaticDims(node.type.shape.value()).value(); }

// The nodes of `graph` on these input shapes, as far as they can be inferred.
Graph InferPrefix(const Graph& graph, const Shapes& shapes) {
  Graph prefix;
  for (ValueId id = 0; id < graph.size(); ++id) {
    Node node = graph[id];
    if (node.op == Op::kInput) node.type.shape = shapes[prefix.inputs().size()];
    if (!prefix.Add(std::move(node)).ok()) break;
  }
  return prefix;
}

std::optional<Trial> MakeTrial(const Graph& before, const Graph& after, const Shapes& shapes) {
  absl::StatusOr<Graph> first = before.WithShapes(shapes);
  absl::StatusOr<Graph> second = after.WithShapes(shapes);
  if (!first.ok() || !second.ok()) return std::nullopt;
  for (const Graph* graph : {&*first, &*second}) {
    for (ValueId id = 0; id < graph->size(); ++id) {
      const std::optional<Shape>& shape = (*graph)[id].type.shape;
      if (!shape || !StaticDims(*shape)) return std::nullopt;
    }
  }
  return Trial{*std::move(first), *std::move(second)};
}

// Finds values for the symbols of the inputs' shapes.
class Binder {
 public:
  Binder(const Graph& before, const Graph& after, Shapes shapes)
      : before_(before), after_(after), shapes_(std::move(shapes)) {}

  // Takes symbols that meet to be equal, as they are in nearly every model.
  std::optional<Trial> Unified() && {
    while (Unify(before_) || Unify(after_)) {
    }
    Bindings values = FirstGuess();
    return Repair(values) ? MakeTrial(before_, after_, Bound(values)) : std::nullopt;
  }

  // Starts from extents of 1, which broadcast with anything, and enlarges those that it can.
  std::optional<Trial> Grown() const {
    const Bindings wanted = FirstGuess();
    Bindings values;
    for (const auto& [name, value] : wanted) values[name] = 1;
    if (!Repair(values)) return std::nullopt;
    for (const auto& [name, value] : wanted) {
      Bindings changed = values;
      changed[name] *= value;
      if (Progress(changed) == Goal()) values = std::move(changed);
    }
    return MakeTrial(before_, after_, Bound(values));
  }

 private:
  int Goal() const { return before_.size() + after_.size(); }

  // Meets conditions such as "32 divides it", by trying the graph's own numbers.
  bool Repair(Bindings& values) const {
    for (int progress = Progress(values); progress < Goal();) {
      if (!Improve(values, progress)) return false;
    }
    return true;
  }

  std::vector<std::string> Symbols() const {  // In order of appearance.
    std::vector<std::string> symbols;
    for (const std::optional<Shape>& shape : shapes_) {
      for (const Expr& dim : shape.value()) {
        for (const std::string& name : dim.Symbols()) {
          if (std::ranges::count(symbols, name) == 0) symbols.push_back(name);
        }
      }
    }
    return symbols;
  }

  // Replaces `dim` by `value` everywhere, if it is one of the inputs' symbols.
  bool Replace(const Expr& dim, const Expr& value) {
    const std::optional<std::string> symbol = dim.symbol();
    if (!symbol) return false;
    const std::vector<std::string> known = Symbols();
    const auto is_known = [&](const std::string& name) { return std::ranges::count(known, name); };
    const std::set<std::string> used = value.Symbols();
    if (!is_known(*symbol) || used.contains(*symbol) || !std::ranges::all_of(used, is_known)) {
      return false;
    }
    for (std::optional<Shape>& shape : shapes_) {
      for (Expr& each : shape.value()) {
        each = each.Substitute(
            [&](const std::string& name) { return name == symbol ? value : Expr::Symbol(name); });
      }
    }
    return true;
  }

  bool Broadcast(const std::optional<Shape>& a, const std::optional<Shape>& b) {
    if (!a || !b) return false;
    for (auto x = a->rbegin(), y = b->rbegin(); x != a->rend() && y != b->rend(); ++x, ++y) {
      if (*x != 1 && *y != 1 && (Replace(*y, *x) || Replace(*x, *y))) return true;
    }
    return false;
  }

  // A reshape to a static shape: the last symbol takes up all that is left.
  bool Fill(const Shape& from, const Shape& to) {
    const std::optional<int64_t> total = ElementCount(to).constant();
    const Expr count = ElementCount(from);
    const std::set<std::string> symbols = count.Symbols();
    if (!total || symbols.empty()) return false;
    const std::string& first = *symbols.begin();
    if (symbols.size() > 1) return Replace(Expr::Symbol(first), 1);
    const int64_t rest = count.Evaluate({{first, 1}}).value_or(0);
    return rest > 0 && count == Expr::Symbol(first) * rest &&
           Replace(Expr::Symbol(first), *total / rest);
  }

  // Removes one symbol that `graph` ties to something else.
  bool Unify(const Graph& graph) {
    if (Symbols().empty()) return false;
    const Graph inferred = InferPrefix(graph, shapes_);
    for (ValueId id = 0; id < inferred.size(); ++id) {
      const Node& node = inferred[id];
      const std::optional<Shape>& shape = node.type.shape;
      const auto operand = [&](size_t i) -> const auto& { return inferred[node.args[i]]; };
      if (KindOf(node.op) == OpKind::kElementwise) {
        for (size_t i = 1; i < node.args.size(); ++i) {
          for (size_t j = 0; j < i; ++j) {
            if (Broadcast(operand(j).type.shape, operand(i).type.shape)) return true;
          }
        }
      }
      if (node.op == Op::kBroadcast && Broadcast(operand(0).type.shape, operand(1).contents)) {
        return true;
      }
      if (node.op == Op::kReshape && shape && operand(0).type.shape &&
          Fill(*operand(0).type.shape, *shape)) {
        return true;
      }
      // The host may have declared an extent that the inputs alone do not give.
      const std::optional<Shape>& declared = graph[id].type.shape;
      if (!shape || !declared || shape->size() != declared->size()) continue;
      for (size_t i = 0; i < shape->size(); ++i) {
        if ((*declared)[i].constant() && Replace((*shape)[i], (*declared)[i])) return true;
      }
    }
    return false;
  }

  Bindings FirstGuess() const {
    const std::vector<std::string> symbols = Symbols();
    if (symbols.empty()) return {};
    // The long one is the last that is reduced or, with no reduction, the last of all.
    std::string longest = symbols.back();
    const Graph inferred = InferPrefix(before_, shapes_);
    for (ValueId id = 0; id < inferred.size(); ++id) {
      const Shape row = ReducedDims(inferred, id).value_or(Shape());
      if (!row.empty()) longest = row.back().symbol().value_or("");
    }
    Bindings values;
    int64_t next = 0;
    for (const std::string& name : symbols) {
      values[name] = name == longest ? kRowLength : 2 + next++ % (kSmallExtent - 1);
    }
    return values;
  }

  Shapes Bound(const Bindings& values) const {
    Shapes shapes = shapes_;
    for (std::optional<Shape>& shape : shapes) {
      for (Expr& dim : shape.value()) dim = dim.Evaluate(values).value_or(-1);
    }
    return shapes;
  }

  // How many nodes are well formed.
  int Progress(const Bindings& values) const {
    const Shapes shapes = Bound(values);
    const int first = InferPrefix(before_, shapes).size();
    return first < before_.size() ? first : first + InferPrefix(after_, shapes).size();
  }

  // Changes one symbol so that the most nodes are well formed. False if no change helps.
  bool Improve(Bindings& values, int& progress) const {
    std::set<int64_t> numbers;
    for (const auto& [name, value] : values) numbers.insert(value);
    for (const Graph* graph : {&before_, &after_}) {
      for (ValueId id = 0; id < graph->size(); ++id) {
        const Node& node = (*graph)[id];
        int64_t product = 1;
        for (const Expr& dim : node.contents.value_or(node.type.shape.value_or(Shape()))) {
          const int64_t extent = dim.constant().value_or(0);
          if (extent <= 0 || extent > (int64_t{1} << 30) / product) continue;
          product *= extent;
          numbers.insert({extent, product});
        }
      }
    }
    numbers.insert(1);
    const Bindings start = values;
    for (const int64_t factor : {2, 1}) {  // Two of a part say more than one does.
      for (const int64_t number : numbers) {
        for (const auto& [name, value] : start) {
          Bindings changed = start;
          changed[name] = number * factor;
          if (const int reached = Progress(changed); reached > progress) {
            values = std::move(changed);
            progress = reached;
            if (progress == Goal()) return true;
          }
        }
      }
    }
    return values != start;
  }

  const Graph& before_;
  const Graph& after_;
  Shapes shapes_;
};

// Maps each extent of a trial to a smaller one.
class Shrinker {
 public:
  Shrinker(const Trial& trial, std::optional<int64_t> length) : trial_(trial) {
    std::set<int64_t> extents;
    std::set<int64_t> reduced;
    for (const Graph* graph : {&trial.before, &trial.after}) {
      for (ValueId id = 0; id < graph->size(); ++id) {
        const Node& node = (*graph)[id];
        const Ints dims = DimsOf(node);
        if (node.op == Op::kReshape) Split(DimsOf((*graph)[node.args[0]]), dims);
        if (node.op == Op::kConstant && !node.contents) fixed_.insert(dims.begin(), dims.end());
        if (!node.contents) extents.insert(dims.begin(), dims.end());
        const Ints row = StaticDims(ReducedDims(*graph, id).value_or(Shape())).value();
        reduced.insert(row.begin(), row.end());
        if (!row.empty()) rows_.insert(row);
      }
    }
    if (!length) fixed_.insert(reduced.begin(), reduced.end());
    for (const int64_t extent : Atoms(fixed_)) small_[extent] = extent;

    const std::set<int64_t> atoms = Atoms(extents);
    const std::set<int64_t> candidates = rows_.empty() ? atoms : Atoms(reduced);
    if (!candidates.empty()) {
      small_.emplace(*candidates.rbegin(),
                     std::min(*candidates.rbegin(), length.value_or(kRowLength)));
    }
    int64_t next = 2;
    for (const int64_t atom : atoms) {
      while (next <= kSmallExtent && atoms.contains(next)) ++next;
      if (atom <= kSmallExtent || small_.contains(atom)) {
        small_.emplace(atom, atom);
      } else {
        small_.emplace(atom, next <= kSmallExtent && length ? next++ : 2);
      }
    }
  }

  std::optional<Trial> Run() const {
    Shapes shapes;
    for (const ValueId input : trial_.before.inputs()) {
      Shape& shape = shapes.emplace_back(Shape()).value();
      for (const int64_t extent : DimsOf(trial_.before[input])) shape.emplace_back(Small(extent));
    }
    const std::optional<Graph> before = Rebuild(trial_.before, shapes);
    const std::optional<Graph> after = Rebuild(trial_.after, shapes);
    return before && after ? MakeTrial(*before, *after, shapes) : std::nullopt;
  }

 private:
  // Records the factors that a reshape regroups: [320, 64] as [32, 640] has 32, 10 and 64.
  void Split(const Ints& from, const Ints& to) {
    std::set<int64_t> cuts = {1};
    for (const Ints* dims : {&from, &to}) {
      int64_t product = 1;
      for (const int64_t extent : *dims) cuts.insert(product *= extent);
    }
    const auto misfit = [](int64_t a, int64_t b) { return a == 0 || b % a != 0; };
    const bool nested = std::ranges::adjacent_find(cuts, misfit) == cuts.end();
    for (const Ints* dims : {&from, &to}) {
      if (!nested) {
        fixed_.insert(dims->begin(), dims->end());
        continue;
      }
      auto cut = cuts.begin();
      for (const int64_t extent : *dims) {
        Ints parts;
        for (const int64_t end = *cut * extent; *cut < end; ++cut) {
          parts.push_back(*std::next(cut) / *cut);
        }
        if (parts.size() > 1) parts_.emplace(extent, std::move(parts));
      }
    }
  }

  // The parts of `extents` that nothing splits further.
  std::set<int64_t> Atoms(const std::set<int64_t>& extents) const {
    std::set<int64_t> atoms;
    for (const int64_t extent : extents) {
      if (const auto parts = parts_.find(extent); parts != parts_.end()) {
        atoms.merge(Atoms({parts->second.begin(), parts->second.end()}));
      } else {
        atoms.insert(extent);
      }
    }
    return atoms;
  }

  int64_t Small(const Ints& extents) const {
    int64_t product = 1;
    for (const int64_t extent : extents) product *= Small(extent);
    return product;
  }

  int64_t Small(int64_t extent) const {
    if (const auto parts = parts_.find(extent); parts != parts_.end()) return Small(parts->second);
    const auto small = small_.find(extent);
    return small == small_.end() ? extent : small->second;
  }

  // N, 1/N, N - 1 or 1/(N - 1) for a shrunken row of N elements; else `value`.
  double SmallCount(DType dtype, double value) const {
    const auto is = [&](double exact) {
      return value == RoundTo(dtype, exact) && std::abs(value / exact - 1) < 0x1p-8;
    };
    for (const double less : {0, 1}) {
      for (const Ints& row : rows_) {
        const double count = static_cast<double>(*ElementCount(ShapeOf(row)).constant()) - less;
        const double small = static_cast<double>(Small(row)) - less;
        if (is(count)) return small;
        if (is(1 / count)) return 1 / small;
      }
    }
    return value;
  }

  std::optional<Graph> Rebuild(const Graph& graph, const Shapes& shapes) const {
    Graph result;
    for (ValueId id = 0; id < graph.size(); ++id) {
      Node node = graph[id];
      if (node.op == Op::kInput) node.type.shape = shapes[result.inputs().size()];
      if (node.op == Op::kConstant) {
        Tensor tensor = *node.constant;
        if (IsFloat(tensor.dtype()) && tensor.size() == 1) {
          tensor.Set(0, SmallCount(tensor.dtype(), tensor.Get(0)));
        } else if (node.contents) {
          for (int64_t i = 0; i < tensor.size(); ++i) tensor.SetInt(i, Small(tensor.GetInt(i)));
        }
        node.constant = std::make_shared<const Tensor>(std::move(tensor));
      }
      if (!result.Add(std::move(node)).ok()) return std::nullopt;
    }
    for (const ValueId output : graph.outputs()) result.AddOutput(output);
    return result;
  }

  const Trial& trial_;
  std::map<int64_t, Ints> parts_;
  std::set<int64_t> fixed_;
  std::set<Ints> rows_;
  std::map<int64_t, int64_t> small_;  // For the atoms.
};

}  // namespace

int64_t Trial::Size() const {
  int64_t size = 0;
  for (const Graph* graph : {&before, &after}) {
    for (ValueId id = 0; id < graph->size(); ++id) {
      size = std::max(size, ElementCount((*graph)[id].type.shape.value()).constant().value());
    }
  }
  return size;
}

std::vector<Trial> BindSymbols(const Graph& before, const Graph& after) {
  std::vector<Trial> trials;
  // Inputs of unknown rank all get the same one; failing that, all but one are scalars.
  for (const bool scalars : {false, true}) {
    for (const int rank : {3, 4, 5, 2, 6, 1, 7, 8, 0}) {
      Shapes shapes;
      int unknown = 0;
      for (const ValueId input : before.inputs()) {
        std::optional<Shape>& shape = shapes.emplace_back(before[input].type.shape);
        if (shape) continue;
        shape.emplace();
        for (int axis = 0; axis < rank && !(scalars && unknown > 0); ++axis) {
          shape->push_back(Expr::Symbol(absl::StrCat("input ", input, " axis ", axis)));
        }
        ++unknown;
      }
      std::optional<Trial> trial = Binder(before, after, shapes).Unified();
      if (!trial) trial = Binder(before, after, shapes).Grown();
      if (trial) trials.push_back(*std::move(trial));
      if (trials.size() == 2 || unknown == 0) return trials;
    }
    if (!trials.empty()) break;
  }
  return trials;
}

std::optional<Trial> Shrink(const Trial& trial, std::optional<int64_t> row) {
  return Shrinker(trial, row).Run();
}

}  // namespace fusewell
