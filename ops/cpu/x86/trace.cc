#include "ops/cpu/x86/trace.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <optional>
#include <tuple>

namespace fusewell::cpu::x86 {
namespace {

// The operations of math-inl.h add to this thread's recording.
struct Recording {
  Isa isa;
  Constants& constants;
  Trace trace;
  std::map<std::tuple<Micro, Args, uint32_t, int>, int> known;
};
thread_local Recording* recording = nullptr;

struct V {
  int id = -1;
  const Uop* operator->() const { return &recording->trace[id]; }
  V arg(int k) const { return {(*this)->args[k]}; }
};

// Negating a mask costs nothing: Select swaps its operands.
struct M {
  V lanes;
  bool negated = false;
};

V Record(Uop uop) {
  Trace& trace = recording->trace;
  const auto [found, is_new] =
      recording->known.try_emplace({uop.micro, uop.args, uop.immediate, uop.operand}, trace.size());
  if (is_new) {
    for (const int arg : uop.args) uop.varies |= arg < 0 ? 0 : trace[arg].varies;
    if (uop.is_effect()) uop.varies = kAllAxes;
    trace.push_back(uop);
  }
  return {found->second};
}

V Do(Micro micro, V a, V b = {}, V c = {}, uint32_t immediate = 0) {
  return Record({micro, {a.id, b.id, c.id}, immediate});
}

V Vector(const Words& words) { return Record({.immediate = recording->constants.NumberOf(words)}); }
V Bits(uint32_t bits) { return Record({.immediate = recording->constants.NumberOf(bits)}); }
V Splat(float value) { return Bits(std::bit_cast<uint32_t>(value)); }

// Tables are operands only of lookups, so the first lane tells all.
uint32_t BitsOf(V constant) { return recording->constants.all()[constant->immediate][0]; }
bool HasBits(V x, uint32_t bits) { return x->micro == Micro::kConstant && BitsOf(x) == bits; }
bool Is(V x, float value) { return HasBits(x, std::bit_cast<uint32_t>(value)); }
bool IsNumber(V x) {
  return x->micro == Micro::kConstant && !std::isnan(std::bit_cast<float>(BitsOf(x)));
}

using Table = std::array<float, kMaxLanes>;
bool HoldsTables() { return recording->isa.avx512; }
V Lookup(const Table& table, V index) {
  return Do(Micro::kLookup, index, Vector(std::bit_cast<Words>(table)));
}
V Lookup(const Table (&halves)[2], V index) {
  return Do(Micro::kLookupTwo, index, Vector(std::bit_cast<Words>(halves[0])),
            Vector(std::bit_cast<Words>(halves[1])));
}

V Add(V a, V b) { return Do(Micro::kAdd, a, b); }
V Sub(V a, V b) { return Do(Micro::kSub, a, b); }
V Mul(V a, V b) { return Is(a, 1) ? b : Is(b, 1) ? a : Do(Micro::kMul, a, b); }
V Div(V a, V b) { return Do(Micro::kDiv, a, b); }
V Sqrt(V x) { return Do(Micro::kSqrt, x); }
V MulAdd(V a, V b, V c) { return Do(Micro::kMulAdd, a, b, c); }
V MulSub(V a, V b, V c) { return Do(Micro::kMulSub, a, b, c); }
V NegMulAdd(V a, V b, V c) { return Do(Micro::kNegMulAdd, a, b, c); }
V And(V a, V b) { return Do(Micro::kAnd, a, b); }
V Or(V a, V b) { return Do(Micro::kOr, a, b); }
V AddBits(V a, V b) { return Do(Micro::kAddBits, a, b); }
V SubBits(V a, V b) { return Do(Micro::kSubBits, a, b); }
V BitsToFloat(V x) { return Do(Micro::kBitsToFloat, x); }
V AtLeast(float least, V x) { return Do(Micro::kMax, Splat(least), x); }
V AtMost(float most, V x) { return Do(Micro::kMin, Splat(most), x); }
V RoundToF16(V x) { return Do(Micro::kRoundToF16, x); }

V Xor(V a, V b) {
  // -|x| in one step.
  if (a->micro == Micro::kAnd && b->micro == Micro::kConstant && HasBits(a.arg(1), ~BitsOf(b))) {
    return Or(a.arg(0), b);
  }
  return Do(Micro::kXor, a, b);
}

V OrAnd(V a, V b, V c) {
  return recording->isa.avx512 ? Do(Micro::kOrAnd, a, b, c) : Or(a, And(b, c));
}

template <int kBits>
V ShiftBitsLeft(V x) {
  return Do(Micro::kShiftLeft, x, {}, {}, kBits);
}

template <int kBits>
V ShiftSignedRight(V x) {
  return Do(Micro::kShiftSignedRight, x, {}, {}, kBits);
}

// The predicates of vcmpps that raise no exception.
M Compare(V a, V b, uint32_t predicate) { return {Do(Micro::kCompare, a, b, {}, predicate)}; }
M Lt(V a, V b) { return Compare(a, b, 0x11); }
M Le(V a, V b) { return Compare(a, b, 0x12); }
M IsEitherNaN(V a, V b) { return Compare(a, b, 0x03); }

V Select(M mask, V yes, V no) {
  if (mask.negated) std::swap(yes, no);
  if (!recording->isa.avx512) {
    if (HasBits(no, 0)) return And(mask.lanes, yes);
    if (HasBits(yes, 0)) return Do(Micro::kAndNot, mask.lanes, no);
  }
  return Do(Micro::kSelect, mask.lanes, yes, no);
}

// The mask that `x` was made of, if it is a bool: it then never has to become a float.
std::optional<M> MaskOf(V x) {
  if (x->args[0] < 0 || !x.arg(0)->is_mask()) return std::nullopt;
  const bool selects = x->micro == Micro::kSelect;
  if (Is(x.arg(1), 1) && (x->micro == Micro::kAnd || (selects && Is(x.arg(2), 0))))
    return M{x.arg(0)};
  if (x->micro == Micro::kAndNot ? Is(x.arg(1), 1)
                                 : selects && Is(x.arg(1), 0) && Is(x.arg(2), 1)) {
    return M{x.arg(0), true};
  }
  return std::nullopt;
}

M Eq(V a, V b) {
  if (const std::optional<M> mask = Is(b, 0) ? MaskOf(a) : std::nullopt)
    return {mask->lanes, !mask->negated};
  return Compare(a, b, 0x00);
}

V KeepNan(V y, V x) {
  return recording->isa.avx512 ? Do(Micro::kKeepNan, y, x) : Or(y, IsEitherNaN(x, x).lanes);
}

V Extreme(Micro micro, V a, V b) {
  if (IsNumber(b)) std::swap(a, b);
  const V extreme = Do(micro, a, b);
  return IsNumber(a) ? extreme : KeepNan(extreme, a);
}
V Maximum(V a, V b) { return Extreme(Micro::kMax, a, b); }
V Minimum(V a, V b) { return Extreme(Micro::kMin, a, b); }

// The upper half is the nearest bf16, ties to even. The processors' own conversion would flush
// denormals.
V RoundUpperHalf(V x) {
  // An odd upper half makes a tie look like a little more.
  return KeepNan(AddBits(OrAnd(x, ShiftSignedRight<16>(x), Bits(1)), Bits(0x7fff)), x);
}
V RoundToBF16(V x) { return And(RoundUpperHalf(x), Bits(0xffff0000)); }

constexpr bool kFusesMulAdd = true;
#define FW_VECTOR inline
#include "ops/cpu/math-inl.h"

// Word k names the two halves of 16 bits that `low` and `high` give for it.
V Halves(uint32_t (*low)(uint32_t), uint32_t (*high)(uint32_t)) {
  Words words;
  for (uint32_t k = 0; k < words.size(); ++k) words[k] = low(k) | high(k) << 16;
  return Vector(words);
}

V FromBF16(V x) {
  if (!recording->isa.avx512) return ShiftBitsLeft<16>(x);
  // The load has left the upper half of the register zero.
  return Do(Micro::kLookupHalves,
            Halves([](uint32_t) { return 31U; }, [](uint32_t k) { return k; }), x);
}

V ToBF16(V x) {
  if (!recording->isa.avx512) return ShiftSignedRight<16>(RoundUpperHalf(x));
  const V upper =
      Halves([](uint32_t k) { return 4 * k + 1; }, [](uint32_t k) { return 4 * k + 3; });
  return Do(Micro::kLookupHalves, upper, RoundUpperHalf(x));
}

// Gives each lane the reduction of its row. Both lanes of a pair do the same arithmetic.
V Spread(Code code, V x, uint32_t length) {
  const Micro join = code == Code::kSpreadSum   ? Micro::kAdd
                     : code == Code::kSpreadMax ? Micro::kMax
                                                : Micro::kMin;
  for (uint32_t lanes = 1; lanes < length; lanes *= 2)
    x = Do(join, x, Do(Micro::kSwap, x, {}, {}, lanes));
  return x;
}

V Load(const Operand& memory, int operand) {
  Axes varies = 0;
  for (const Axis axis : {kRow, kLine, kCol}) varies |= memory.strides[axis] != 0 ? Along(axis) : 0;
  const V x = Record({.micro = Micro::kLoad, .operand = operand, .varies = varies});
  if (memory.dtype == DType::kBF16) return FromBF16(x);
  if (memory.dtype == DType::kBool) return ToFloat({Do(Micro::kNoCommonBits, x, Bits(~0U)), true});
  return x;
}

// What kStore takes.
V Narrowed(V x, DType dtype) {
  if (dtype == DType::kBF16) return ToBF16(x);
  return dtype == DType::kBool ? ShiftSignedRight<29>(x) : x;
}

Trace WithoutDeadCode(const Trace& trace) {
  std::vector<bool> live(trace.size());
  for (size_t i = trace.size(); i-- > 0;) {
    live[i] = live[i] || trace[i].is_effect();
    for (const int arg : trace[i].args) {
      if (arg >= 0 && live[i]) live[arg] = true;
    }
  }
  Trace kept;
  std::vector<int> renumbered(trace.size());
  // Stores go last, after all that they need has been worked out.
  for (const bool stores : {false, true}) {
    for (size_t i = 0; i < trace.size(); ++i) {
      if (!live[i] || (trace[i].micro == Micro::kStore) != stores) continue;
      renumbered[i] = static_cast<int>(kept.size());
      for (int& arg : kept.emplace_back(trace[i]).args) arg = arg < 0 ? arg : renumbered[arg];
    }
  }
  return kept;
}

}  // namespace

uint32_t Constants::NumberOf(const Words& words) {
  const auto number = static_cast<uint32_t>(std::ranges::find(all_, words) - all_.begin());
  if (number == all_.size()) all_.push_back(words);
  return number;
}

uint32_t Constants::NumberOf(uint32_t bits) {
  Words words;
  words.fill(bits);
  return NumberOf(words);
}

Trace TraceOf(const Routine& routine, const Sweep& sweep, Isa isa, Constants& constants) {
  Recording current{isa, constants};
  recording = &current;
  std::vector<V> values;
  for (const Action& action : sweep.code) {
    const auto arg = [&](int k) { return action.args[k] < 0 ? V() : values[action.args[k]]; };
    V value;
    if (IsFunction(action.code)) {
      value = Apply(action.code, arg(0), arg(1), arg(2));
    } else if (IsReduction(action.code)) {
      Record({Micro::kReduce,
              {arg(0).id, arg(1).id, -1},
              static_cast<uint32_t>(action.code),
              action.operand});
    } else if (IsSpread(action.code)) {
      value = Spread(action.code, arg(0), static_cast<uint32_t>(action.constant));
    } else if (action.code == Code::kConstant) {
      value = Splat(action.constant);
    } else if (action.code == Code::kLoad) {
      value = Load(routine.operands[action.operand], action.operand);
    } else if (action.code == Code::kPrefetch) {
      Record({.micro = Micro::kPrefetch, .operand = action.operand});
    } else {
      const V narrowed = Narrowed(arg(0), routine.operands[action.operand].dtype);
      Record({Micro::kStore, {narrowed.id, -1, -1}, 0, action.operand});
    }
    values.push_back(value);
  }
  recording = nullptr;
  return WithoutDeadCode(current.trace);
}

}  // namespace fusewell::cpu::x86
