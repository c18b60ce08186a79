#include "ops/accuracy.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "ops/reference.h"
#include "ops/reference_walk.h"

namespace fusewell {
namespace {

using reference::Evaluate;
using reference::Step;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr Interval kNothing = {kInf, -kInf, false};
constexpr Interval kOnlyNan = {kInf, -kInf, true};
constexpr Interval kAnything = {-kInf, kInf, true};
// Stands for "finite, but too large for float64": only a true infinity is the point [inf, inf].
constexpr double kHuge = 1e150;

// The relative error that each primitive may have, in units of fp32's roundoff.
constexpr double kBasicError = 2;
constexpr double kDivisionError = 4;  // It may multiply by the reciprocal.
constexpr double kFunctionError = 8;
constexpr double kOutputError = 4;
double SumError(double count) { return 8 + 2 * std::log2(std::max(count, 1.0)); }

struct Format {
  double unit;      // The roundoff of the arithmetic.
  double storage;   // The further roundoff of a 16-bit result.
  double tiny;      // The absolute error of a result that underflows.
  double overflow;  // The least magnitude that rounds to infinity.
};

const Format& FormatOf(DType dtype) {
  static constexpr Format kF32 = {0x1p-24, 0, 0x1p-124, 0x1.ffffffp127};
  static constexpr Format kF16 = {0x1p-24, 0x1p-11, 0x1p-25, 65520};
  static constexpr Format kBF16 = {0x1p-24, 0x1p-8, 0x1p-124, 0x1.ffp127};
  static constexpr Format kF64 = {0x1p-53, 0, 0x1p-1020, kInf};
  if (dtype == DType::kF32) return kF32;
  if (dtype == DType::kF16) return kF16;
  return dtype == DType::kBF16 ? kBF16 : kF64;
}

bool HasNumbers(const Interval& x) { return x.lo <= x.hi; }
bool IsPoint(const Interval& x) { return x.lo == x.hi && !x.nan; }
bool IsFinite(const Interval& x) { return !x.nan && x.lo > -kInf && x.hi < kInf; }
double Magnitude(const Interval& x) { return std::max(-x.lo, x.hi); }
Interval Point(double x) { return std::isnan(x) ? kOnlyNan : Interval{x, x}; }
Interval Hull(const Interval& a, const Interval& b) {
  return {std::min(a.lo, b.lo), std::max(a.hi, b.hi), a.nan || b.nan};
}
bool IsPowerOfTwo(const Interval& x) {
  int exponent = 0;
  return IsPoint(x) && std::abs(std::frexp(x.lo, &exponent)) == 0.5;
}

// The operands between which `op` is monotonic: the ends, and its poles and edges inside.
class Corners {
 public:
  Corners(Op op, const Interval& x) {
    if (x.nan) Add(kNan);
    if (!HasNumbers(x)) return;
    if (x.lo == x.hi) {
      Add(x.lo);
      if (x.lo == 0 && std::signbit(x.lo)) Add(0);
      return;
    }
    Add(x.lo == 0 ? 0.0 : x.lo);
    Add(x.hi == 0 ? -0.0 : x.hi);
    const auto add_if_inside = [&](double corner) {
      if (x.lo < corner && corner < x.hi) Add(corner);
    };
    const bool edge_at_one = op == Op::kAcos || op == Op::kLog1p;
    add_if_inside(edge_at_one ? -1 : -0.0);
    add_if_inside(edge_at_one ? 1 : 0.0);
  }

  const double* begin() const { return values_.data(); }
  const double* end() const { return values_.data() + size_; }

 private:
  void Add(double value) { values_[size_++] = value; }

