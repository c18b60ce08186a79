// Symbolic integers: dimensions and buffer sizes such as `512 * ceildiv(rn * ab, 64)`.
//
// This file and expr.cc are also compiled into Ascend packages: C++17, no dependencies.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace fusewell {

using Bindings = std::map<std::string, int64_t, std::less<>>;

// An immutable polynomial over symbols, floordiv, ceildiv, max and min. It is kept in one normal
// form, so `a == b` proves that two are equal for all values of their symbols. Division is integer
// division. Arithmetic that overflows 64 bits gives an expression that does not evaluate.
class Expr {
 public:
  Expr(int64_t value = 0) : constant_(value) {}  // NOLINT(*-explicit-constructor)
  // Any text is a valid name; one that is not an identifier prints in single quotes.
  static Expr Symbol(std::string name);
  // Reads what ToString writes: integers, symbols, + - *, parentheses and the four functions.
  static std::optional<Expr> Parse(std::string_view text, std::string* error = nullptr);

  std::optional<int64_t> constant() const {
    return terms_ ? std::nullopt : std::optional<int64_t>(constant_);
  }
  // The name, if this is one bare symbol.
  std::optional<std::string> symbol() const;
  std::set<std::string> Symbols() const;

  // Nothing if a symbol is unbound, a divisor is zero or the arithmetic overflows.
  std::optional<int64_t> Evaluate(const Bindings& bindings) const;
  // Replaces each symbol by what `replacement` returns for its name.
  Expr Substitute(const std::function<Expr(const std::string&)>& replacement) const;
  std::string ToString() const;

  friend Expr operator+(const Expr& a, const Expr& b);
  friend Expr operator*(const Expr& a, const Expr& b);
  friend Expr operator-(const Expr& a, const Expr& b) { return a + b * -1; }
  friend bool operator==(const Expr& a, const Expr& b) {
    return a.constant_ == b.constant_ && (a.terms_ == b.terms_ || SameTerms(a, b));
  }
  friend bool operator!=(const Expr& a, const Expr& b) { return !(a == b); }

  struct Terms;  // Defined in expr.cc.

 private:
  friend struct Terms;
  static bool SameTerms(const Expr& a, const Expr& b);

  int64_t constant_;
  std::shared_ptr<const Terms> terms_;  // Null for a constant.
};

Expr FloorDiv(const Expr& a, const Expr& b);
Expr CeilDiv(const Expr& a, const Expr& b);
Expr Max(const Expr& a, const Expr& b);
Expr Min(const Expr& a, const Expr& b);
inline Expr AlignUp(const Expr& a, const Expr& unit) { return CeilDiv(a, unit) * unit; }
// The quotient, if `b` provably divides `a`.
std::optional<Expr> ExactDiv(const Expr& a, const Expr& b);

}  // namespace fusewell
