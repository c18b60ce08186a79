#include "fusion_rules/algebra.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"

namespace fusewell {
namespace {

// Two roundings to fp32, as in sum(x) * (1 / n), squared.
constexpr double kTolerance = 3e-7;
// A product with more terms stays a product.
constexpr size_t kMaxTerms = 64;

bool Close(double a, double b) {
  return std::abs(a - b) <= kTolerance * std::max(std::abs(a), std::abs(b));
}

bool IsWhole(double power) { return std::abs(power) < 1e9 && power == std::round(power); }
bool IsEven(double power) { return IsWhole(power / 2); }

// Powers are compared exactly, as fp32 constants: 1/3 is 0.33333334, and 0.5000001 is not 0.5.
double Tidy(double power) { return static_cast<float>(power); }

Term Times(Term a, const Term& b) {
  a.coefficient *= b.coefficient;
  for (const Factor& factor : b.factors) {
    auto* at = std::ranges::lower_bound(a.factors, factor.atom, {}, &Factor::atom);
    if (at == a.factors.end() || at->atom != factor.atom) {
      a.factors.insert(at, factor);
    } else if (at->power == -factor.power) {
      a.factors.erase(at);
    } else {
      at->power = Tidy(at->power + factor.power);
    }
  }
  return a;
}

bool IsCommutative(Op op) {
  return op == Op::kMaximum || op == Op::kMinimum || op == Op::kEqual || op == Op::kAnd ||
         op == Op::kOr || op == Op::kMul;
}

}  // namespace

std::optional<double> Ratio(const Form& a, const Form& b) {
  if (a.size() != b.size()) return std::nullopt;
  const double ratio = a.empty() ? 1 : a[0].coefficient / b[0].coefficient;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i].factors != b[i].factors || !Close(a[i].coefficient, ratio * b[i].coefficient)) {
      return std::nullopt;
    }
  }
  return ratio;
}

bool IsOne(double coefficient) { return Close(coefficient, 1); }
bool Same(const Form& a, const Form& b) { return IsOne(Ratio(a, b).value_or(0)); }

double ConstantTerm(const Form& form) {
  return !form.empty() && form[0].factors.empty() ? form[0].coefficient : 0;
}

std::optional<double> NumberOf(const Form& form) {
  if (form.size() > 1 || (form.size() == 1 && !form[0].factors.empty())) return std::nullopt;
  return ConstantTerm(form);
}

Form Algebra::Intern(Atom atom) {
  const auto same = [&](const Atom& other) {
    return other.op == atom.op && other.tag == atom.tag &&
           (std::ranges::equal(other.args, atom.args, Same) ||
            (IsCommutative(atom.op) && Same(other.args[0], atom.args[1]) &&
             Same(other.args[1], atom.args[0])));
  };
  const int index = static_cast<int>(std::ranges::find_if(atoms_, same) - atoms_.begin());
  if (index == atom_count()) {
    if (KindOf(atom.op) != OpKind::kReduce) {
      atom.varies |= std::ranges::any_of(atom.args, [&](const Form& arg) { return Varies(arg); });
    }
    atoms_.push_back(std::move(atom));
  }
  return {Term{1, {{index, 1}}}};
}

Form Algebra::Number(double value) {
  if (!std::isfinite(value)) return Intern({.op = Op::kConstant, .tag = absl::StrCat(value)});
  return value == 0 ? Form() : Form{{value}};
}

Form Algebra::Variable(const std::string& name, bool varies_along_row) {
  return Intern({.op = Op::kInput, .tag = name, .varies = varies_along_row});
}

Form Algebra::Dimension(const std::string& name) {
  return Intern({.op = Op::kShape, .tag = name, .positive = true});
}

Form Algebra::Call(Op op, std::vector<Form> args, std::string tag) {
  return Intern({.op = op, .args = std::move(args), .tag = std::move(tag)});
}

Form Algebra::Add(const Form& a, const Form& b) {
  Form sum = a;
  for (const Term& term : b) {
    const auto at = std::ranges::lower_bound(sum, term.factors, std::less<>(), &Term::factors);
    if (at == sum.end() || at->factors != term.factors) {
      sum.insert(at, term);
    } else if (!term.factors.empty() ? Close(at->coefficient, -term.coefficient)
                                     : at->coefficient == -term.coefficient) {
      sum.erase(at);
    } else {
      at->coefficient += term.coefficient;
    }
  }
  return sum;
}

