#include <algorithm>
#include <atomic>

#include "graph/axes.h"
#include "graph/infer.h"
#include "graph/status.h"

namespace fusewell {
namespace {

constexpr std::string_view kUnknownPrefix = "?d";

using MaybeShape = std::optional<Shape>;

absl::StatusOr<MaybeShape> BroadcastShapes(const MaybeShape& a, const MaybeShape& b) {
  if (!a || !b) return std::nullopt;
  Shape result = a->size() >= b->size() ? *a : *b;
  const Shape& shorter = a->size() >= b->size() ? *b : *a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    Expr& dim = result[result.size() - shorter.size() + i];
    const Expr& other = shorter[i];
    if (other == 1 || other == dim) continue;
    if (dim == 1 || (other.constant() && !dim.constant())) {
      dim = other;
    } else if (other.constant()) {
      return Invalid("the shapes ", ToString(*a), " and ", ToString(*b), " do not broadcast");
    } else if (!dim.constant()) {
      // Either may be 1. A long chain of such operands must not grow the expression without end.
      dim = Max(dim, other);
      if (dim.Symbols().size() > 4) dim = UnknownDim();
    }
  }
  return result;
}

absl::StatusOr<DType> ElementwiseDType(const Graph& graph, const Node& node) {
  const auto dtype = [&](int i) { return graph[node.args[i]].type.dtype; };
  const int first = node.op == Op::kWhere ? 1 : 0;
  const DType operand = dtype(first);
  if (std::ssize(node.args) > first + 1 && node.op != Op::kPow && dtype(first + 1) != operand) {
    return Invalid("its operands are ", NameOf(operand), " and ", NameOf(dtype(first + 1)));
  }
  switch (node.op) {
    case Op::kCast:
      return node.type.dtype;
    case Op::kIsNan:
    case Op::kLess:
    case Op::kLessEqual:
    case Op::kEqual:
      return DType::kBool;
    case Op::kNot:
    case Op::kAnd:
    case Op::kOr:
    case Op::kWhere:
      if (dtype(0) != DType::kBool) return Invalid("it needs a bool, not ", NameOf(dtype(0)));
      return operand;
    case Op::kMaximum:
    case Op::kMinimum:
      return operand;
    default:
      if (operand == DType::kBool) return Invalid("it needs a number, not a bool");
      return operand;
  }
}

// The shape that a view's second operand asks for.
absl::StatusOr<MaybeShape> RequestedShape(const Node& operand) {
  const MaybeShape& shape = operand.type.shape;
  if (!operand.is_static || !IsInteger(operand.type.dtype)) {
    return Invalid("its shape is computed from tensor data");
  }
  if (shape && shape->size() != 1) return Invalid("its shape is not a vector");
  if (operand.contents || !shape) return operand.contents;
  const std::optional<int64_t> rank = (*shape)[0].constant();
  if (!rank || *rank > kMaxAxes) return std::nullopt;
  Shape dims(*rank);
  std::ranges::generate(dims, UnknownDim);
  return dims;
}

absl::StatusOr<MaybeShape> Reshaped(const MaybeShape& from, Shape to, bool zero_copies) {
  Expr* inferred = nullptr;
  Expr others = 1;
  for (size_t i = 0; i < to.size(); ++i) {
    if (to[i] == 0 && zero_copies) {
      if (from && i >= from->size()) return Invalid("it copies a dimension that is not there");
      to[i] = from ? (*from)[i] : UnknownDim();
    }
    if (to[i] == -1 && inferred == nullptr) {
      inferred = &to[i];
    } else {
      others = others * to[i];
    }
  }
  const Expr count = from ? ElementCount(*from) : UnknownDim();
  const std::optional<Expr> rest = ExactDiv(count, others);
  if (count.constant() && others.constant() && (inferred != nullptr ? !rest : count != others)) {
    return Invalid("it cannot turn ", ToString(from.value_or(Shape())), " into ", ToString(to));
  }
  if (inferred != nullptr) *inferred = rest ? *rest : UnknownDim();
  return to;
}

absl::StatusOr<MaybeShape> Reduced(const MaybeShape& from, const Node& node) {
  if (!from) return node.axes.empty() && !node.keep ? MaybeShape(Shape()) : std::nullopt;
  FW_ASSIGN_OR_RETURN(const Ints axes, NormalizeAxes(node.axes, std::ssize(*from)));
  Shape result;
  for (int64_t i = 0; i < std::ssize(*from); ++i) {
    const bool reduced = axes.empty() || std::ranges::binary_search(axes, i);
    if (!reduced || node.keep) result.push_back(reduced ? 1 : (*from)[i]);
  }
  return result;
}

absl::StatusOr<MaybeShape> Squeezed(Shape shape, const Ints& written) {
  if (written.empty()) {
    if (!StaticDims(shape)) return std::nullopt;  // Any symbol may be 1.
    std::erase(shape, Expr(1));
    return shape;
  }
  FW_ASSIGN_OR_RETURN(const Ints axes, NormalizeAxes(written, std::ssize(shape)));
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (shape[*axis].constant().value_or(1) != 1)
      return Invalid("axis ", *axis, " is not of extent 1");
    shape.erase(shape.begin() + *axis);
  }
  return shape;
}

