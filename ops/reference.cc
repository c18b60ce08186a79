#include "ops/reference.h"

#include <cmath>
#include <limits>

#include "ops/reference_walk.h"

namespace fusewell {
namespace {

using reference::Evaluate;
using reference::Step;

// A float's value is `real`; an integer's or a bool's is `integer`.
struct Number {
  double real = 0;
  int64_t integer = 0;
};

bool IsUnsigned(DType dtype) { return dtype >= DType::kU8; }

double AsReal(Number x, DType dtype) {
  if (IsFloat(dtype)) return x.real;
  return IsUnsigned(dtype) ? static_cast<double>(static_cast<uint64_t>(x.integer))
                           : static_cast<double>(x.integer);
}

// Integers wrap around, as they do in every runtime.
int64_t Wrap(DType dtype, uint64_t bits) {
  if (dtype == DType::kBool) return bits != 0;
  const int unused = 64 - 8 * SizeOf(dtype);
  return IsUnsigned(dtype) ? static_cast<int64_t>(bits << unused >> unused)
                           : static_cast<int64_t>(bits << unused) >> unused;
}

int64_t Truncate(DType dtype, double value) {
  Tensor scalar(dtype, {});
  scalar.Set(0, value);
  return scalar.GetInt(0);
}

uint64_t Power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t result = 1;
  uint64_t square = base;
  for (uint64_t rest = exponent; rest != 0; rest >>= 1, square *= square) {
    if (rest & 1) result *= square;
  }
  return result;
}

// The low 64 bits of an elementwise primitive on integers of type `dtype`.
uint64_t EvaluateInteger(Op op, DType dtype, int64_t a, int64_t b) {
  const uint64_t x = a;
  const uint64_t y = b;
  const bool is_unsigned = IsUnsigned(dtype);
  const bool less = is_unsigned ? x < y : a < b;
  // clang-format off
  switch (op) {
    case Op::kNeg: return -x;
    case Op::kAbs: return a < 0 && !is_unsigned ? -x : x;
    case Op::kAdd: return x + y;
    case Op::kSub: return x - y;
    case Op::kMul: return x * y;
    case Op::kDiv:  // Neither of the two cases that trap may end the process.
      if (b == 0) return 0;
      if (is_unsigned) return x / y;
      return b == -1 ? -x : a / b;
    case Op::kPow: return Power(a, b);
    case Op::kMaximum: return less ? y : x;
    case Op::kMinimum: return less ? x : y;
    case Op::kLess: return less;
    case Op::kLessEqual: return less || a == b;
    case Op::kEqual: return a == b;
    case Op::kCast: return x;
    default: return Truncate(dtype, Evaluate(op, static_cast<double>(a), static_cast<double>(b)));
  }
  // clang-format on
}

class Numbers {
 public:
  using Element = Number;

  explicit Numbers(Precision precision) : precision_(precision) {}

  static Number Load(const Tensor& tensor, int64_t index) {
    return IsFloat(tensor.dtype()) ? Number{.real = tensor.Get(index)}
                                   : FromInt(tensor.GetInt(index));
  }
  static Number FromInt(int64_t value) { return {.integer = value}; }
  static int64_t ToInt(Number x) { return x.integer; }

  Number Map(const Step& step, Number a, Number b, Number c) const {
    if (step.op == Op::kWhere) return a.integer != 0 ? b : c;
    const DType left = step.operands[0];
    const DType right = step.operands[1];
    if (!IsFloat(step.result) && !IsFloat(left) && !IsFloat(right)) {
      return FromInt(Wrap(step.result, EvaluateInteger(step.op, left, a.integer, b.integer)));
    }
    const double value = Evaluate(step.op, AsReal(a, left), AsReal(b, right));
    if (step.op == Op::kCast && IsFloat(step.result) && reference::CastRounds(left, step.result)) {
      return {.real = RoundTo(step.result, value)};
    }
    return Result(step.result, value);
  }

  Number Reduce(const Step& step, absl::Span<const Number> row) const {
    constexpr double kInf = std::numeric_limits<double>::infinity();
    const DType dtype = step.result;
    const bool is_extreme = step.op == Op::kMax || step.op == Op::kMin;
    const Op op = !is_extreme ? Op::kAdd : step.op == Op::kMax ? Op::kMaximum : Op::kMinimum;
    double total = !is_extreme ? 0 : step.op == Op::kMax ? -kInf : kInf;

    if (!IsFloat(dtype) && step.op != Op::kVariance) {
      auto whole = static_cast<uint64_t>(Truncate(dtype, total));
      for (Number x : row)
        whole = EvaluateInteger(op, dtype, static_cast<int64_t>(whole), x.integer);
      if (step.op == Op::kMean) {
        whole = EvaluateInteger(Op::kDiv, dtype, static_cast<int64_t>(whole), std::ssize(row));
      }
      return FromInt(Wrap(dtype, whole));
    }
    for (Number x : row) total = Evaluate(op, total, AsReal(x, dtype));
    if (is_extreme || step.op == Op::kSum) return Result(dtype, total);
    const auto count = static_cast<double>(row.size());
    const double mean = total / count;
    if (step.op == Op::kMean) return Result(dtype, mean);
    double squares = 0;
    for (Number x : row) squares += std::pow(AsReal(x, dtype) - mean, 2);
    return Result(dtype, squares / count);
  }

 private:
  Number Result(DType dtype, double value) const {
    if (dtype == DType::kBool) return FromInt(value != 0);
    if (!IsFloat(dtype)) return FromInt(Truncate(dtype, value));
    return {.real = precision_ == Precision::kOwn ? RoundTo(dtype, value) : value};
  }

  Precision precision_;
};

}  // namespace

absl::StatusOr<std::vector<Tensor>> RunReference(const Graph& body, absl::Span<const Tensor> inputs,
                                                 Precision precision) {
  FW_ASSIGN_OR_RETURN(const auto arrays, reference::Walk(body, Numbers(precision)).Run(inputs));
  std::vector<Tensor> outputs;
  for (const reference::Array<Number>& array : arrays) {
    const bool is_float = IsFloat(array.dtype);
    Tensor& tensor = outputs.emplace_back(
        is_float && precision == Precision::kFloat64 ? DType::kF64 : array.dtype, array.dims);
    for (int64_t i = 0; i < tensor.size(); ++i) {
      if (is_float) {
        tensor.Set(i, array.elements[i].real);
      } else {
        tensor.SetInt(i, array.elements[i].integer);
      }
    }
  }
  return outputs;
}

}  // namespace fusewell