Form Algebra::Scale(Form a, double factor) {
  for (Term& term : a) term.coefficient *= factor;
  return factor == 0 ? Form() : a;
}

// sqrt(a + b)^2 = a + b, |a|^2 = a^2
Form Algebra::Expand(Term term) {
  for (size_t i = 0; i < term.factors.size(); ++i) {
    const auto [atom, power] = term.factors[i];
    const bool opens = atoms_[atom].op == Op::kAdd ? power == 1 || power == 2
                                                   : atoms_[atom].op == Op::kAbs && IsEven(power);
    if (!opens) continue;
    term.factors.erase(term.factors.begin() + i);
    const Form inner = atoms_[atom].args[0];
    return Mul({term}, Power(inner, power));
  }
  return {std::move(term)};
}

Form Algebra::Mul(const Form& a, const Form& b) {
  if (a.size() * b.size() > kMaxTerms) return Call(Op::kMul, {a, b});
  Form product;
  for (const Term& left : a) {
    for (const Term& right : b) product = Add(product, Expand(Times(left, right)));
  }
  return product;
}

bool Algebra::IsPositive(const Factor& factor) const {
  return atoms_[factor.atom].positive || IsEven(factor.power) || !IsWhole(factor.power);
}

// sum = factor * rest, where rest's first variable term has the coefficient 1 or -1, and no
// positive atom is common to its terms.
std::pair<Term, Form> Algebra::Factorize(Form sum, bool with_sign) {
  Term common;
  Term inverse;
  for (const Factor& factor : sum[0].factors) {
    const auto has = [&](const Term& term) { return std::ranges::count(term.factors, factor) > 0; };
    if (!atoms_[factor.atom].positive || !std::ranges::all_of(sum, has)) continue;
    common.factors.push_back(factor);
    inverse.factors.push_back({factor.atom, -factor.power});
  }
  for (Term& term : sum) term = Times(term, inverse);
  std::ranges::sort(sum, std::less<>(), &Term::factors);
  const double lead = sum[sum.size() > 1 && sum[0].factors.empty() ? 1 : 0].coefficient;
  common.coefficient = with_sign ? lead : std::abs(lead);
  return {common, Scale(std::move(sum), 1 / common.coefficient)};
}

Form Algebra::Power(const Form& a, double power) {
  if (power == 1) return a;
  if (power == 2 || power == 3) return Mul(Power(a, power - 1), a);
  if (power == 0 || a.empty() || !std::isfinite(power)) return Call(Op::kPow, {a, Number(power)});
  Term base = a[0];
  // sqrt(a * b) is a number where both are negative, and sqrt(a) * sqrt(b) is not.
  const auto has_sign = [&](const Factor& factor) { return !IsPositive(factor); };
  const bool splits = IsWhole(power) ||
                      (base.coefficient > 0 && std::ranges::count_if(base.factors, has_sign) <= 1);
  if (a.size() > 1 || !splits) {
    auto [common, rest] = Factorize(a, false);
    base = Times(common, Intern({.op = Op::kAdd, .args = {std::move(rest)}})[0]);
  }
  Term result{std::pow(base.coefficient, power)};
  if (!std::isnormal(result.coefficient)) return Call(Op::kPow, {a, Number(power)});
  for (Factor factor : base.factors) {
    // sqrt(x^2) = |x|
    if (!IsWhole(power) && IsEven(factor.power) && !atoms_[factor.atom].positive) {
      const Form bare = {Term{1, {{factor.atom, 1}}}};
      factor.atom = Intern({.op = Op::kAbs, .args = {bare}, .positive = true})[0].factors[0].atom;
    }
    result = Times(result, {1, {{factor.atom, Tidy(factor.power * power)}}});
  }
  return Expand(std::move(result));
}

// exp(c * a + b) = exp(a)^c * exp(b), exp(log(a)) = a
Form Algebra::Exp(const Form& a) {
  Form product = Number(1);
  for (const Term& term : a) {
    const bool bare = term.factors.size() == 1 && term.factors[0].power == 1;
    if (term.factors.empty() && std::abs(term.coefficient) < 100) {
      product = Scale(product, std::exp(term.coefficient));
    } else if (bare && atoms_[term.factors[0].atom].op == Op::kLog) {
      const Form inner = atoms_[term.factors[0].atom].args[0];
      product = Mul(product, Power(inner, term.coefficient));
    } else {
      Form factor = Intern({.op = Op::kExp, .args = {{Term{1, term.factors}}}, .positive = true});
      factor[0].factors[0].power = Tidy(term.coefficient);
      product = Mul(product, factor);
    }
  }
  return product;
}

