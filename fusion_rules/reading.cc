#include "fusion_rules/reading.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "absl/algorithm/container.h"
#include "graph/axes.h"

namespace fusewell {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

// The c for which base^a = exp(c * a), if `base` is such a number.
std::optional<double> LogOfBase(const Form& base) {
  const double number = NumberOf(base).value_or(0);
  if (number <= 0 || number == 1) return std::nullopt;
  return number == std::numbers::e_v<float> ? 1 : std::log(number);
}

// What a node is the exponential of, given its first and last operands.
std::optional<Form> ExponentOf(const Node& node, const Form& first, const Form& last) {
  if (node.op == Op::kExp) return first;
  const std::optional<double> factor = node.op == Op::kPow ? LogOfBase(first) : std::nullopt;
  return factor ? std::optional(Algebra::Scale(last, *factor)) : std::nullopt;
}

}  // namespace

Reading::Reading(const Region& region, ValueId subject, Options options)
    : region_(region),
      graph_(region.graph()),
      subject_(subject),
      options_(options),
      forms_(graph_.size()),
      depends_(graph_.size()),
      is_parameter_(graph_.size()) {
  for (ValueId id = 0; id < graph_.size(); ++id) {
    const absl::Span<const ValueId> operands = DataOperands(graph_[id]);
    const bool is_subject = region.Original(id) == subject;
    depends_[id] = is_subject || absl::c_any_of(operands, [&](ValueId a) { return depends_[a]; });
    is_parameter_[id] = !depends_[id] && graph_[id].op == Op::kInput;
    for (const ValueId arg : operands) {
      if (depends_[id] && !is_subject && !depends_[arg] && !graph_[arg].is_static &&
          (!options.open_statistics || region.VariesAlongRow(arg))) {
        is_parameter_[region.Original(arg)] = true;
      }
    }
  }
  const Form x = algebra_.Variable("x", true);
  for (ValueId id = 0; id < graph_.size(); ++id) {
    const ValueId original = region.Original(id);
    if (original == subject) {
      forms_[id] = x;
    } else if (depends_[id] || graph_[id].is_static ||
               (options.open_statistics && !is_parameter_[original])) {
      forms_[id] = Evaluate(id);
    }
  }
  known_atoms_ = algebra_.atom_count();
  group_constants_ = algebra_.GroupConstants();
}

Form Reading::Evaluate(ValueId id) {
  const Node& node = graph_[id];
  if (node.op == Op::kConstant && IsUniform(node)) return algebra_.Number(node.constant->Get(0));
  if (node.contents && IsUniform(node)) return FormOfExpr((*node.contents)[0]);
  if (DataOperands(node).empty()) return algebra_.Variable(absl::StrCat(id), true);
  absl::InlinedVector<Form, 3> args;
  for (const ValueId arg : DataOperands(node)) args.push_back(Operand(arg));
  if (KeepsNumbers(graph_, node)) return args[0];
  if (node.op == Op::kCast && node.is_static && IsFloat(node.type.dtype)) {
    const std::optional<double> number = NumberOf(args[0]);
    return number ? algebra_.Number(RoundTo(node.type.dtype, *number)) : args[0];
  }
  if (const std::optional<double> factor = LogOfBase(args[0]); factor && node.op == Op::kPow) {
    numbers_.push_back(*factor);
  }
  if (KindOf(node.op) != OpKind::kReduce) return Apply(node, args, count_);
  // The variance of one element is not plain 0: it is NaN for an infinity.
  if (!region_.ReducesRow(id)) {
    return node.op == Op::kVariance ? algebra_.Call(Op::kSub, {args[0], args[0]}) : args[0];
  }
  const Form count = FormOfExpr(RowLength(graph_, id).value_or(0));
  if (count_.empty()) count_ = count;
  return Apply(node, args, count);
}

// A parameter is a variable, however it was computed.
Form Reading::Operand(ValueId id) {
  if (graph_[id].is_static) {
    const std::optional<double> number = NumberOf(forms_[id]);
    if (number && !absl::c_linear_search(numbers_, *number)) numbers_.push_back(*number);
  } else if (const ValueId original = region_.Original(id); is_parameter_[original]) {
    if (!absl::c_linear_search(parameters_, original)) parameters_.push_back(original);
    forms_[original] = algebra_.Variable(absl::StrCat(original), region_.VariesAlongRow(original));
    return forms_[original];
  }
  return forms_[id];
}

Form Reading::FormOfExpr(const Expr& expr) {
  if (const std::optional<int64_t> number = expr.constant()) {
    return algebra_.Number(static_cast<double>(*number));
  }
  for (const std::string& name : expr.Symbols()) {
    if (const std::optional<Expr> rest = ExactDiv(expr, Expr::Symbol(name))) {
      return algebra_.Mul(algebra_.Dimension(name), FormOfExpr(*rest));
    }
  }
  for (const int64_t offset : {-1, 1}) {  // n - 1
    const Expr rest = expr - offset;
    const std::set<std::string> symbols = rest.Symbols();  // None after an overflow.
    if (!symbols.empty() && ExactDiv(rest, Expr::Symbol(*symbols.begin()))) {
      return Algebra::Add(FormOfExpr(rest), FormOfExpr(offset));
    }
  }
  return algebra_.Dimension(expr.ToString());
}

