#include "ops/cpu/dataflow.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <tuple>

#include "graph/status.h"
#include "ops/cpu/facts.h"

namespace fusewell::cpu {
namespace {

// Up to here, squaring and multiplying is more exact than exp(y * log(x)).
constexpr int kMaxWholeExponent = 8;

Code CodeOf(Op op) {
  constexpr std::pair<Op, Code> kCodes[] = {
      {Op::kNeg, Code::kNeg},         {Op::kAbs, Code::kAbs},
      {Op::kLog, Code::kLog},         {Op::kSqrt, Code::kSqrt},
      {Op::kTanh, Code::kTanh},       {Op::kErf, Code::kErf},
      {Op::kAcos, Code::kAcos},       {Op::kIsNan, Code::kIsNan},
      {Op::kNot, Code::kNot},         {Op::kMul, Code::kMul},
      {Op::kMaximum, Code::kMaximum}, {Op::kMinimum, Code::kMinimum},
      {Op::kLess, Code::kLess},       {Op::kLessEqual, Code::kLessEqual},
      {Op::kEqual, Code::kEqual},     {Op::kAnd, Code::kAnd},
      {Op::kOr, Code::kOr},           {Op::kWhere, Code::kWhere}};
  const auto* found = std::ranges::find(kCodes, op, &std::pair<Op, Code>::first);
  FW_ASSERT(found != std::end(kCodes));
  return found->second;
}

bool HasReducedLoop(const Stage& stage, const Access& access) {
  return std::ranges::any_of(access.dims, [&](const std::vector<int>& dim) {
    return std::ranges::any_of(dim, [&](int loop) { return stage.loops[loop].reduced; });
  });
}

// Whether the only result is e / sum(e), and nothing else uses the shifted exponential e.
bool EndsInSoftmax(const TileProgram& program, const std::vector<Facts>& facts) {
  const Instruction& last = program.code[program.results[0]];
  if (program.results.size() != 1 || last.op != Op::kDiv) return false;
  const auto [e, sum, unused] = last.args;
  return program.code[sum].op == Op::kSum && program.code[sum].args[0] == e &&
         facts[sum].shifted_by >= 0 && facts[sum].uses == 1 && facts[e].uses == 2;
}

class Writer {
 public:
  Writer(const Stage& stage, const RowForm& form)
      : stage_(stage),
        facts_(FactsOf(stage.program)),
        copied_(form.copied),
        count_(static_cast<float>(form.length)),
        streamed_(form.rows == RowsAre::kStreamed),
        packed_(form.rows == RowsAre::kPacked),
        parks_(streamed_ && form.parks && EndsInSoftmax(stage.program, facts_)) {}

  Dataflow Write() && {
    for (const Instruction& step : stage_.program.code) {
      written_.push_back(Translate(step, facts_[written_.size()]));
    }
    const bool reduces = std::ranges::any_of(stage_.loops, &Loop::reduced);
    for (size_t k = 0; k < stage_.outputs.size(); ++k) {
      // Storing rounds too.
      const Instruction& result = stage_.program.code[stage_.program.results[k]];
      const bool rounds = result.op == Op::kCast && result.dtype == stage_.outputs[k].dtype;
      flow_.outputs.push_back({written_[rounds ? result.args[0] : stage_.program.results[k]],
                               {Place::Kind::kTensor, static_cast<int>(stage_.inputs.size() + k)},
                               reduces && !HasReducedLoop(stage_, stage_.outputs[k])});
    }
    return std::move(flow_);
  }

 private:
  using Pair = std::array<int, kMaxStatisticParts>;

  const Value& At(int value) const { return flow_.values[value]; }

  int Add(Value value, int pass = 0) {
    const auto [found, is_new] = known_.try_emplace(
        {value.code, value.args, std::bit_cast<uint32_t>(value.constant), value.place},
        flow_.values.size());
    if (!is_new) return found->second;
    for (const int arg : value.args) {
      if (arg < 0) continue;
      value.level = std::max(value.level, At(arg).level);
      value.phase = std::max(value.phase, At(arg).phase);
      pass = std::max(pass, passes_[arg]);
    }
    if (IsReduction(value.code)) {
      value.level = Level::kRow;
      ++value.phase;
    }
    flow_.values.push_back(value);
    passes_.push_back(pass);
    return found->second;
  }

  int Do(Code code, int a, int b = -1, int c = -1) {
    if (!packed_ || !IsReduction(code)) return Add({code, {a, b, c}});
    const int terms = code == Code::kSumOfProducts ? Add({Code::kMul, {a, b, -1}}) : a;
    code = code == Code::kMax   ? Code::kSpreadMax
           : code == Code::kMin ? Code::kSpreadMin
                                : Code::kSpreadSum;
    return Add(
        {.code = code, .args = {terms, -1, -1}, .level = Level::kElement, .constant = count_});
  }
  int Number(float number) { return Add({.constant = number}); }
  int Load(Place place, Level level, int pass = 0) {
    return Add({.code = Code::kLoad, .level = level, .place = place}, pass);
  }
  int IsFinite(int x) { return Do(Code::kLess, Do(Code::kAbs, x), Number(INFINITY)); }

