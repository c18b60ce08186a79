// The primitives. Every host op that Fusewell understands is a formula over these.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace fusewell {

enum class Op : uint8_t {
  kInput,
  kConstant,

  // Elementwise, with NumPy broadcasting. Operands share one type, except for where's condition
  // and pow's exponent. maximum and minimum give NaN if either operand is NaN. Integer div
  // truncates. pow is C's.
  kNeg,
  kAbs,
  kExp,
  kLog,
  kLog1p,
  kSqrt,
  kTanh,
  kErf,
  kAcos,
  kIsNan,
  kNot,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kPow,
  kMaximum,
  kMinimum,
  kLess,
  kLessEqual,
  kEqual,
  kAnd,
  kOr,
  kWhere,  // where(condition, a, b)
  kCast,

  // Over Node::axes, or over all axes when that is empty. max and min give NaN if any element is
  // NaN. variance is the population's. Of no elements: sum 0, max -inf, min inf, the others NaN.
  kSum,
  kMean,
  kMax,
  kMin,
  kVariance,

  // Views.
  kReshape,    // reshape(x, shape): -1 is inferred; 0 copies x's dimension if Node::keep.
  kBroadcast,  // broadcast(x, shape): both ways, as ONNX's Expand.
  kSqueeze,    // Node::axes, or every axis of extent 1 when that is empty.
  kUnsqueeze,  // Node::axes, counted in the result.
  kTranspose,  // Node::axes is the permutation; empty reverses.

  // Shape arithmetic, on integer scalars and vectors that depend only on shapes and constants.
  kShape,    // shape(x)
  kSlice,    // slice(v): Node::axes is {start, end}, with Python's meaning.
  kGather,   // gather(v, indices)
  kConcat,   // concat(v...)
  kProduct,  // product(v): a vector of one element if Node::keep, else a scalar.
};

enum class OpKind : uint8_t { kSource, kElementwise, kReduce, kView, kShape };

struct OpInfo {
  std::string_view name;  // As in the text form: "exp", "less_equal", "variance", ...
  OpKind kind;
  int arity;  // -1 for any number.
};

const OpInfo& InfoOf(Op op);
inline std::string_view NameOf(Op op) { return InfoOf(op).name; }
inline OpKind KindOf(Op op) { return InfoOf(op).kind; }
std::optional<Op> ParseOp(std::string_view name);

}  // namespace fusewell