// Or a positive multiple of it.
bool Reading::IsVariance(const Form& form) {
  return form.size() == 2 && !algebra_.Varies(form) &&
         Ratio(form, algebra_.Variance(x())).value_or(0) > 0;
}

// maximum(a, -inf) = a, and a variance needs no clamp at zero.
Form Reading::Clamp(Op op, const Form& a, const Form& b) {
  const Form neutral = algebra_.Number(op == Op::kMaximum ? -kUnbounded : kUnbounded);
  for (const auto& [value, bound] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    if (Same(*bound, neutral)) return *value;
    if (op == Op::kMaximum && bound->empty() && IsVariance(*value)) return *value;
  }
  return algebra_.Call(op, {a, b});
}

Form Reading::Apply(const Node& node, absl::Span<const Form> args, const Form& count) {
  Algebra& is = algebra_;
  const Form& a = args[0];
  const Form& b = args.back();
  // clang-format off
  switch (node.op) {
    case Op::kNeg:      return Algebra::Scale(a, -1);
    case Op::kAdd:      return Algebra::Add(a, b);
    case Op::kSub:      return Algebra::Sub(a, b);
    case Op::kMul:      return is.Mul(a, b);
    case Op::kDiv:      return is.Mul(a, is.Power(b, -1));
    case Op::kSqrt:     return is.Power(a, 0.5);
    case Op::kAbs:      return IsVariance(a) ? a : is.Abs(a);
    case Op::kLog:      return is.Log(a);
    case Op::kLog1p:    return is.Log(Algebra::Add(a, is.Number(1)));
    case Op::kSum:      return is.Mul(is.Mean(a), count);
    case Op::kMean:     return is.Mean(a);
    case Op::kVariance: return is.Variance(a);
    case Op::kMax:
    case Op::kMin:      return is.Extreme(node.op, a);
    case Op::kMaximum:
    case Op::kMinimum:  return Clamp(node.op, a, b);
    default:            break;
  }
  // clang-format on
  if (KindOf(node.op) == OpKind::kView) return a;
  if (const std::optional<double> power = NumberOf(b); power && node.op == Op::kPow) {
    return is.Power(a, *power);
  }
  if (const std::optional<Form> exponent = ExponentOf(node, a, b)) return is.Exp(*exponent);
  if (node.op != Op::kCast) return is.Call(node.op, {args.begin(), args.end()});
  const bool rounds_like_subject = node.type.dtype == graph_[subject_].type.dtype;
  if (options_.ignore_rounding && rounds_like_subject && node.type.dtype != DType::kF32) return a;
  return is.Call(node.op, {a}, std::string(NameOf(node.type.dtype)));
}

Form Reading::FiniteMax(const Form& of) {
  const Form max = algebra_.Extreme(Op::kMax, of);
  const Form infinite = algebra_.Call(Op::kEqual, {algebra_.Abs(max), algebra_.Number(kUnbounded)});
  return algebra_.Call(Op::kWhere, {infinite, Form(), max});
}

Cone Reading::ConeOf(ValueId value) const {
  Cone cone;
  std::vector<bool> needed(value + 1);
  needed[value] = true;
  for (ValueId id = value; id >= 0; --id) {
    if (!needed[id] || graph_[id].is_static) continue;
    const ValueId original = region_.Original(id);
    if (is_parameter_[original]) {
      if (!absl::c_linear_search(cone.parameters, original)) cone.parameters.push_back(original);
      continue;
    }
    if (original == subject_ && !KeepsNumbers(graph_, graph_[id])) continue;
    cone.values.push_back(id);
    for (const ValueId arg : DataOperands(graph_[id])) needed[arg] = true;
  }
  std::ranges::reverse(cone.values);
  return cone;
}

bool Reading::DividesOut(const Cone& cone) const {
  return absl::c_any_of(cone.values, [&](ValueId id) {
    const Node& node = graph_[id];
    const bool inverts = node.op == Op::kPow && NumberOf(forms_[node.args[1]]).value_or(0) < 0;
    return (inverts || node.op == Op::kDiv) &&
           algebra_.Cancels(forms_[node.args[inverts ? 0 : 1]], forms_[cone.values.back()]);
  });
}

void Reading::Note(const Node& node, absl::Span<const Form> forms, EdgePolicy& policy) const {
  if (node.args.empty()) return;
  const Form& first = forms[node.args[0]];
  policy.logs_each_element |= node.op == Op::kLog && algebra_.Varies(first);
  const std::optional<Form> exponent = ExponentOf(node, first, forms[node.args.back()]);
  const auto same = [&](const Form& other) { return Same(other, *exponent); };
  if (exponent && algebra_.Varies(*exponent) && std::ranges::none_of(policy.exponents, same)) {
    policy.exponents.push_back(*exponent);
  }
}

EdgePolicy Reading::PolicyOf(const Cone& cone) const {
  EdgePolicy policy;
  for (const ValueId id : cone.values) Note(graph_[id], forms_, policy);
  return policy;
}

}  // namespace fusewell