  int Translate(const Instruction& step, const Facts& facts) {
    Args args = step.args;
    for (int& arg : args) arg = arg < 0 ? arg : written_[arg];
    const int x = args[0];
    switch (step.op) {
      case Op::kInput:
        return Input(step);
      case Op::kConstant:
        return Number(step.constant);
      case Op::kShape:  // Only in a symbolic stage, which is sized and never run.
        return Number(NAN);
      case Op::kCast:
        return Do(step.dtype == DType::kF16 ? Code::kRoundToF16 : Code::kRoundToBF16, x);
      case Op::kExp:
        if (facts.at_most_one) return Do(Code::kExpAtMostZero, x);
        return Do(facts.shifted_by >= 0 ? Code::kExpShifted : Code::kExp, x);
      case Op::kLog1p:
        return Do(facts_[step.args[0]].at_most_one ? Code::kLog1pUnit : Code::kLog1p, x);
      case Op::kAdd:
      case Op::kSub:
        return AddOrSubtract(step);
      case Op::kDiv:
        return Divide(x, args[1], facts_[step.args[1]].invertible);
      case Op::kPow:
        return Power(x, args[1]);
      case Op::kSum:
        if (parks_ &&
            stage_.program.code[stage_.program.results[0]].args[1] == std::ssize(written_))
          return SumAndPark(step.args[0]);
        return streamed_ && !parks_ && facts.shifted_by >= 0 ? OnlineSum(facts) : Sum(x);
      case Op::kMean:
        return facts.partner >= 0 ? Moments(x)[0] : Quotient(Sum(x), Number(count_));
      case Op::kVariance:
        return Moments(x)[1];
      case Op::kMax:
        if (streamed_ && !parks_ && facts.partner >= 0) return ExpSum(x)[0];
        if (!facts.may_skip_nan) return Extreme(Code::kMax, Statistic::kMax, x);
        return streamed_ ? Merged(Statistic::kMax, {Do(Code::kMax, x)})[0] : Do(Code::kMax, x);
      case Op::kMin:
        return Extreme(Code::kMin, Statistic::kMin, x);
      default:
        return Add({CodeOf(step.op), args});
    }
  }

  int Input(const Instruction& step) {
    const int x =
        Load({Place::Kind::kTensor, step.operand}, packed_ ? Level::kElement : step.level);
    return step.level == Level::kElement && !copied_.empty() && copied_[step.operand]
               ? Do(Code::kCopy, x)
               : x;
  }

  // A product that anything else uses is rounded first, so that all its users see one value.
  int AddOrSubtract(const Instruction& step) {
    const bool adds = step.op == Op::kAdd;
    for (const int side : {0, 1}) {
      const Value product = At(written_[step.args[side]]);
      if (product.code != Code::kMul || step.level != Level::kElement ||
          product.level != Level::kElement || facts_[step.args[side]].uses != 1) {
        continue;
      }
      const Code code = adds ? Code::kMulAdd : side == 0 ? Code::kMulSub : Code::kNegMulAdd;
      return Do(code, product.args[0], product.args[1], written_[step.args[1 - side]]);
    }
    return Do(adds ? Code::kAdd : Code::kSub, written_[step.args[0]], written_[step.args[1]]);
  }

  int Reciprocal(int x) {
    return At(x).code == Code::kConstant ? Number(1 / At(x).constant)
                                         : Do(Code::kDiv, Number(1), x);
  }

  // Correctly rounded.
  int Quotient(int x, int divisor) {
    int exponent = 0;
    const bool exact = At(divisor).code == Code::kConstant &&
                       std::frexp(At(divisor).constant, &exponent) == 0.5F &&
                       std::abs(exponent) < 100;
    return exact ? Do(Code::kMul, x, Reciprocal(divisor)) : Do(Code::kDiv, x, divisor);
  }

  int Divide(int x, int divisor, bool invertible) {
    if (At(x).level != Level::kElement || At(divisor).level == Level::kElement) {
      return Quotient(x, divisor);
    }
    if (!invertible) {
      // A power of two brings the divisor to where it has a reciprocal.
      const int size = Do(Code::kAbs, divisor);
      const int down =
          Do(Code::kWhere, Do(Code::kLess, Number(0x1p100F), size), Number(0x1p-32F), Number(1));
      const int scale =
          Do(Code::kWhere, Do(Code::kLess, size, Number(0x1p-100F)), Number(0x1p32F), down);
      // x / 0 is infinite however large x is, so an overflow here changes nothing.
      x = Do(Code::kMul, x, scale);
      divisor = Do(Code::kMul, divisor, scale);
    }
    return Do(Code::kMul, x, Reciprocal(divisor));
  }

