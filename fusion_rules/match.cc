#include "fusion_rules/match.h"

#include <algorithm>
#include <cmath>

#include "absl/algorithm/container.h"

namespace fusewell {
namespace {

// Bounds the search for a formula with many operands.
constexpr int kMaxMatchSteps = 20000;

// Works the formula out node by node. Where it meets a new operand it tries each candidate, and it
// turns back as soon as it has built something that the region does not hold.
class Search {
 public:
  Search(const Pattern& pattern, Reading& reading)
      : pattern_(pattern),
        formula_(pattern.graph),
        reading_(reading),
        known_atoms_(reading.known_atoms()),
        forms_(formula_.size()),
        bindings_(formula_.inputs().size()) {
    for (const double number : reading.numbers()) AddNumber(number);
    for (const double number : reading.numbers()) AddNumber(1 / number);
    for (const double number : reading.group_constants()) AddNumber(number);
  }

  std::vector<Match> Run() && {
    bindings_[0] = Binding{reading_.subject()};
    forms_[0] = reading_.x();
    From(static_cast<ValueId>(bindings_.size()));
    return std::move(matches_);
  }

 private:
  void AddNumber(double number) {
    const auto same = [&](double other) { return other == number || IsOne(other / number); };
    if (std::isfinite(number) && std::ranges::none_of(numbers_, same)) numbers_.push_back(number);
  }

  void From(ValueId first) {
    for (ValueId id = first; id < formula_.size(); ++id) {
      if (++steps_ > kMaxMatchSteps) return;
      for (const ValueId arg : DataOperands(formula_[id])) {
        if (arg < std::ssize(bindings_) && !bindings_[arg]) return Bind(arg, id);
      }
      forms_[id] = Evaluate(formula_[id]);
      if (pattern_.needed[id] && reading_.algebra().HasLastingAtomSince(forms_[id], known_atoms_))
        return;
    }
    Collect();
  }

  void Bind(ValueId input, ValueId reader) {
    const Operand& operand = pattern_.rule.operands[input];
    const auto attempt = [&](Binding binding) {
      bindings_[input] = binding;
      forms_[input] = binding.value < 0 ? reading_.algebra().Number(binding.number)
                                        : reading_.FormOf(binding.value);
      From(reader);
      bindings_[input].reset();
    };
    if (operand.absent) attempt({.number = *operand.absent});
    for (const ValueId parameter : reading_.parameters()) {
      if (operand.role != Role::kScalar && !IsBound(parameter)) attempt({.value = parameter});
    }
    for (const double number : numbers_) {
      if (operand.role != Role::kFull && number != operand.absent) attempt({.number = number});
    }
  }

  bool IsBound(ValueId value) const {
    return std::ranges::any_of(bindings_, [&](const auto& b) { return b && b->value == value; });
  }

  Form Evaluate(const Node& node) {
    if (node.op == Op::kConstant) return reading_.algebra().Number(node.constant->Get(0));
    if (node.contents) return reading_.count();  // All the shape arithmetic that a formula has.
    absl::InlinedVector<Form, 3> args;
    for (const ValueId arg : DataOperands(node)) args.push_back(forms_[arg]);
    if (node.op == Op::kCast && node.is_static) return args[0];
    return reading_.Apply(node, args, reading_.count());
  }

  std::vector<ValueId> ValuesOf(const Form& form) const {
    std::vector<ValueId> values;
    for (ValueId id = reading_.subject(); id < reading_.region().graph().size(); ++id) {
      if (reading_.DependsOnSubject(id) && Same(reading_.FormOf(id), form)) values.push_back(id);
    }
    return values;
  }

  // An unshifted exponential equals one shifted by the finite maximum wherever it does not
  // overflow.
  bool HasPolicy(const EdgePolicy& source) {
    EdgePolicy own;
    for (ValueId id = 0; id < formula_.size(); ++id) {
      if (pattern_.needed[id]) reading_.Note(formula_[id], forms_, own);
    }
    const auto agree = [&](const Form& theirs, const Form& ours) {
      return Same(theirs, ours) || Same(Algebra::Sub(theirs, reading_.FiniteMax(theirs)), ours);
    };
    const auto is_ours = [&](const Form& theirs) {
      return std::ranges::any_of(own.exponents, [&](const Form& f) { return agree(theirs, f); });
    };
    return !pattern_.reduces || (source.logs_each_element == own.logs_each_element &&
                                 std::ranges::all_of(source.exponents, is_ours));
  }

  void Collect() {
    if (NumberOf(forms_[formula_.outputs()[0]])) return;  // An operand of 0 has undone the formula.
    for (const ValueId root : ValuesOf(forms_[formula_.outputs()[0]])) {
      Match match{.outputs = {{root}}, .cone = reading_.ConeOf(root)};
      // A tensor that cancels in the algebra may still bring a NaN.
      const auto is_bound = [&](ValueId value) { return IsBound(value); };
      if (!std::ranges::all_of(match.cone.parameters, is_bound) || reading_.DividesOut(match.cone))
        continue;
      for (const std::optional<Binding>& binding : bindings_) {
        match.operands.push_back(binding.value_or(Binding()));
      }
      for (size_t i = 1; i < formula_.outputs().size(); ++i) {
        match.outputs.push_back(ValuesOf(forms_[formula_.outputs()[i]]));
      }
      match.same_policy = HasPolicy(reading_.PolicyOf(match.cone));
      matches_.push_back(std::move(match));
    }
  }

  const Pattern& pattern_;
  const Graph& formula_;
  Reading& reading_;
  int known_atoms_;
  std::vector<Form> forms_;
  std::vector<std::optional<Binding>> bindings_;
  std::vector<double> numbers_;
  std::vector<Match> matches_;
  int steps_ = 0;
};

}  // namespace

std::vector<Match> FindMatches(const Pattern& pattern, Reading& reading) {
  return Search(pattern, reading).Run();
}

}  // namespace fusewell
