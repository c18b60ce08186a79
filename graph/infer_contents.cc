// Shape arithmetic, folded to symbolic integers.

#include <algorithm>

#include "graph/infer.h"
#include "graph/status.h"

namespace fusewell {
namespace {

constexpr int64_t kMaxLength = 128;

bool IsExact(DType dtype) { return IsInteger(dtype) || dtype == DType::kBool; }

// Symbols are dimensions, so only a minus sign can make an expression negative.
bool IsNonNegative(const Expr& e) { return e.ToString().find('-') == std::string::npos; }

// The sign of a - b, where it is the same for all values of the symbols.
std::optional<int> Compare(const Expr& a, const Expr& b) {
  const std::optional<int64_t> x = a.constant();
  const std::optional<int64_t> y = b.constant();
  if (x && y) return *x < *y ? -1 : int{*x > *y};
  if (a == b) return 0;
  if (IsNonNegative(a - b - 1)) return 1;
  if (IsNonNegative(b - a - 1)) return -1;
  return std::nullopt;
}

// A symbolic value is a dimension, which fits the wide types. Nothing if the value has overflowed
// or was divided by zero.
std::optional<Expr> Wrapped(const Expr& value, DType dtype) {
  const std::optional<int64_t> number = value.constant();
  if (!number) {
    return SizeOf(dtype) >= 4 && !value.Symbols().empty() ? std::optional(value) : std::nullopt;
  }
  if (dtype == DType::kI64) return value;
  Tensor stored(dtype, {});
  stored.SetInt(0, *number);
  return stored.GetInt(0);
}

bool Folds(Op op) {
  switch (op) {
    case Op::kNeg:
    case Op::kAbs:
    case Op::kNot:
    case Op::kAdd:
    case Op::kSub:
    case Op::kMul:
    case Op::kDiv:
    case Op::kMaximum:
    case Op::kMinimum:
    case Op::kLess:
    case Op::kLessEqual:
    case Op::kEqual:
    case Op::kAnd:
    case Op::kOr:
    case Op::kWhere:
    case Op::kCast:
      return true;
    default:
      return KindOf(op) != OpKind::kElementwise;
  }
}

std::optional<Expr> FoldElement(Op op, const Shape& x) {
  switch (op) {
    case Op::kNeg:
      return 0 - x[0];
    case Op::kAbs:
      return IsNonNegative(x[0]) ? x[0] : Max(x[0], 0 - x[0]);
    case Op::kNot:
      return 1 - x[0];
    case Op::kAdd:
      return x[0] + x[1];
    case Op::kSub:
      return x[0] - x[1];
    case Op::kMul:
      return x[0] * x[1];
    case Op::kMaximum:
    case Op::kOr:
      return Max(x[0], x[1]);
    case Op::kMinimum:
    case Op::kAnd:
      return Min(x[0], x[1]);
    case Op::kWhere:
      return x[0] == 0 ? x[2] : x[1];  // A folded bool is always a number.
    case Op::kDiv:                     // Truncates.
      if (IsNonNegative(x[0]) && IsNonNegative(x[1])) return FloorDiv(x[0], x[1]);
      if (!x[0].constant() || !x[1].constant()) return std::nullopt;
      return IsNonNegative(x[0]) == IsNonNegative(x[1]) ? FloorDiv(x[0], x[1])
                                                        : CeilDiv(x[0], x[1]);
    case Op::kLess:
    case Op::kLessEqual:
    case Op::kEqual: {
      const std::optional<int> sign = Compare(x[0], x[1]);
      if (!sign) return std::nullopt;
      return int64_t{(*sign < 0 && op != Op::kEqual) || (*sign == 0 && op != Op::kLess)};
    }
    default:
      return x[0];  // A cast or a view.
  }
}

absl::StatusOr<std::optional<Shape>> Fold(const Graph& graph, const Node& node, int64_t length) {
  if (node.op == Op::kShape) return graph[node.args[0]].type.shape;
  std::vector<Shape> operands;
  for (const ValueId arg : node.args) {
    const std::optional<Shape>& contents = graph[arg].contents;
    if (!contents) return std::nullopt;
    operands.push_back(*contents);
  }
  Shape result;
  switch (node.op) {
    case Op::kConstant:
      for (int64_t i = 0; i < length; ++i) result.emplace_back(node.constant->GetInt(i));
      return result;
    case Op::kProduct:
      return Shape{ElementCount(operands[0])};
    case Op::kSlice: {
      const auto [start, end] = SliceBounds(node, std::ssize(operands[0]));
      return Shape(operands[0].begin() + start, operands[0].begin() + end);
    }
    case Op::kConcat:
      for (const Shape& part : operands) result.insert(result.end(), part.begin(), part.end());
      return result;
    case Op::kGather: {
      const std::optional<Ints> indices = StaticDims(operands[1]);
      if (!indices) return std::nullopt;
      const int64_t size = std::ssize(operands[0]);
      for (const int64_t index : *indices) {
        if (index < -size || index >= size) return Invalid("index ", index, " is out of range");
        result.push_back(operands[0][index < 0 ? index + size : index]);
      }
      return result;
    }
    default:
      if (KindOf(node.op) == OpKind::kView) operands.resize(1);
      for (int64_t i = 0; i < length; ++i) {
        Shape elements;
        for (const Shape& operand : operands)
          elements.push_back(operand.at(operand.size() == 1 ? 0 : i));
        std::optional<Expr> element = FoldElement(node.op, elements);
        if (element) element = Wrapped(*element, node.type.dtype);
        if (!element) return std::nullopt;
        result.push_back(*element);
      }
      return result;
  }
}

// A broadcast of unknown length may be as long as a tensor's axis. One whose length waits for a
// rank is decided once that is known: a stored program has no ranks.
bool IsLongBroadcast(const Graph& graph, const Node& node) {
  if (node.op != Op::kBroadcast) return false;
  const Node& shape = graph[node.args[1]];
  const bool is_rank = shape.op == Op::kShape && graph[shape.args[0]].is_static &&
                       IsExact(graph[shape.args[0]].type.dtype);
  return shape.contents && !is_rank;
}

}  // namespace

absl::Status InferContents(const Graph& graph, Node& node) {
  const bool exact = IsExact(node.type.dtype);
  node.contents.reset();
  // A reduction needs a loop even if it reads a constant and gives one number.
  node.is_static = node.op == Op::kShape ||
                   (node.op != Op::kInput && KindOf(node.op) != OpKind::kReduce &&
                    std::ranges::all_of(node.args, [&](ValueId arg) {
                      return graph[arg].is_static && (!exact || IsExact(graph[arg].type.dtype));
                    }));
  if (!exact || !node.is_static) return absl::OkStatus();

  const std::optional<Shape>& shape = node.type.shape;
  const std::optional<int64_t> length = shape ? ElementCount(*shape).constant() : std::nullopt;
  const bool may_be_long = length ? *length > kMaxLength : IsLongBroadcast(graph, node);
  node.is_static = Folds(node.op) && node.type.dtype != DType::kU64 && !may_be_long &&
                   (!shape || shape->size() <= 1);
  if (node.is_static && length) {
    FW_ASSIGN_OR_RETURN(node.contents, Fold(graph, node, *length));
  }
  return absl::OkStatus();
}

}  // namespace fusewell
