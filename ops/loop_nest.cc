#include "ops/loop_nest.h"
#include "graph/axes.h"

#include <algorithm>

namespace fusewell {
namespace {

using Axes = absl::InlinedVector<int, 8>;
constexpr int kNoAxis = -1;  // A dimension of extent 1.

}  // namespace

// Union-find over axes, where an axis may also be replaced by several.
class LoopNest::Solver {
 public:
  explicit Solver(const Graph& graph) : graph_(graph), dims_(graph.size()), seen_(graph.size()) {}

  bool Relate(ValueId id) {
    const Node& node = graph_[id];
    if (!node.type.shape) return false;
    for (const ValueId arg : DataOperands(node)) {
      if (!graph_[arg].type.shape) return false;
    }
    if (KindOf(node.op) == OpKind::kElementwise || node.op == Op::kBroadcast) {
      const size_t rank = node.type.shape->size();
      return std::ranges::all_of(DataOperands(node), [&](ValueId arg) {
        const Axes& from = DimsOf(arg);
        Axes aligned(rank - from.size(), kNoAxis);
        aligned.insert(aligned.end(), from.begin(), from.end());
        return Assign(id, aligned);
      });
    }
    const Axes from = DimsOf(node.args[0]);
    if (KindOf(node.op) == OpKind::kReduce) return Reduce(id, from);
    if (node.op != Op::kTranspose) return Unify(from, DimsOf(id));
    Axes permuted(from.rbegin(), from.rend());
    for (size_t i = 0; i < node.axes.size(); ++i) permuted[i] = from[node.axes[i]];
    return Assign(id, permuted);
  }

  OrRefusal<LoopNest> Finish() {
    LoopNest nest;
    nest.sets_.resize(dims_.size());
    nest.dims_.resize(dims_.size());
    std::vector<int> loop_of(axes_.size(), -1);
    for (size_t value = 0; value < dims_.size(); ++value) {
      for (const int dim : dims_[value]) {
        for (const int axis : Leaves({dim})) {
          if (loop_of[axis] < 0) {
            if (nest.loops_.size() == 64) return Refuse("it has too many axes");
            loop_of[axis] = static_cast<int>(nest.loops_.size());
            nest.loops_.push_back({axes_[axis].extent});
          }
          const LoopSet bit = LoopSet{1} << loop_of[axis];
          if ((nest.sets_[value] & bit) != 0)
            return Refuse("a result spreads along another axis than the one it came from");
          nest.sets_[value] |= bit;
          nest.dims_[value].push_back(static_cast<int8_t>(loop_of[axis]));
        }
        nest.dims_[value].push_back(kEndOfDim);
      }
      nest.all_ |= nest.sets_[value];
    }
    for (const ValueId id : reductions_) {
      const LoopSet reduced = nest.sets_[graph_[id].args[0]] & ~nest.sets_[id];
      if (reduced == 0) continue;  // Over axes of extent 1.
      if (nest.reduced_ != 0 && nest.reduced_ != reduced)
        return Refuse("its reductions run over different axes");
      nest.reduced_ = reduced;
    }
    for (size_t i = 0; i < nest.loops_.size(); ++i)
      nest.loops_[i].reduced = (nest.reduced_ >> i & 1) != 0;
    return nest;
  }

 private:
  struct Axis {
    Expr extent;
    absl::InlinedVector<int, 2> parts;  // What it was replaced by, outermost first.
  };

  int NewAxis(const Expr& extent) {
    if (extent == 1) return kNoAxis;
    axes_.push_back({extent});
    return static_cast<int>(axes_.size()) - 1;
  }

  const Axes& DimsOf(ValueId value) {
    const std::optional<Shape>& shape = graph_[value].type.shape;
    if (!seen_[value] && shape) {
      for (const Expr& extent : *shape) dims_[value].push_back(NewAxis(extent));
    }
    seen_[value] = true;
    return dims_[value];
  }

  // Dimension by dimension; kNoAxis says nothing.
  bool Assign(ValueId value, const Axes& dims) {
    const Axes& own = DimsOf(value);
    for (size_t i = 0; i < own.size(); ++i) {
      if (dims[i] != kNoAxis && !Unify({dims[i]}, {own[i]})) return false;
    }
    return true;
  }

  bool Reduce(ValueId id, const Axes& from) {
    const Node& node = graph_[id];
    const absl::StatusOr<Ints> axes = NormalizeAxes(node.axes, std::ssize(from));
    if (!axes.ok()) return false;
    Axes kept;
    for (int64_t i = 0; i < std::ssize(from); ++i) {
      const bool reduced = axes->empty() || std::ranges::binary_search(*axes, i);
      if (!reduced || node.keep) kept.push_back(reduced ? kNoAxis : from[i]);
    }
    reductions_.push_back(id);
    return Assign(id, kept);
  }

