// A region's values as formulas in one of them, the subject.
#pragma once

#include <vector>

#include "fusion_rules/algebra.h"
#include "fusion_rules/region.h"

namespace fusewell {

// All that lies between a subject and a later value.
struct Cone {
  std::vector<ValueId> values;      // In order, with the subject's views and casts.
  std::vector<ValueId> parameters;  // The originals of the other tensors that they read.
};

// Where spellings of one formula part on infinities and in underflow.
struct EdgePolicy {
  std::vector<Form> exponents;     // What each exp along the row is given.
  bool logs_each_element = false;  // As log(softmax(x)) does.
};

class Reading {
 public:
  struct Options {
    // A cast back to the subject's 16-bit type changes nothing.
    bool ignore_rounding = false;
    // A statistic of another tensor, such as sum(z * z), is a formula in z and not a parameter.
    bool open_statistics = false;
  };

  Reading(const Region& region, ValueId subject, Options options);

  const Region& region() const { return region_; }
  ValueId subject() const { return subject_; }
  Algebra& algebra() { return algebra_; }

  bool DependsOnSubject(ValueId value) const { return depends_[value]; }
  const Form& FormOf(ValueId value) const { return forms_[value]; }
  const Form& x() const { return forms_[subject_]; }
  const Form& count() const { return count_; }  // The length of the row.
  const std::vector<ValueId>& parameters() const { return parameters_; }
  const std::vector<double>& numbers() const { return numbers_; }  // The constants that are read.
  // These two describe the algebra as the region's own values left it.
  int known_atoms() const { return known_atoms_; }
  const std::vector<double>& group_constants() const { return group_constants_; }

  Cone ConeOf(ValueId value) const;
  // Whether the cone divides by something that its form has lost, as in x / s * s.
  bool DividesOut(const Cone& cone) const;
  EdgePolicy PolicyOf(const Cone& cone) const;
  // Adds one node of a graph whose values have these `forms`.
  void Note(const Node& node, absl::Span<const Form> forms, EdgePolicy& policy) const;

  // The form of an elementwise, reducing or view node.
  Form Apply(const Node& node, absl::Span<const Form> args, const Form& count);
  Form FiniteMax(const Form& of);

 private:
  Form Evaluate(ValueId id);
  Form Operand(ValueId id);
  Form FormOfExpr(const Expr& expr);
  bool IsVariance(const Form& form);
  Form Clamp(Op op, const Form& a, const Form& b);

  const Region& region_;
  const Graph& graph_;
  ValueId subject_;
  Options options_;
  Algebra algebra_;
  std::vector<Form> forms_;
  std::vector<bool> depends_;
  std::vector<bool> is_parameter_;
  std::vector<ValueId> parameters_;
  std::vector<double> numbers_;
  Form count_;
  int known_atoms_ = 0;
  std::vector<double> group_constants_;
};

}  // namespace fusewell
