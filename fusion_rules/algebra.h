// A normal form for formulas over one row: sums of products of atoms with real powers.
//
//   (x - mean(x))^2, averaged   ->  mean(x^2) - mean(x)^2
//   exp(x - m) / sum(exp(x - m))  ->  exp(x) * mean(exp(x))^-1 * n^-1
//
// Two spellings of one formula get the same form. The identities hold for real numbers and not for
// floats, so a form is only ever compared, never computed.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "graph/op.h"

namespace fusewell {

struct Factor {
  int atom;
  double power;

  auto operator<=>(const Factor&) const = default;
};

struct Term {
  double coefficient = 1;
  absl::InlinedVector<Factor, 3> factors;  // Sorted, each atom once.
};

using Form = std::vector<Term>;  // Sorted by factors. Empty is zero.

// The number c for which a = c * b. Coefficients agree within the rounding of an fp32 constant.
std::optional<double> Ratio(const Form& a, const Form& b);
bool Same(const Form& a, const Form& b);
bool IsOne(double coefficient);
std::optional<double> NumberOf(const Form& form);
// The term that has no factors.
double ConstantTerm(const Form& form);

// Owns the atoms of the forms that it makes.
class Algebra {
 public:
  Form Number(double value);
  Form Variable(const std::string& name, bool varies_along_row);
  Form Dimension(const std::string& name);

  static Form Add(const Form& a, const Form& b);
  static Form Scale(Form a, double factor);
  static Form Sub(const Form& a, const Form& b) { return Add(a, Scale(b, -1)); }
  Form Mul(const Form& a, const Form& b);
  Form Power(const Form& a, double power);
  Form Exp(const Form& a);
  Form Log(const Form& a);
  Form Abs(const Form& a);
  Form Mean(const Form& a);
  Form Variance(const Form& a) { return Sub(Mean(Mul(a, a)), Power(Mean(a), 2)); }
  Form Extreme(Op max_or_min, const Form& a);
  // A function that the algebra knows nothing about. `tag` tells its kinds apart.
  Form Call(Op op, std::vector<Form> args, std::string tag = {});

  bool Varies(const Form& form) const;
  // Whether `divisor` has a factor that could be zero and that `result` no longer holds.
  bool Cancels(const Form& divisor, const Form& result) const;
  int atom_count() const { return static_cast<int>(atoms_.size()); }
  // Whether `form` holds a mean, a sum under a power or a function like tanh that is newer than the
  // first `count` atoms. Those never cancel, so no older form can hold it.
  bool HasLastingAtomSince(const Form& form, int count) const;
  // The constant terms of the sums that stand under a power, such as an epsilon under a root.
  std::vector<double> GroupConstants() const;

 private:
  struct Atom {
    Op op;  // kInput for a variable, kAdd for a sum under a power.
    std::vector<Form> args;
    std::string tag;
    bool varies = false;
    bool positive = false;  // Or zero.
  };

  Form Intern(Atom atom);
  Form Expand(Term term);
  bool Mentions(const Form& form, int atom) const;
  bool IsPositive(const Factor& factor) const;
  std::pair<Term, Form> Factorize(Form sum, bool with_sign);

  std::vector<Atom> atoms_;
};

}  // namespace fusewell
