#include "graph/expr.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <limits>
#include <utility>
#include <vector>

namespace fusewell {
namespace {

// No real shape or size comes near these. They keep a damaged file from growing one without end.
constexpr size_t kMaxText = 4096;
constexpr size_t kMaxTerms = 256;
constexpr size_t kMaxFactors = 64;
constexpr int kMaxExprDepth = 64;

enum class Kind : uint8_t { kSymbol, kFloorDiv, kCeilDiv, kMax, kMin };
constexpr std::string_view kFunctionNames[] = {"", "floordiv", "ceildiv", "max", "min"};

// A factor that is not itself a polynomial. Its text identifies it.
struct Atom {
  Kind kind;
  std::string name;
  std::vector<Expr> args;
  std::string text;
};
using AtomPtr = std::shared_ptr<const Atom>;
using Factors = std::vector<AtomPtr>;  // Sorted by text.

bool ByText(const AtomPtr& a, const AtomPtr& b) { return a->text < b->text; }

struct FactorsLess {
  bool operator()(const Factors& a, const Factors& b) const {
    if (a.size() != b.size()) return a.size() > b.size();
    return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end(), ByText);
  }
};

// The coefficient of each product. The constant is that of the empty product, which sorts last.
using Polynomial = std::map<Factors, int64_t, FactorsLess>;

bool IsSymbolCharacter(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte >= 0x80 || std::isalnum(byte) || c == '_';
}
bool IsDigit(char c) { return c >= '0' && c <= '9'; }

std::string Quoted(const std::string& name) {
  if (!name.empty() && !IsDigit(name[0]) &&
      std::all_of(name.begin(), name.end(), IsSymbolCharacter)) {
    return name;
  }
  std::string text = "'";
  for (const char c : name) text.append(c == '\'' ? 2 : 1, c);
  return text + "'";
}

}  // namespace

struct Expr::Terms {
  Polynomial terms;  // Without the constant.

  static Polynomial Of(const Expr& e) {
    Polynomial p = e.terms_ ? e.terms_->terms : Polynomial();
    if (e.constant_ != 0) p[{}] = e.constant_;
    return p;
  }

  static Expr From(const Polynomial& p) {
    Expr e;
    Terms rest;
    for (const auto& [factors, coefficient] : p) {
      if (factors.empty()) {
        e.constant_ = coefficient;
      } else if (coefficient != 0) {
        rest.terms.emplace_hint(rest.terms.end(), factors, coefficient);
      }
    }
    if (!rest.terms.empty()) e.terms_ = std::make_shared<const Terms>(std::move(rest));
    return e;
  }

  // The atom, if `e` is exactly one.
  static const Atom* AtomOf(const Expr& e) {
    if (!e.terms_ || e.constant_ != 0 || e.terms_->terms.size() != 1) return nullptr;
    const auto& [factors, coefficient] = *e.terms_->terms.begin();
    return coefficient == 1 && factors.size() == 1 ? factors[0].get() : nullptr;
  }
};

