#include "ops/reference_walk.h"

#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

namespace fusewell::reference {

double Evaluate(Op op, double a, double b) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  // clang-format off
  switch (op) {
    case Op::kNeg: return -a;
    case Op::kAbs: return std::abs(a);
    case Op::kExp: return std::exp(a);
    case Op::kLog: return std::log(a);
    case Op::kLog1p: return std::log1p(a);
    case Op::kSqrt: return std::sqrt(a);
    case Op::kTanh: return std::tanh(a);
    case Op::kErf: return std::erf(a);
    case Op::kAcos: return std::acos(a);
    case Op::kIsNan: return std::isnan(a);
    case Op::kNot: return a == 0;
    case Op::kAdd: return a + b;
    case Op::kSub: return a - b;
    case Op::kMul: return a * b;
    case Op::kDiv: return a / b;
    case Op::kPow: return std::pow(a, b);
    case Op::kMaximum: return std::isunordered(a, b) ? kNan : std::max(a, b);
    case Op::kMinimum: return std::isunordered(a, b) ? kNan : std::min(a, b);
    case Op::kLess: return a < b;
    case Op::kLessEqual: return a <= b;
    case Op::kEqual: return a == b;
    case Op::kAnd: return a != 0 && b != 0;
    case Op::kOr: return a != 0 || b != 0;
    default: FW_ASSERT(op == Op::kCast); return a;
  }
  // clang-format on
}

bool CastRounds(DType from, DType to) {
  return from != to && !(IsFloat(from) && IsFloat(to) && SizeOf(to) > SizeOf(from));
}

int64_t CountOf(const Ints& dims) {
  return std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies<>());
}

Path BroadcastPath(const Ints& from, const Ints& to) {
  Path path{to, Ints(to.size())};
  int64_t stride = 1;
  for (size_t back = 1; back <= from.size(); ++back) {
    const int64_t extent = from[from.size() - back];
    if (extent != 1) path.strides[to.size() - back] = stride;
    stride *= extent;
  }
  return path;
}

Path TransposePath(const Ints& from, const Ints& order) {
  const int64_t rank = std::ssize(from);
  const Path dense = BroadcastPath(from, from);
  Path path;
  for (int64_t i = 0; i < rank; ++i) {
    const int64_t axis = order.empty() ? rank - 1 - i : (order[i] + rank) % rank;
    path.dims.push_back(from[axis]);
    path.strides.push_back(dense.strides[axis]);
  }
  return path;
}

Path RowPath(const Ints& from, const Ints& axes) {
  const int64_t rank = std::ssize(from);
  Ints order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](int64_t axis) {
    return std::ranges::none_of(axes, [&](int64_t a) { return a == axis || a == axis - rank; });
  });
  return TransposePath(from, order);
}

absl::StatusOr<std::vector<Ints>> InferDims(const Graph& graph, absl::Span<const Tensor> inputs) {
  if (inputs.size() != graph.inputs().size()) {
    return Invalid("the graph has ", graph.inputs().size(), " inputs, not ", inputs.size());
  }
  std::vector<std::optional<Shape>> shapes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const DType wanted = graph[graph.inputs()[i]].type.dtype;
    if (inputs[i].dtype() != wanted) {
      return Invalid("input ", i, " is ", NameOf(inputs[i].dtype()), ", not ", NameOf(wanted));
    }
    shapes.emplace_back(ShapeOf(inputs[i].dims()));
  }
  FW_ASSIGN_OR_RETURN(const Graph shaped, graph.WithShapes(shapes));
  std::vector<Ints> all;
  for (ValueId id = 0; id < shaped.size(); ++id) {
    const Type& type = shaped[id].type;
    std::optional<Ints> dims = StaticDims(type);
    if (!dims) return Invalid("the inputs do not settle the shape of ", NameOf(shaped[id].op));
    FW_RETURN_IF_ERROR(ByteSize(DType::kF64, *dims).status());
    all.push_back(*std::move(dims));
  }
  return all;
}

}  // namespace fusewell::reference
