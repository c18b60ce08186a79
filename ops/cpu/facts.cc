#include "ops/cpu/facts.h"

#include <algorithm>
#include <cmath>

namespace fusewell::cpu {
namespace {

using Instructions = std::vector<Instruction>;

bool IsNumber(const Instruction& step, float number) {
  return step.op == Op::kConstant && step.constant == number;
}

// The m of where(|m| == inf, 0, m), or -1.
int FiniteOf(const Instructions& code, int value) {
  const Instruction& where = code[value];
  if (where.op != Op::kWhere || !IsNumber(code[where.args[1]], 0)) return -1;
  const Instruction& test = code[where.args[0]];
  if (test.op != Op::kEqual) return -1;
  for (const int side : {0, 1}) {
    const Instruction& size = code[test.args[side]];
    if (size.op == Op::kAbs && size.args[0] == where.args[2] &&
        IsNumber(code[test.args[1 - side]], INFINITY)) {
      return where.args[2];
    }
  }
  return -1;
}

void FindShift(const Instructions& code, const Instruction& difference, Facts& facts) {
  const int finite = FiniteOf(code, difference.args[1]);
  const int shift = finite >= 0 ? finite : difference.args[1];
  if (code[shift].op != Op::kMax || code[shift].args[0] != difference.args[0]) return;
  facts.shifted_by = shift;
  facts.finite_shift = finite >= 0;
  facts.at_most_zero = finite < 0;
}

Facts Infer(const Instructions& code, const Instruction& step, const std::vector<Facts>& known) {
  const auto of = [&](int k) { return step.args[k] < 0 ? Facts() : known[step.args[k]]; };
  const Facts a = of(0), b = of(1), c = of(2);
  Facts facts;
  const auto inherit_shift = [&](Op from) {
    if (code[step.args[0]].op != from) return;
    facts.shifted_by = a.shifted_by;
    facts.finite_shift = a.finite_shift;
  };
  switch (step.op) {
    case Op::kConstant: {
      const float size = std::abs(step.constant);
      facts.at_most_zero = step.constant <= 0;
      facts.at_least_zero = step.constant >= 0;
      facts.invertible = size == 0 || (size > 0x1p-100F && size < 0x1p100F);
      break;
    }
    case Op::kNeg:
      facts.at_most_zero = a.at_least_zero;
      facts.at_least_zero = a.at_most_zero;
      break;
    case Op::kAbs:
      facts.at_least_zero = true;
      break;
    case Op::kSqrt:
      facts.at_least_zero = facts.invertible = true;
      break;
    case Op::kExp:
      facts.at_least_zero = true;
      facts.at_most_one = a.at_most_zero;
      inherit_shift(Op::kSub);
      break;
    case Op::kSum:
      inherit_shift(Op::kExp);
      facts.invertible = facts.shifted_by >= 0;  // Its largest term is 1.
      break;
    case Op::kSub:
      FindShift(code, step, facts);
      break;
    case Op::kAdd:
      facts.at_most_zero = a.at_most_zero && b.at_most_zero;
      facts.at_least_zero = a.at_least_zero && b.at_least_zero;
      facts.invertible = facts.at_least_zero && a.invertible && b.invertible;
      break;
    case Op::kMul:
    case Op::kDiv:
      facts.at_least_zero = step.args[0] == step.args[1];
      // A zero of the wrong sign turns a quotient round.
      if (step.op == Op::kDiv &&
          (code[step.args[1]].op != Op::kConstant || IsNumber(code[step.args[1]], 0)))
        break;
      facts.at_most_zero =
          (a.at_most_zero && b.at_least_zero) || (a.at_least_zero && b.at_most_zero);
      break;
    case Op::kMaximum:
      facts.at_least_zero = a.at_least_zero || b.at_least_zero;
      facts.invertible = a.invertible && b.invertible;
      break;
    case Op::kMinimum:
      facts.at_most_zero = a.at_most_zero || b.at_most_zero;
      break;
    case Op::kWhere:
      facts.at_most_zero = b.at_most_zero && c.at_most_zero;
      facts.at_least_zero = b.at_least_zero && c.at_least_zero;
      break;
    default:
      break;
  }
  return facts;
}

bool KeepsNan(Op op) {
  return op != Op::kWhere && op != Op::kPow && op != Op::kIsNan && op != Op::kNot &&
         op != Op::kLess && op != Op::kLessEqual && op != Op::kEqual && op != Op::kAnd &&
         op != Op::kOr;
}

// Follows a row with a NaN in it, for which the maximum `max` gives some number.
bool MaySkipNan(const TileProgram& program, const std::vector<Facts>& facts, int max) {
  enum State : uint8_t { kRight, kWrong, kNan };
  std::vector<State> states(program.code.size(), kRight);
  states[max] = kWrong;
  for (size_t i = max + 1; i < states.size(); ++i) {
    const Instruction& step = program.code[i];
    for (const int arg : step.args) {
      if (arg < 0 || (states[arg] == kNan && !KeepsNan(step.op))) continue;
      states[i] = std::max(states[i], states[arg]);
    }
    if (step.op == Op::kSum && facts[i].shifted_by == max) states[i] = kNan;
  }
  return std::ranges::none_of(program.results,
                              [&](int result) { return states[result] == kWrong; });
}

}  // namespace

std::vector<Facts> FactsOf(const TileProgram& program) {
  const Instructions& code = program.code;
  std::vector<Facts> facts;
  facts.reserve(code.size());
  for (const Instruction& step : code) {
    facts.push_back(Infer(code, step, facts));
    for (const int arg : step.args) {
      if (arg >= 0) ++facts[arg].uses;
    }
  }
  for (const int result : program.results) ++facts[result].uses;

  for (int i = 0; i < std::ssize(code); ++i) {
    if (const int max = facts[i].shifted_by;
        code[i].op == Op::kSum && max >= 0 && facts[max].partner < 0) {
      facts[max].partner = i;
      facts[max].may_skip_nan = MaySkipNan(program, facts, max);
    }
    if (code[i].op != Op::kVariance) continue;
    for (int mean = 0; mean < std::ssize(code); ++mean) {
      if (code[mean].op == Op::kMean && code[mean].args == code[i].args) facts[mean].partner = i;
    }
  }
  return facts;
}

}  // namespace fusewell::cpu