namespace {

using Terms = Expr::Terms;

Expr FromAtom(Atom atom) {
  return Terms::From({{{std::make_shared<const Atom>(std::move(atom))}, 1}});
}

// What overflow gives: an expression that no bindings evaluate.
const Expr& Undefined() {
  static const Expr undefined = FromAtom({Kind::kFloorDiv, "", {1, 0}, "floordiv(1, 0)"});
  return undefined;
}

// It spreads through all arithmetic: it must not cancel, or vanish in a product with 0.
bool EitherUndefined(const Expr& a, const Expr& b) { return a == Undefined() || b == Undefined(); }

Expr MakeCall(Kind kind, std::vector<Expr> args) {
  std::string text(kFunctionNames[static_cast<int>(kind)]);
  for (size_t i = 0; i < args.size(); ++i) text += (i == 0 ? "(" : ", ") + args[i].ToString();
  if (text.size() > kMaxText) return Undefined();
  return FromAtom({kind, "", std::move(args), text + ")"});
}

std::optional<int64_t> Divide(Kind kind, int64_t a, int64_t b) {
  if (b == 0 || (b == -1 && a == std::numeric_limits<int64_t>::min())) return std::nullopt;
  if (a % b == 0) return a / b;
  const bool negative = (a < 0) != (b < 0);
  return a / b + (kind == Kind::kCeilDiv ? int64_t{!negative} : -int64_t{negative});
}

Expr Quotient(Kind kind, const Expr& a, const Expr& b) {
  if (b == 0 || EitherUndefined(a, b)) return Undefined();
  const std::optional<int64_t> x = a.constant();
  const std::optional<int64_t> y = b.constant();
  if (x && y) {
    const std::optional<int64_t> quotient = Divide(kind, *x, *y);
    return quotient ? Expr(*quotient) : Undefined();
  }
  // A symbolic divisor stays, because it may be zero.
  const std::optional<Expr> exact = y ? ExactDiv(a, b) : std::nullopt;
  return exact ? *exact : MakeCall(kind, {a, b});
}

Expr Extreme(Kind kind, const Expr& a, const Expr& b) {
  if (EitherUndefined(a, b)) return Undefined();
  const auto wins = [kind](int64_t x, int64_t y) { return kind == Kind::kMax ? x >= y : x <= y; };
  const std::optional<int64_t> x = a.constant();
  const std::optional<int64_t> y = b.constant();
  if (x && y) return wins(*x, *y) ? a : b;
  std::map<std::string, Expr> operands;  // By text; the constant under "".
  for (const Expr* side : {&a, &b}) {
    const Atom* atom = Terms::AtomOf(*side);
    for (const Expr& e : atom != nullptr && atom->kind == kind ? atom->args : std::vector{*side}) {
      const std::optional<int64_t> number = e.constant();
      Expr& kept = operands.emplace(number ? "" : e.ToString(), e).first->second;
      if (number && wins(*number, kept.constant().value_or(0))) kept = e;
    }
  }
  std::vector<Expr> args;
  args.reserve(operands.size());
  for (const auto& entry : operands) args.push_back(entry.second);
  return args.size() == 1 ? args[0] : MakeCall(kind, std::move(args));
}

Expr ApplyFunction(Kind kind, const Expr& a, const Expr& b) {
  return kind == Kind::kMax || kind == Kind::kMin ? Extreme(kind, a, b) : Quotient(kind, a, b);
}

class ExprParser {
 public:
  explicit ExprParser(std::string_view text) : text_(text) {}

  std::optional<Expr> Whole(std::string* error) {
    Expr e = Sum(0);
    if (Peek() != '\0' || at_ != text_.size()) Fail("an operator");
    if (error_.empty()) return e;
    if (error != nullptr) *error = error_;
    return std::nullopt;
  }

 private:
  char Peek() {
    while (at_ < text_.size() && text_[at_] == ' ') ++at_;
    return at_ < text_.size() && error_.empty() ? text_[at_] : '\0';
  }
  bool Take(char c) { return Peek() == c && ++at_ != 0; }
  Expr Fail(const std::string& expected) {
    if (error_.empty())
      error_ = "expected " + expected + " at character " + std::to_string(at_ + 1);
    return 0;
  }

  Expr Sum(int depth) {
    Expr e = Product(depth);
    while (Peek() == '+' || Peek() == '-')
      e = text_[at_++] == '+' ? e + Product(depth) : e - Product(depth);
    return e;
  }

  Expr Product(int depth) {
    Expr e = Factor(depth);
    while (Take('*')) e = e * Factor(depth);
    return e;
  }

  Expr Factor(int depth) {
    if (depth > kMaxExprDepth) return Fail("less nesting");
    if (IsDigit(Peek()) || (Peek() == '-' && at_ + 1 < text_.size() && IsDigit(text_[at_ + 1]))) {
      int64_t value = 0;
      const auto [end, error] = std::from_chars(&text_[at_], text_.data() + text_.size(), value);
      if (error != std::errc()) return Fail("a 64-bit integer");
      at_ = static_cast<size_t>(end - text_.data());
      return value;
    }
    if (Take('-')) return Factor(depth + 1) * -1;
    if (Take('(')) {
      const Expr e = Sum(depth + 1);
      return Take(')') ? e : Fail("')'");
    }
    if (Take('\'')) return QuotedSymbol();
    std::string name;
    while (at_ < text_.size() && IsSymbolCharacter(text_[at_])) name += text_[at_++];
    if (name.empty()) return Fail("a number, a symbol or '('");
    return Take('(') ? Function(name, depth) : Expr::Symbol(name);
  }