  std::array<double, 5> values_;
  int size_ = 0;
};

// All that `op` gives, in exact arithmetic, on operands from `a` and `b`.
Interval Image(const Step& step, const Interval& a, const Interval& b) {
  const Op op = step.op;
  if (IsFinite(a) && IsFinite(b)) {
    if (op == Op::kAdd) return {a.lo + b.lo, a.hi + b.hi};
    if (op == Op::kSub) return {a.lo - b.hi, a.hi - b.lo};
  }
  if (op == Op::kPow && a.lo < 0 && b.lo < b.hi) return kAnything;
  Interval image = kNothing;
  if (op == Op::kEqual && a.lo <= b.hi && b.lo <= a.hi) image = Point(1);
  const auto include = [&](double x, double y) {
    double value = Evaluate(op, x, y);
    if (std::isinf(value) && x != 0 && (op == Op::kExp || op == Op::kPow) && std::isfinite(x + y)) {
      value = std::copysign(kHuge, value);
    }
    // An exponential of a finite number is not zero, even if float64 cannot tell.
    const bool is_exponential = op == Op::kExp || (op == Op::kPow && x > 0);
    if (value == 0 && is_exponential && std::isfinite(x) && std::isfinite(y)) value = 1 / kHuge;
    image = Hull(image, Point(value));
  };
  if ((step.same_operands && op != Op::kDiv && op != Op::kPow) ||
      step.operands[1] == DType::kOther) {
    for (double x : Corners(op, a)) include(x, x);
  } else {
    const Corners right(op, b);
    for (double x : Corners(op, a)) {
      for (double y : right) include(x, y);
    }
  }
  // A kernel may take a square root for these, and that has no exception for -inf.
  if (op == Op::kPow && a.lo == -kInf && std::abs(b.lo) == 0.5) image.nan = true;
  return image;
}

// Adds infinity where `x` overflows. The finite end stays: a better formula may not overflow.
Interval Overflow(Interval x, const Format& format) {
  if (x.hi >= format.overflow) {
    x.hi = kInf;
    if (x.lo < kInf) x.lo = std::min(x.lo, kHuge);
  }
  if (x.lo <= -format.overflow) {
    x.lo = -kInf;
    if (x.hi > -kInf) x.hi = std::max(x.hi, -kHuge);
  }
  return x;
}

// `x` after an error of `relative` times its size, but of no more than `limit`. Rounding never
// changes a sign, and leaves zero and infinity alone.
Interval Widen(const Interval& x, const Format& format, double relative, double limit = kInf) {
  const auto raise = [&](double end) {
    if (end == 0 || std::isinf(end)) return end;
    const double raised = end + std::min(std::abs(end) * relative + format.tiny, limit);
    return end < 0 ? std::min(raised, -0.0) : raised;
  };
  return Overflow({-raise(-x.lo), raise(x.hi), x.nan}, format);
}

Interval Round(const Interval& x, DType dtype) {
  if (!HasNumbers(x)) return IsFloat(dtype) ? x : Point(RoundTo(dtype, kNan));
  const Interval rounded = {RoundTo(dtype, x.lo), RoundTo(dtype, x.hi), x.nan && IsFloat(dtype)};
  return x.nan ? Hull(rounded, Point(RoundTo(dtype, kNan))) : rounded;
}

class Intervals {
 public:
  using Element = Interval;

  explicit Intervals(double slack) : slack_(slack) {}

  static Interval Load(const Tensor& tensor, int64_t index) { return Point(tensor.Get(index)); }
  static Interval FromInt(int64_t value) { return Point(static_cast<double>(value)); }
  static int64_t ToInt(const Interval& x) {
    return static_cast<int64_t>(std::clamp(x.lo, -0x1p62, 0x1p62));
  }

  Interval Map(const Step& step, const Interval& a, const Interval& b, const Interval& c) const {
    if (step.op == Op::kWhere) return Hull(a.hi != 0 ? b : kNothing, a.lo == 0 ? c : kNothing);
    if (step.op == Op::kCast) {
      if (step.result == DType::kBool) {
        return {a.Contains(0) ? 0.0 : 1.0, IsPoint(a) && a.lo == 0 ? 0.0 : 1.0};
      }
      return reference::CastRounds(step.operands[0], step.result) ? Round(a, step.result) : a;
    }
    const Interval image = Image(step, a, b);
    if (step.result == DType::kBool || !HasNumbers(image)) return image;
    if (!IsFloat(step.result)) return Round(image, step.result);

    const Format& format = FormatOf(step.result);
    const auto off_by = [&](double units, double limit = kInf) {
      return Widen(image, format, Relative(format, units), limit);
    };
    switch (step.op) {
      case Op::kNeg:
      case Op::kAbs:
      case Op::kMaximum:
      case Op::kMinimum:
        return image;
      case Op::kAdd:
      case Op::kSub:
        // A sum is never off by more than its smaller term, so a mask absorbs a score exactly.
        // A normaliser need not be absorbed, even where float64 loses it: x - (max + log(sum)).
        if (step.reads_logarithm) return off_by(kBasicError);
        return off_by(kBasicError, std::min(Magnitude(a), Magnitude(b)));
      case Op::kMul:
        return IsPowerOfTwo(a) || IsPowerOfTwo(b) ? Widen(image, format, 0) : off_by(kBasicError);
      case Op::kDiv:
        return IsPowerOfTwo(b) ? Widen(image, format, 0) : off_by(kDivisionError);
      case Op::kSqrt:
        return off_by(kBasicError);
      // The conditioning of an exponential: one rounding of its argument, such as a shift by the
      // row's maximum, costs as many units as the argument is large.
      case Op::kExp:
        return off_by(kFunctionError + 2 * std::min(Magnitude(a), kMaxExponent));
      case Op::kPow:
        if (IsPoint(b) && b.lo == 2) return off_by(kBasicError);
        return off_by(kFunctionError +
                      4 * std::min(std::abs(std::log(Magnitude(image))), kMaxExponent));
      default:
        return off_by(kFunctionError);
    }
  }