  int Power(int x, int y) {
    if (At(y).code != Code::kConstant) return Do(Code::kPow, x, y);
    const float exponent = At(y).constant;
    if (exponent == 0.5F) return Do(Code::kPowHalf, x);
    if (exponent == -0.5F) return Reciprocal(Do(Code::kPowHalf, x));
    if (exponent == -2) return Do(Code::kMul, Reciprocal(x), Reciprocal(x));
    if (exponent < 1 || exponent > kMaxWholeExponent || exponent != std::floor(exponent)) {
      return Do(Code::kPow, x, y);
    }
    int result = -1;
    for (int bits = static_cast<int>(exponent); bits != 0; bits /= 2, x = Do(Code::kMul, x, x)) {
      if (bits % 2 != 0) result = result < 0 ? x : Do(Code::kMul, result, x);
    }
    return result;
  }

  // The statistic of the whole row, of which each piece gives `parts`.
  Pair Merged(Statistic kind, const std::vector<int>& parts) {
    auto found = std::ranges::find(flow_.statistics, parts, &StreamedStatistic::parts);
    const int index = static_cast<int>(found - flow_.statistics.begin()) * kMaxStatisticParts;
    const int pass = passes_[parts[0]];
    if (found == flow_.statistics.end()) flow_.statistics.push_back({kind, pass, parts});
    return {Load({Place::Kind::kStatistic, index}, Level::kRow, pass + 1),
            Load({Place::Kind::kStatistic, index + 1}, Level::kRow, pass + 1)};
  }

  int Sum(int x) {
    const int sum = At(x).code == Code::kMul
                        ? Do(Code::kSumOfProducts, At(x).args[0], At(x).args[1])
                        : Do(Code::kSum, x);
    return streamed_ ? Merged(Statistic::kSum, {sum})[0] : sum;
  }

  // A sum of squares is NaN just when the row holds one, and takes other execution units.
  int Extreme(Code code, Statistic kind, int x) {
    const int squares = Do(Code::kSumOfProducts, x, x);
    const int extreme = Do(Code::kWhere, Do(Code::kIsNan, squares), squares, Do(code, x));
    return streamed_ ? Merged(kind, {extreme})[0] : extreme;
  }

  // The corrected two-pass form: the deviations' own sum tells what rounding took off the mean.
  Pair Moments(int x) {
    const int count = streamed_ ? Load({Place::Kind::kCount}, Level::kUniform) : Number(count_);
    const int rough = Quotient(Do(Code::kSum, x), count);
    const int deviation = Do(Code::kSub, x, rough);
    const int sum = Do(Code::kSum, deviation);
    const int squares = Do(Code::kSumOfProducts, deviation, deviation);
    if (streamed_) return Merged(Statistic::kMoments, {rough, sum, squares});

    const int offset = Do(Code::kMul, sum, Reciprocal(count));
    const int spread = Do(Code::kMaximum, Do(Code::kNegMulAdd, sum, offset, squares), Number(0));
    return {Do(Code::kWhere, IsFinite(offset), Do(Code::kAdd, rough, offset), rough),
            Do(Code::kMulAdd, spread, Reciprocal(count), Number(0))};  // -0 becomes 0.
  }

  Pair ExpSum(int x) {
    const int max = Do(Code::kMax, x);
    const int shifted = Do(Code::kSub, x, Do(Code::kWhere, IsFinite(max), max, Number(0)));
    return Merged(Statistic::kExpSum, {max, Do(Code::kSum, Do(Code::kExpShifted, shifted))});
  }

  // From here on, the instruction `e` stands for what the output holds.
  int SumAndPark(int e) {
    const Place output = {Place::Kind::kTensor, static_cast<int>(stage_.inputs.size())};
    const int sum = Sum(written_[e]);
    flow_.statistics.back().parked = {{written_[e], output}};
    written_[e] = Load(output, Level::kElement);
    return sum;
  }

  int OnlineSum(const Facts& facts) {
    const auto [max, sum] = ExpSum(written_[stage_.program.code[facts.shifted_by].args[0]]);
    // A shift by an infinite maximum gives NaN.
    return facts.finite_shift ? sum : Do(Code::kAdd, sum, Do(Code::kSub, max, max));
  }

  const Stage& stage_;
  const std::vector<Facts> facts_;
  const std::vector<bool>& copied_;
  const float count_;
  const bool streamed_;
  const bool packed_;
  const bool parks_;
  Dataflow flow_;
  std::vector<int> written_;  // Per instruction.
  std::vector<int> passes_;   // Per value: how many passes over a streamed row come before it.
  std::map<std::tuple<Code, Args, uint32_t, Place>, int> known_;
};

}  // namespace

Dataflow DataflowOf(const Stage& stage, const RowForm& form) { return Writer(stage, form).Write(); }

}  // namespace fusewell::cpu