// log(c * a^p * b) = log(c) + p * log(a) + log(b) for positive atoms, log(exp(a)) = a
Form Algebra::Log(const Form& a) {
  if (a.empty()) return Call(Op::kLog, {a});
  const auto [common, rest] = Factorize(a, false);
  Form sum = Number(std::log(common.coefficient));
  if (NumberOf(rest) != 1) sum = Add(sum, Call(Op::kLog, {rest}));
  for (const auto& [atom, power] : common.factors) {
    const Form log = atoms_[atom].op == Op::kExp ? atoms_[atom].args[0]
                                                 : Call(Op::kLog, {{Term{1, {{atom, 1}}}}});
    sum = Add(sum, Scale(log, power));
  }
  return sum;
}

Form Algebra::Abs(const Form& a) {
  if (a.empty()) return a;
  auto [common, rest] = Factorize(a, true);
  common.coefficient = std::abs(common.coefficient);
  if (NumberOf(rest)) return {common};
  return Mul({common}, Intern({.op = Op::kAbs, .args = {std::move(rest)}, .positive = true}));
}

// mean(c * a + b) = c * mean(a) + mean(b) for any c that is the same along the row
Form Algebra::Mean(const Form& a) {
  Form sum;
  for (const Term& term : a) {
    Term outside{term.coefficient};
    Term inside;
    bool positive = true;
    for (const Factor& factor : term.factors) {
      (atoms_[factor.atom].varies ? inside : outside).factors.push_back(factor);
      positive &= !atoms_[factor.atom].varies || IsPositive(factor);
    }
    if (!inside.factors.empty()) {
      const Form mean = Intern({.op = Op::kMean, .args = {{inside}}, .positive = positive});
      outside = Times(outside, mean[0]);
    }
    sum = Add(sum, {outside});
  }
  return sum;
}

// max(c * a) = c * max(a), or c * min(a) where c is negative
Form Algebra::Extreme(Op max_or_min, const Form& a) {
  if (!Varies(a)) return a;
  const double c = a.back().coefficient;
  const Op other = max_or_min == Op::kMax ? Op::kMin : Op::kMax;
  return Scale(Call(c > 0 ? max_or_min : other, {Scale(a, 1 / c)}), c);
}

bool Algebra::Varies(const Form& form) const {
  return std::ranges::any_of(form, [&](const Term& term) {
    return std::ranges::any_of(term.factors, [&](Factor f) { return atoms_[f.atom].varies; });
  });
}

bool Algebra::Mentions(const Form& form, int atom) const {
  std::vector<bool> held(atoms_.size());
  const auto hold = [&](const Form& part) {
    for (const Term& term : part) {
      for (const Factor& factor : term.factors) held[factor.atom] = true;
    }
  };
  hold(form);
  for (int later = atom_count() - 1; later > atom; --later) {
    if (held[later]) std::ranges::for_each(atoms_[later].args, hold);
  }
  return held[atom];
}

bool Algebra::Cancels(const Form& divisor, const Form& result) const {
  const auto is_lost = [&](Factor factor) {
    const Op op = atoms_[factor.atom].op;
    return op != Op::kExp && op != Op::kShape && !Mentions(result, factor.atom);
  };
  return std::ranges::any_of(
      divisor, [&](const Term& term) { return std::ranges::any_of(term.factors, is_lost); });
}

bool Algebra::HasLastingAtomSince(const Form& form, int count) const {
  const auto lasts = [&](Factor factor) {
    const Op op = atoms_[factor.atom].op;
    return factor.atom >= count && (op == Op::kMean || op == Op::kAdd || op == Op::kTanh ||
                                    op == Op::kErf || op == Op::kAcos || op == Op::kPow);
  };
  return std::ranges::any_of(
      form, [&](const Term& term) { return std::ranges::any_of(term.factors, lasts); });
}

std::vector<double> Algebra::GroupConstants() const {
  std::vector<double> constants;
  for (const Atom& atom : atoms_) {
    if (atom.op == Op::kAdd) constants.push_back(ConstantTerm(atom.args[0]));
  }
  return constants;
}

}  // namespace fusewell