  Expr QuotedSymbol() {
    std::string name;
    for (; at_ < text_.size(); name += text_[at_++]) {
      if (text_[at_] != '\'') continue;
      ++at_;  // A doubled quote stands for one.
      if (at_ == text_.size() || text_[at_] != '\'') return Expr::Symbol(name);
    }
    return Fail("a closing quote");
  }

  Expr Function(const std::string& name, int depth) {
    const auto* found = std::find(std::begin(kFunctionNames), std::end(kFunctionNames), name);
    if (found == std::end(kFunctionNames)) return Fail("floordiv, ceildiv, max or min");
    const auto kind = static_cast<Kind>(found - std::begin(kFunctionNames));
    Expr e = Sum(depth + 1);
    if (Peek() != ',') return Fail("','");
    while (Take(',')) {
      e = ApplyFunction(kind, e, Sum(depth + 1));
      if (kind != Kind::kMax && kind != Kind::kMin) break;
    }
    return Take(')') ? e : Fail("')'");
  }

  std::string_view text_;
  size_t at_ = 0;
  std::string error_;
};

}  // namespace

Expr Expr::Symbol(std::string name) {
  std::string text = Quoted(name);
  return FromAtom({Kind::kSymbol, std::move(name), {}, std::move(text)});
}

std::optional<Expr> Expr::Parse(std::string_view text, std::string* error) {
  return ExprParser(text).Whole(error);
}

std::optional<std::string> Expr::symbol() const {
  const Atom* atom = Terms::AtomOf(*this);
  if (atom == nullptr || atom->kind != Kind::kSymbol) return std::nullopt;
  return atom->name;
}

std::set<std::string> Expr::Symbols() const {
  std::set<std::string> names;
  Substitute([&](const std::string& name) {
    names.insert(name);
    return Expr(1);
  });
  return names;
}

std::optional<int64_t> Expr::Evaluate(const Bindings& bindings) const {
  return Substitute([&](const std::string& name) {
           const auto found = bindings.find(name);
           return found == bindings.end() ? Undefined() : Expr(found->second);
         })
      .constant();
}

Expr Expr::Substitute(const std::function<Expr(const std::string&)>& replacement) const {
  if (!terms_) return *this;
  Expr sum = constant_;
  for (const auto& [factors, coefficient] : terms_->terms) {
    Expr product = coefficient;
    for (const AtomPtr& atom : factors) {
      Expr value = atom->kind == Kind::kSymbol ? replacement(atom->name)
                                               : atom->args[0].Substitute(replacement);
      for (size_t i = 1; i < atom->args.size(); ++i) {
        value = ApplyFunction(atom->kind, value, atom->args[i].Substitute(replacement));
      }
      product = product * value;
    }
    sum = sum + product;
  }
  return sum;
}

std::string Expr::ToString() const {
  if (!terms_) return std::to_string(constant_);
  std::string text;
  for (const auto& [factors, coefficient] : Terms::Of(*this)) {
    std::string term = std::to_string(coefficient);
    if (!text.empty()) {
      // The least int64 has no positive twin, so it keeps its own sign.
      const bool minus = coefficient < 0 && coefficient != std::numeric_limits<int64_t>::min();
      text += minus ? " - " : " + ";
      if (minus) term.erase(0, 1);
    }
    if (term == "1" && !factors.empty()) term.clear();
    for (const AtomPtr& atom : factors) term += (term.empty() ? "" : " * ") + atom->text;
    text += term;
  }
  return text;
}