absl::StatusOr<MaybeShape> Unsqueezed(Shape shape, const Ints& written) {
  FW_ASSIGN_OR_RETURN(const Ints axes,
                      NormalizeAxes(written, std::ssize(shape) + std::ssize(written)));
  if (axes.size() != written.size()) return Invalid("it names an axis twice");
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return shape;
}

absl::StatusOr<MaybeShape> Transposed(const Shape& shape, const Ints& order) {
  if (order.empty()) return Shape(shape.rbegin(), shape.rend());
  if (!std::ranges::is_permutation(order, AxesBetween(0, std::ssize(shape))))
    return Invalid("its order is not a permutation of the axes");
  Shape result;
  for (const int64_t axis : order) result.push_back(shape[axis]);
  return result;
}

absl::StatusOr<MaybeShape> ViewShape(const Graph& graph, const Node& node) {
  const MaybeShape& from = graph[node.args[0]].type.shape;
  if (node.args.size() == 2) {
    FW_ASSIGN_OR_RETURN(const MaybeShape to, RequestedShape(graph[node.args[1]]));
    if (!to) return to;
    return node.op == Op::kReshape ? Reshaped(from, *to, node.keep) : BroadcastShapes(from, to);
  }
  if (!from) return from;
  if (node.op == Op::kSqueeze) return Squeezed(*from, node.axes);
  return node.op == Op::kUnsqueeze ? Unsqueezed(*from, node.axes) : Transposed(*from, node.axes);
}

absl::StatusOr<Type> ShapeArithmeticType(const Graph& graph, const Node& node) {
  const Type& first = graph[node.args[0]].type;
  if (node.op == Op::kShape) {
    return Type{DType::kI64, Shape{first.shape ? Expr(std::ssize(*first.shape)) : UnknownDim()}};
  }
  Expr length;
  for (size_t i = 0; i < node.args.size(); ++i) {
    const Node& arg = graph[node.args[i]];
    if (!arg.is_static || !IsInteger(arg.type.dtype))
      return Invalid("it reads tensor data, not a shape");
    if (node.op == Op::kGather && i == 1) return Type{first.dtype, arg.type.shape};
    const bool scalar_product = node.op == Op::kProduct && arg.type.shape == Shape();
    if (scalar_product) return first;
    if (arg.type.shape && arg.type.shape->size() != 1) return Invalid("it needs a vector");
    length = length + (arg.type.shape ? (*arg.type.shape)[0] : UnknownDim());
  }
  if (node.op == Op::kProduct) return Type{first.dtype, node.keep ? Shape{1} : Shape()};
  if (node.op == Op::kSlice) {
    if (node.axes.size() != 2) return Invalid("it needs a start and an end");
    const auto [start, end] = SliceBounds(node, length.constant().value_or(0));
    length = length.constant() ? Expr(end - start) : UnknownDim();
  }
  return Type{first.dtype, Shape{length}};
}

absl::StatusOr<Type> TypeOf(const Graph& graph, const Node& node) {
  if (node.op == Op::kInput) return node.type;
  if (node.op == Op::kConstant) return node.constant->type();
  Type type = graph[node.args[0]].type;
  switch (KindOf(node.op)) {
    case OpKind::kElementwise: {
      FW_ASSIGN_OR_RETURN(type.dtype, ElementwiseDType(graph, node));
      for (size_t i = 1; i < node.args.size(); ++i) {
        FW_ASSIGN_OR_RETURN(type.shape,
                            BroadcastShapes(type.shape, graph[node.args[i]].type.shape));
      }
      return type;
    }
    case OpKind::kReduce: {
      FW_ASSIGN_OR_RETURN(type.shape, Reduced(type.shape, node));
      return type;
    }
    case OpKind::kView: {
      FW_ASSIGN_OR_RETURN(type.shape, ViewShape(graph, node));
      return type;
    }
    default:
      return ShapeArithmeticType(graph, node);
  }
}

}  // namespace

absl::Status InferType(const Graph& graph, Node& node) {
  FW_ASSIGN_OR_RETURN(node.type, TypeOf(graph, node));
  if (!node.type.shape) return absl::OkStatus();
  if (std::ssize(*node.type.shape) > kMaxAxes)
    return Invalid("it has more than ", kMaxAxes, " axes");
  return CheckSize(node.type);
}

Expr UnknownDim() {
  static std::atomic<int64_t> count;
  return Expr::Symbol(absl::StrCat(kUnknownPrefix, count++));
}

bool IsUnknownDim(const Expr& dim) { return dim.symbol().value_or("").starts_with(kUnknownPrefix); }

std::pair<int64_t, int64_t> SliceBounds(const Node& slice, int64_t length) {
  const auto bound = [&](int64_t i) {
    return std::clamp<int64_t>(i < 0 ? i + length : i, 0, length);
  };
  const int64_t start = bound(slice.axes[0]);
  return {start, std::max(start, bound(slice.axes[1]))};
}

}  // namespace fusewell
