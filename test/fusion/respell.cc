#include <algorithm>

#include "graph/axes.h"
#include "graph/builder.h"
#include "graph/formulas.h"
#include "graph/status.h"
#include "test/fusion/random_graph.h"

namespace fusewell::test {
namespace {

class Respeller {
 public:
  Respeller(const Graph& graph, Random& random)
      : graph_(graph), random_(random), builder_(result_), copies_(graph.size(), 0.0) {}

  Graph Run() && {
    for (ValueId id = 0; id < graph_.size(); ++id) copies_[id] = Copy(graph_[id]);
    for (const ValueId output : graph_.outputs()) result_.AddOutput(copies_[output].id());
    FW_ASSERT(builder_.status().ok());
    return std::move(result_);
  }

 private:
  Val Copy(const Node& node) {
    std::vector<Val> x;
    for (const ValueId arg : node.args) {
      // Exporters compute some values twice.
      const bool again = graph_[arg].op != Op::kInput && !node.is_static && random_.OneIn(8);
      x.push_back(again ? Copy(graph_[arg]) : copies_[arg]);
    }
    if (KindOf(node.op) == OpKind::kSource || node.is_static) return builder_.Add(node, x);
    if (random_.OneIn(12)) x[0] = Reshape(x[0], ShapeOf(x[0]));
    if (KindOf(node.op) == OpKind::kReduce) return Reduction(node, x[0]);
    if (x.size() == 2 && KindOf(node.op) == OpKind::kElementwise && x[0].rank() == x[1].rank() &&
        random_.OneIn(8)) {
      x[1] = Broadcast(x[1], ShapeOf(x[0]));
    }
    return random_.OneIn(3) ? builder_.Add(node, x) : Elementwise(node, x);
  }

  Val Reciprocal(Val x) { return random_.OneIn(2) ? 1 / x : Pow(x, -1); }

  Val Elementwise(const Node& node, const std::vector<Val>& x) {
    const bool other = random_.OneIn(2);
    switch (node.op) {
      case Op::kAdd:
        return x[1] + x[0];
      case Op::kMaximum:
        return Maximum(x[1], x[0]);
      case Op::kMul:
        return node.args[0] == node.args[1] ? Pow(x[0], 2) : x[1] * x[0];
      case Op::kSub:
        return other ? x[0] + -x[1] : x[1] * -1 + x[0];
      case Op::kDiv:
        if (x[1].node().op == Op::kSqrt && other) {
          return x[0] * Pow(builder_[x[1].node().args[0]], -0.5);
        }
        return other ? x[0] * Reciprocal(x[1]) : Reciprocal(x[1]) * x[0];
      case Op::kSqrt:
        return Pow(x[0], 0.5);
      case Op::kPow:
        if (!x[1].IsAll(2)) break;
        return other ? x[0] * x[0] : Pow(random_.OneIn(2) ? Abs(x[0]) : -x[0], 2);
      default:
        break;
    }
    return builder_.Add(node, x);
  }

  Val Reduction(const Node& node, Val x) {
    Ints axes = *NormalizeAxes(node.axes, x.rank().value());
    double count = 1;
    for (int64_t& axis : axes) {
      count *= static_cast<double>(x.node().type.shape.value()[axis].constant().value());
      if (random_.OneIn(2)) axis -= x.rank().value();
    }
    if (random_.OneIn(2)) std::ranges::reverse(axes);

    const bool drop = node.keep && random_.OneIn(3);
    const bool as_sum = node.op == Op::kMean && random_.OneIn(2);
    Val result = Apply(as_sum ? Op::kSum : node.op, {x}, axes, node.keep && !drop);
    if (as_sum) {
      const int64_t way = random_.Between(0, 2);
      result = way == 0 ? result * (1 / count) : result / (way == 1 ? count : Count(x, axes));
    }
    if (!drop) return result;
    return random_.OneIn(2)
               ? Unsqueeze(result, axes)
               : Reshape(result, builder_.Vector(StaticDims(node.type.shape.value()).value()));
  }

  const Graph& graph_;
  Random& random_;
  Graph result_;
  Builder builder_;
  std::vector<Val> copies_;
};

void MutateNode(Node& node, ValueId id, const Graph& graph, Random& random) {
  using enum Op;
  if (node.op == kConstant) {
    Tensor tensor = *node.constant;
    const double value = tensor.Get(0);
    tensor.Set(0, random.Pick({value + 1, value - 1, -value, value * 2, value * 1.001, 0.0}));
    node.constant = std::make_shared<const Tensor>(std::move(tensor));
  } else if (random.OneIn(4)) {
    node.args[random.Between(0, std::ssize(node.args) - 1)] =
        static_cast<ValueId>(random.Between(0, id - 1));
  } else if (KindOf(node.op) == OpKind::kReduce) {
    const int64_t rank = std::ssize(graph[node.args[0]].type.shape.value());
    const int64_t change = random.Between(0, 3);
    if (change == 0) node.op = random.Pick({kSum, kMean, kMax, kMin});
    if (change == 1) node.keep = !node.keep;
    if (change == 2) node.axes.clear();
    if (change >= 2) node.axes.push_back(random.Between(-rank, 0));
  } else if (node.args.size() == 1) {
    node = {.op = random.Pick({kNeg, kAbs, kExp, kLog, kSqrt, kTanh}), .args = node.args};
  } else if (random.OneIn(2)) {
    std::swap(node.args[node.args.size() - 2], node.args.back());
  } else {
    node.op = random.Pick({kAdd, kSub, kMul, kDiv, kMaximum, kMinimum});
  }
}

}  // namespace

Graph Respell(const Graph& graph, Random& random) { return Respeller(graph, random).Run(); }

std::optional<Graph> Mutate(const Graph& graph, Random& random) {
  const auto target = static_cast<ValueId>(random.Between(0, graph.size() - 1));
  if (graph[target].op == Op::kInput) return std::nullopt;
  const bool expose = random.OneIn(6) && !graph[target].is_static;
  Graph result;
  for (ValueId id = 0; id < graph.size(); ++id) {
    Node node = graph[id];
    if (id == target && !expose) MutateNode(node, id, graph, random);
    if (!result.Add(std::move(node)).ok()) return std::nullopt;
  }
  for (const ValueId output : graph.outputs()) result.AddOutput(output);
  if (expose) result.AddOutput(target);
  return result;
}

}  // namespace fusewell::test
