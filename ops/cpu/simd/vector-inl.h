// Highway's vector of floats, with the operations that math-inl.h is written in.
//
// Highway compiles the files of this folder once per target, hence their kind of include guard.
#if defined(FUSEWELL_SIMD_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FUSEWELL_SIMD_VECTOR_INL_H
#undef FUSEWELL_SIMD_VECTOR_INL_H
#else
#define FUSEWELL_SIMD_VECTOR_INL_H
#endif

#include <array>
#include <cstdint>

#include "hwy/highway.h"
#include "ops/cpu/routine.h"

HWY_BEFORE_NAMESPACE();
namespace fusewell::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using D = hn::CappedTag<float, kMaxLanes>;
using DI = hn::RebindToSigned<D>;
using V = hn::Vec<D>;
using M = hn::Mask<D>;

// NOLINTBEGIN(misc-unused-using-decls)
using hn::Add, hn::Sub, hn::Mul, hn::Div, hn::Sqrt, hn::MulAdd, hn::MulSub, hn::NegMulAdd;
using hn::And, hn::Or, hn::Xor, hn::OrAnd, hn::Eq, hn::Lt, hn::Le, hn::IsEitherNaN;
// NOLINTEND(misc-unused-using-decls)

inline constexpr bool kFusesMulAdd = HWY_NATIVE_FMA;

HWY_INLINE int64_t LaneCount() { return static_cast<int64_t>(hn::Lanes(D())); }
HWY_INLINE V Splat(float value) { return hn::Set(D(), value); }
HWY_INLINE V Select(M mask, V yes, V no) { return hn::IfThenElse(mask, yes, no); }

// A float's bits, as a signed integer.
HWY_INLINE hn::Vec<DI> AsInts(V x) { return hn::BitCast(DI(), x); }
HWY_INLINE V AsFloats(hn::Vec<DI> x) { return hn::BitCast(D(), x); }
HWY_INLINE V Bits(uint32_t bits) { return AsFloats(hn::Set(DI(), static_cast<int32_t>(bits))); }
HWY_INLINE V AddBits(V a, V b) { return AsFloats(hn::Add(AsInts(a), AsInts(b))); }
HWY_INLINE V SubBits(V a, V b) { return AsFloats(hn::Sub(AsInts(a), AsInts(b))); }
HWY_INLINE V BitsToFloat(V x) { return hn::ConvertTo(D(), AsInts(x)); }
template <int kBits>
HWY_INLINE V ShiftBitsLeft(V x) {
  return AsFloats(hn::ShiftLeft<kBits>(AsInts(x)));
}
template <int kBits>
HWY_INLINE V ShiftSignedRight(V x) {
  return AsFloats(hn::ShiftRight<kBits>(AsInts(x)));
}

// The entry that the low bits of `index` name.
using Table = std::array<float, kMaxLanes>;
HWY_INLINE bool HoldsTables() { return LaneCount() == kMaxLanes; }
HWY_INLINE V Lookup(const Table& table, V index) {
  const auto lane = hn::And(AsInts(index), hn::Set(DI(), static_cast<int32_t>(LaneCount() - 1)));
  return hn::TableLookupLanes(hn::LoadU(D(), table.data()), hn::IndicesFromVec(D(), lane));
}
HWY_INLINE V Lookup(const Table (&halves)[2], V index) {
  const auto lane =
      hn::And(AsInts(index), hn::Set(DI(), static_cast<int32_t>(2 * LaneCount() - 1)));
  return hn::TwoTablesLookupLanes(D(), hn::LoadU(D(), halves[0].data()),
                                  hn::LoadU(D(), halves[1].data()), hn::IndicesFromVec(D(), lane));
}

// These four keep a NaN. x86's instructions return their second operand for one.
HWY_INLINE V AtLeast(float least, V x) {
  return HWY_ARCH_X86 ? hn::Max(Splat(least), x) : Select(Lt(x, Splat(least)), Splat(least), x);
}
HWY_INLINE V AtMost(float most, V x) {
  return HWY_ARCH_X86 ? hn::Min(Splat(most), x) : Select(Lt(Splat(most), x), Splat(most), x);
}
HWY_INLINE V Maximum(V a, V b) { return Select(IsEitherNaN(a, b), hn::NaN(D()), hn::Max(a, b)); }
HWY_INLINE V Minimum(V a, V b) { return Select(IsEitherNaN(a, b), hn::NaN(D()), hn::Min(a, b)); }

// Where the processor has no such conversion, Highway's stand-in knows neither NaN nor infinity.
inline constexpr bool kConvertsF16 = HWY_TARGET != HWY_SSE2 && HWY_TARGET != HWY_EMU128;
using DH = hn::Rebind<hwy::float16_t, D>;
using DU16 = hn::Rebind<uint16_t, D>;

HWY_INLINE V FromF16(hn::Vec<DH> x) {
  const V y = hn::PromoteTo(D(), x);
  if constexpr (kConvertsF16) return y;
  return Select(Lt(hn::Abs(y), Splat(65536)), y, Or(y, hn::Inf(D())));
}

HWY_INLINE hn::Vec<DH> ToF16(V x) {
  if constexpr (kConvertsF16) return hn::DemoteTo(DH(), x);
  // Adding a power of two 2^13 times as large rounds to 11 digits, and leaves them in the low bits.
  const V size = AtMost(65536, hn::Abs(x));
  const V power = hn::Max(And(size, hn::Inf(D())), Splat(0x1p-14F));
  const V rounder = Mul(power, Splat(0x1p13F));
  const V exponent = ShiftSignedRight<13>(SubBits(power, Splat(0x1p-14F)));
  V bits = AddBits(SubBits(Add(size, rounder), rounder), exponent);
  bits = Select(hn::IsNaN(x), Bits(0x7e00), bits);
  bits = OrAnd(bits, ShiftSignedRight<16>(x), Bits(0x8000));
  return hn::BitCast(DH(), hn::DemoteTo(DU16(), AsInts(bits)));
}

HWY_INLINE V RoundToF16(V x) { return FromF16(ToF16(x)); }
HWY_INLINE V RoundToBF16(V x) {
  return hn::PromoteTo(D(), hn::DemoteTo(hn::Rebind<hwy::bfloat16_t, D>(), x));
}

}  // namespace fusewell::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
