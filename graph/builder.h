// Writes graphs as algebra:
//
//   Builder builder(graph);
//   Val x = builder.Input({DType::kF32, ShapeOf({8, 72})});
//   Val y = x / Sqrt(Mean(x * x, {-1}) + 1e-6);
//
// A plain number takes the type of the value beside it. After an error every later call does
// nothing, so check Builder::status() once, at the end.
#pragma once

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "graph/graph.h"

namespace fusewell {

class Builder;

// A value under construction, or a plain number.
class Val {
 public:
  Val(double number) : number_(number) {}  // NOLINT(*-explicit-constructor)
  Val(Builder* builder, ValueId id) : builder_(builder), id_(id) {}

  bool is_number() const { return builder_ == nullptr; }
  double number() const { return number_; }
  Builder& builder() const { return *builder_; }
  ValueId id() const { return id_; }  // Negative after an error.

  const Node& node() const;  // A blank node after an error. The next Add invalidates it.
  DType dtype() const { return node().type.dtype; }
  std::optional<int64_t> rank() const;
  // The elements of a static integer scalar or vector, if all are known numbers.
  std::optional<Ints> ints() const;
  // Whether this is a constant, or a view or cast of one, whose every element is `value`.
  bool IsAll(double value) const;

 private:
  Builder* builder_ = nullptr;
  ValueId id_ = -1;
  double number_ = 0;
};

class Builder {
 public:
  explicit Builder(Graph& graph) : graph_(graph) {}

  Val Input(Type type, std::string name = {});
  Val Constant(Tensor tensor);
  Val Scalar(DType dtype, double value);
  Val Vector(const Ints& values);  // i64
  Val operator[](ValueId id) { return {this, id}; }
  // Adds `node` with these operands.
  Val Add(Node node, absl::Span<const Val> args);
  // Records an error, unless there is one already.
  Val Fail(absl::Status status);

  Graph& graph() const { return graph_; }
  const absl::Status& status() const { return status_; }

 private:
  Graph& graph_;
  absl::Status status_;
};

// Any primitive. At least one operand must be a value.
Val Apply(Op op, absl::Span<const Val> args, Ints axes = {}, bool keep = true);

inline Val operator-(Val x) { return Apply(Op::kNeg, {x}); }
inline Val operator+(Val a, Val b) { return Apply(Op::kAdd, {a, b}); }
inline Val operator-(Val a, Val b) { return Apply(Op::kSub, {a, b}); }
inline Val operator*(Val a, Val b) { return Apply(Op::kMul, {a, b}); }
inline Val operator/(Val a, Val b) { return Apply(Op::kDiv, {a, b}); }
inline Val Abs(Val x) { return Apply(Op::kAbs, {x}); }
inline Val Exp(Val x) { return Apply(Op::kExp, {x}); }
inline Val Log(Val x) { return Apply(Op::kLog, {x}); }
inline Val Log1p(Val x) { return Apply(Op::kLog1p, {x}); }
inline Val Sqrt(Val x) { return Apply(Op::kSqrt, {x}); }
inline Val Tanh(Val x) { return Apply(Op::kTanh, {x}); }
inline Val Erf(Val x) { return Apply(Op::kErf, {x}); }
inline Val Acos(Val x) { return Apply(Op::kAcos, {x}); }
inline Val IsNan(Val x) { return Apply(Op::kIsNan, {x}); }
inline Val Not(Val x) { return Apply(Op::kNot, {x}); }
inline Val Pow(Val a, Val b) { return Apply(Op::kPow, {a, b}); }
inline Val Maximum(Val a, Val b) { return Apply(Op::kMaximum, {a, b}); }
inline Val Minimum(Val a, Val b) { return Apply(Op::kMinimum, {a, b}); }
inline Val Less(Val a, Val b) { return Apply(Op::kLess, {a, b}); }
inline Val LessEqual(Val a, Val b) { return Apply(Op::kLessEqual, {a, b}); }
inline Val Equal(Val a, Val b) { return Apply(Op::kEqual, {a, b}); }
inline Val And(Val a, Val b) { return Apply(Op::kAnd, {a, b}); }
inline Val Or(Val a, Val b) { return Apply(Op::kOr, {a, b}); }
inline Val Where(Val condition, Val a, Val b) { return Apply(Op::kWhere, {condition, a, b}); }
Val Cast(Val x, DType to);  // `x` itself if it has that type.

inline Val Sum(Val x, const Ints& axes, bool keep = true) {
  return Apply(Op::kSum, {x}, axes, keep);
}
inline Val Mean(Val x, const Ints& axes, bool keep = true) {
  return Apply(Op::kMean, {x}, axes, keep);
}
inline Val ReduceMax(Val x, const Ints& axes, bool keep = true) {
  return Apply(Op::kMax, {x}, axes, keep);
}
inline Val ReduceMin(Val x, const Ints& axes, bool keep = true) {
  return Apply(Op::kMin, {x}, axes, keep);
}
inline Val Variance(Val x, const Ints& axes, bool keep = true) {
  return Apply(Op::kVariance, {x}, axes, keep);
}

inline Val Reshape(Val x, Val shape, bool zero_copies = true) {
  return Apply(Op::kReshape, {x, shape}, {}, zero_copies);
}
inline Val Broadcast(Val x, Val shape) { return Apply(Op::kBroadcast, {x, shape}); }
inline Val Squeeze(Val x, const Ints& axes) { return Apply(Op::kSqueeze, {x}, axes); }
inline Val Unsqueeze(Val x, const Ints& axes) { return Apply(Op::kUnsqueeze, {x}, axes); }
inline Val Transpose(Val x, const Ints& order) { return Apply(Op::kTranspose, {x}, order); }

inline Val ShapeOf(Val x) { return Apply(Op::kShape, {x}); }
inline Val Slice(Val v, int64_t start, int64_t end) { return Apply(Op::kSlice, {v}, {start, end}); }
inline Val Gather(Val v, Val indices) { return Apply(Op::kGather, {v, indices}); }
inline Val Concat(absl::Span<const Val> parts) { return Apply(Op::kConcat, parts); }
inline Val Product(Val v, bool keep) { return Apply(Op::kProduct, {v}, {}, keep); }

}  // namespace fusewell