  Interval Reduce(const Step& step, absl::Span<const Interval> row) const {
    Interval result;
    if (step.op == Op::kMax || step.op == Op::kMin) {
      result = Extreme(step.op, row);
    } else if (step.op == Op::kVariance) {
      result = Variance(FormatOf(step.result), row);
    } else {
      const double divisor = step.op == Op::kMean ? static_cast<double>(row.size()) : 1;
      result = Sum(step.result, row, divisor);
    }
    return IsFloat(step.result) ? result : Round(result, step.result);
  }

  // A result as it is stored. The last few units are for formulas that differ only in order.
  Interval Output(const Interval& x, DType dtype) const {
    if (!IsFloat(dtype) || !HasNumbers(x)) return x;
    const Format& format = FormatOf(dtype);
    const Interval stored = Round(x, dtype);
    const Interval wide = Round(Widen(x, format, kOutputError * slack_ * format.unit), dtype);
    return {std::isinf(wide.lo) ? stored.lo : wide.lo, std::isinf(wide.hi) ? stored.hi : wide.hi,
            x.nan};
  }

 private:
  static constexpr double kMaxExponent = 745;  // Beyond it float64 has only 0 and infinity.

  double Relative(const Format& format, double units) const {
    return units * slack_ * format.unit + format.storage;
  }

  static Interval Extreme(Op op, absl::Span<const Interval> row) {
    const Op pairwise = op == Op::kMax ? Op::kMaximum : Op::kMinimum;
    Interval result = Point(op == Op::kMax ? -kInf : kInf);
    for (const Interval& x : row) {
      if (!HasNumbers(x)) return kOnlyNan;
      result = {Evaluate(pairwise, result.lo, x.lo), Evaluate(pairwise, result.hi, x.hi),
                result.nan || x.nan};
    }
    return result;
  }

  Interval Sum(DType dtype, absl::Span<const Interval> row, double divisor) const {
    if (divisor == 0) return kOnlyNan;
    Interval total = Point(-0.0);  // A sum of negative zeros may have either sign.
    double positive = 0;           // The most that a partial sum can reach, either way.
    double negative = 0;
    double size = 0;
    for (const Interval& x : row) {
      total = Image({Op::kAdd, dtype, {dtype, dtype}}, total, x);
      if (!HasNumbers(total)) return kOnlyNan;
      positive += std::max(x.hi, 0.0);
      negative += std::max(-x.lo, 0.0);
      size +=
          std::max(std::isinf(x.lo) ? 0 : std::abs(x.lo), std::isinf(x.hi) ? 0 : std::abs(x.hi));
    }
    if (!IsFloat(dtype)) return {total.lo / divisor, total.hi / divisor};

    const Format& format = FormatOf(dtype);
    const double error = SumError(static_cast<double>(row.size())) * slack_ * format.unit * size;
    Interval result = {(total.lo - error) / divisor, (total.hi + error) / divisor, total.nan};
    if (negative == 0) result.lo = std::max(result.lo, 0.0);
    if (positive == 0) result.hi = std::min(0.0, result.hi);
    // Partial sums of 16-bit floats are kept in fp32.
    const double overflow = FormatOf(ComputesInF32(dtype) ? DType::kF32 : dtype).overflow - error;
    if (positive >= overflow && result.hi > -kInf) result.hi = kInf;
    if (negative >= overflow && result.lo < kInf) result.lo = -kInf;
    // Once finite terms overflow, a centred or compensated sum subtracts infinity from itself.
    result.nan |= size >= overflow;
    return Widen(result, format, format.storage);
  }