  // Replaces the last entries of a stack by their parts, until the top is a leaf.
  void OpenTop(Axes& stack) const {
    while (!stack.empty() && (stack.back() == kNoAxis || !axes_[stack.back()].parts.empty())) {
      const int top = stack.back();
      stack.pop_back();
      if (top != kNoAxis)
        stack.insert(stack.end(), axes_[top].parts.rbegin(), axes_[top].parts.rend());
    }
  }

  Axes Leaves(const Axes& list) const {
    Axes leaves;
    Axes stack(list.rbegin(), list.rend());
    for (OpenTop(stack); !stack.empty(); OpenTop(stack)) {
      leaves.push_back(stack.back());
      stack.pop_back();
    }
    return leaves;
  }

  // Makes two lists of axes, which count the same elements in the same order, the same list.
  bool Unify(Axes a, Axes b) {
    for (;; a.erase(a.begin()), b.erase(b.begin())) {
      a = Leaves(a);
      b = Leaves(b);
      // What is left over on one side is a symbol that must be 1.
      if (a.empty() || b.empty()) return a.empty() && b.empty();
      if (a[0] == b[0]) continue;
      const bool last = a.size() == 1 && b.size() == 1;
      if (axes_[a[0]].extent == axes_[b[0]].extent ||
          (last && (IsSymbolic(a[0]) || IsSymbolic(b[0])))) {
        if (IsSymbolic(a[0]) && !IsSymbolic(b[0])) std::swap(a, b);
        axes_[b[0]].parts = {a[0]};
      } else if (!Split(a, b[0]) && !Split(b, a[0])) {
        return Absorb(a, b) || Absorb(b, a);
      }
    }
  }

  bool IsSymbolic(int axis) const { return !axes_[axis].extent.constant(); }

  // Splits `outer` off the front of a list's first axis, if it divides it.
  bool Split(Axes& list, int outer) {
    const std::optional<Expr> rest = ExactDiv(axes_[list[0]].extent, axes_[outer].extent);
    if (!rest || axes_[list[0]].extent == 0) return false;
    const int inner = NewAxis(*rest);
    axes_[list[0]].parts = {outer, inner};
    list.insert(list.begin() + 1, inner);
    return true;
  }

  // A last, symbolic axis stands for all that is left of the other list.
  bool Absorb(const Axes& one, const Axes& many) {
    if (one.size() != 1 || !IsSymbolic(one[0]) || std::ranges::count(many, one[0]) != 0)
      return false;
    axes_[one[0]].parts.assign(many.begin(), many.end());
    return true;
  }

  const Graph& graph_;
  std::vector<Axis> axes_;
  std::vector<Axes> dims_;
  std::vector<bool> seen_;
  std::vector<ValueId> reductions_;
};

OrRefusal<LoopNest> LoopNest::Of(const Graph& graph, absl::Span<const ValueId> nodes) {
  Solver solver(graph);
  for (const ValueId id : nodes) {
    if (!solver.Relate(id))
      return Refuse("its axes cannot be followed through ", NameOf(graph[id].op));
  }
  return solver.Finish();
}

OrRefusal<LoopNest> LoopNest::Of(const Graph& graph) { return Of(graph, LoopedNodes(graph)); }

std::vector<std::vector<int>> LoopNest::DimsOf(ValueId value) const {
  std::vector<std::vector<int>> dims(1);
  for (const int8_t loop : dims_[value]) {
    if (loop == kEndOfDim) {
      dims.emplace_back();
    } else {
      dims.back().push_back(loop);
    }
  }
  dims.pop_back();
  return dims;
}

std::vector<int> LoopNest::OrderOf(ValueId value) const {
  std::vector<int> order(dims_[value].begin(), dims_[value].end());
  std::erase(order, kEndOfDim);
  return order;
}

absl::Span<const ValueId> DataOperands(const Node& node) {
  const OpKind kind = KindOf(node.op);
  return {node.args.data(), kind == OpKind::kShape  ? 0
                            : kind == OpKind::kView ? 1
                                                    : node.args.size()};
}

bool IsUniform(const Node& node) {
  return node.is_static && node.type.shape &&
         std::ranges::all_of(*node.type.shape, [](const Expr& dim) { return dim == 1; });
}

std::vector<ValueId> LoopedNodes(const Graph& graph) {
  std::vector<bool> needed(graph.size());
  for (const ValueId output : graph.outputs()) needed[output] = true;
  std::vector<ValueId> nodes;
  for (ValueId id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    if (!needed[id] || DataOperands(node).empty() || IsUniform(node)) continue;
    nodes.push_back(id);
    for (const ValueId arg : DataOperands(node)) needed[arg] = true;
  }
  std::ranges::reverse(nodes);
  return nodes;
}

}  // namespace fusewell