bool Expr::SameTerms(const Expr& a, const Expr& b) {
  if (!a.terms_ || !b.terms_) return false;
  const Polynomial& p = a.terms_->terms;
  const Polynomial& q = b.terms_->terms;
  return std::equal(p.begin(), p.end(), q.begin(), q.end(), [](const auto& x, const auto& y) {
    return x.second == y.second && !FactorsLess()(x.first, y.first) &&
           !FactorsLess()(y.first, x.first);
  });
}

Expr operator+(const Expr& a, const Expr& b) {
  if ((a.terms_ || b.terms_) && EitherUndefined(a, b)) return Undefined();
  if (!a.terms_ || !b.terms_) {
    Expr sum = a.terms_ ? a : b;
    return __builtin_add_overflow(a.constant_, b.constant_, &sum.constant_) ? Undefined() : sum;
  }
  Polynomial sum = Terms::Of(a);
  for (const auto& [factors, coefficient] : Terms::Of(b)) {
    int64_t& total = sum[factors];
    if (__builtin_add_overflow(total, coefficient, &total)) return Undefined();
  }
  return sum.size() > kMaxTerms ? Undefined() : Terms::From(sum);
}

Expr operator*(const Expr& a, const Expr& b) {
  int64_t number = 0;
  if (!a.terms_ && !b.terms_) {
    return __builtin_mul_overflow(a.constant_, b.constant_, &number) ? Undefined() : Expr(number);
  }
  if (a == 1 || b == 1) return a == 1 ? b : a;
  if (EitherUndefined(a, b)) return Undefined();
  Polynomial product;
  const Polynomial right = Terms::Of(b);
  for (const auto& [f, x] : Terms::Of(a)) {
    for (const auto& [g, y] : right) {
      Factors factors(f.size() + g.size());
      std::merge(f.begin(), f.end(), g.begin(), g.end(), factors.begin(), ByText);
      int64_t& total = product[factors];
      if (__builtin_mul_overflow(x, y, &number) || __builtin_add_overflow(total, number, &total) ||
          factors.size() > kMaxFactors || product.size() > kMaxTerms) {
        return Undefined();
      }
    }
  }
  return Terms::From(product);
}

Expr FloorDiv(const Expr& a, const Expr& b) { return Quotient(Kind::kFloorDiv, a, b); }
Expr CeilDiv(const Expr& a, const Expr& b) { return Quotient(Kind::kCeilDiv, a, b); }
Expr Max(const Expr& a, const Expr& b) { return Extreme(Kind::kMax, a, b); }
Expr Min(const Expr& a, const Expr& b) { return Extreme(Kind::kMin, a, b); }

std::optional<Expr> ExactDiv(const Expr& a, const Expr& b) {
  const auto divide = [](int64_t x, int64_t y) {
    const std::optional<int64_t> quotient = Divide(Kind::kFloorDiv, x, y);
    return quotient && x % y == 0 ? quotient : std::nullopt;
  };
  const std::optional<int64_t> x = a.constant();
  const std::optional<int64_t> y = b.constant();
  if (x && y) return divide(*x, *y);
  // Long division by the leading term, which is that of the highest degree.
  const Polynomial divisor = Terms::Of(b);
  if (divisor.empty()) return std::nullopt;
  const auto& [lead, lead_coefficient] = *divisor.begin();
  Expr quotient;
  Expr rest = a;
  for (size_t step = 0; step <= kMaxTerms && rest != 0; ++step) {
    const auto [factors, coefficient] = *Terms::Of(rest).begin();
    const std::optional<int64_t> ratio = divide(coefficient, lead_coefficient);
    if (!ratio ||
        !std::includes(factors.begin(), factors.end(), lead.begin(), lead.end(), ByText)) {
      return std::nullopt;
    }
    Factors left(factors.size() - lead.size());
    std::set_difference(factors.begin(), factors.end(), lead.begin(), lead.end(), left.begin(),
                        ByText);
    const Expr term = Terms::From({{left, *ratio}});
    quotient = quotient + term;
    rest = rest - term * b;
  }
  return rest == 0 ? std::optional(quotient) : std::nullopt;
}

}  // namespace fusewell