  // As exact as two passes are, whatever the mean: its error counts only in the second order.
  Interval Variance(const Format& format, absl::Span<const Interval> row) const {
    if (row.empty()) return kOnlyNan;
    bool finite = true;
    double mean = 0;
    double largest = 0;
    for (const Interval& x : row) {
      if (x.lo == kInf || x.hi == -kInf) return kOnlyNan;
      finite &= IsFinite(x);
      mean += (x.lo + x.hi) / 2;
      largest = std::max(largest, Magnitude(x));
    }
    if (!finite) return {0, kInf, true};
    const auto count = static_cast<double>(row.size());
    mean /= count;
    double squares = 0;
    double radii = 0;
    for (const Interval& x : row) {
      const double deviation = (x.lo + x.hi) / 2 - mean;
      squares += deviation * deviation;
      radii += (x.hi - x.lo) * (x.hi - x.lo) / 4;
    }
    // A standard deviation moves by no more than the root mean square of its operands' errors.
    const double least = std::max(std::sqrt(squares) - std::sqrt(radii), 0.0);
    const double most = std::sqrt(squares) + std::sqrt(radii);
    const double drift = std::pow(kFunctionError * slack_ * format.unit * mean, 2);
    Interval result = {std::max(least * least / count - drift, 0.0), most * most / count + drift};
    if (4 * count * std::max(result.hi * count, largest) >= FormatOf(DType::kF32).overflow) {
      result = {result.lo, kInf, true};
    }
    return Widen(result, format, Relative(format, 2 * SumError(count)));
  }

  double slack_;
};

std::string Position(const Ints& dims, int64_t offset) {
  Ints index(dims.size());
  for (size_t axis = dims.size(); axis-- > 0; offset /= dims[axis])
    index[axis] = offset % dims[axis];
  return absl::StrCat("[", absl::StrJoin(index, ", "), "]");
}

std::string Describe(const Interval& x) {
  if (!HasNumbers(x)) return "only NaN";
  return absl::StrFormat("%.9g to %.9g%s", x.lo, x.hi, x.nan ? " or NaN" : "");
}

}  // namespace

absl::StatusOr<std::vector<Bounds>> BoundsOf(const Graph& graph, absl::Span<const Tensor> inputs,
                                             double slack) {
  const Intervals intervals(slack);
  FW_ASSIGN_OR_RETURN(auto arrays, reference::Walk(graph, intervals).Run(inputs));
  std::vector<Bounds> bounds;
  for (reference::Array<Interval>& array : arrays) {
    for (Interval& x : array.elements) x = intervals.Output(x, array.dtype);
    bounds.push_back({array.dtype, std::move(array.dims), std::move(array.elements)});
  }
  return bounds;
}

absl::Status CheckAccuracy(const Graph& graph, absl::Span<const Tensor> inputs,
                           absl::Span<const Tensor> outputs, double slack) {
  FW_ASSIGN_OR_RETURN(const std::vector<Bounds> bounds, BoundsOf(graph, inputs, slack));
  if (outputs.size() != bounds.size()) {
    return Invalid("there are ", outputs.size(), " outputs, not ", bounds.size());
  }
  std::vector<Tensor> own;  // Computed when first needed.
  for (size_t k = 0; k < bounds.size(); ++k) {
    const Tensor& output = outputs[k];
    if (output.dtype() != bounds[k].dtype || output.dims() != bounds[k].dims) {
      return Invalid("output ", k, " is ", ToString(output.type()), ", not ",
                     ToString(Type{bounds[k].dtype, ShapeOf(bounds[k].dims)}));
    }
    for (int64_t i = 0; i < output.size(); ++i) {
      const double value = output.Get(i);
      if (bounds[k].elements[i].Contains(value)) continue;
      // Intervals do not follow integers that wrap around, or the sign of every zero.
      if (own.empty()) {
        FW_ASSIGN_OR_RETURN(own, RunReference(graph, inputs, Precision::kOwn));
      }
      if (Point(own[k].Get(i)).Contains(value)) continue;
      FW_ASSIGN_OR_RETURN(const auto exact, RunReference(graph, inputs, Precision::kFloat64));
      return Invalid(absl::StrFormat(
          "output %d at %s is %.9g, where the original gives %.9g (%.9g in float64) and the bound "
          "allows %s",
          k, Position(output.dims(), i), value, own[k].Get(i), exact[k].Get(i),
          Describe(bounds[k].elements[i])));
    }
  }
  return absl::OkStatus();
}

}  // namespace fusewell
