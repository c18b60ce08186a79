#include "ops/cpu/x86/encoder.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace fusewell::cpu::x86 {
namespace {

using Xbyak::Xmm;
using Xbyak::util::k1, Xbyak::util::ptr, Xbyak::util::T_z;

constexpr uint8_t kToNearest = 0;

}  // namespace

void Encoder::Encode(const Instance& instance) {
  const Uop& uop = *instance.uop;
  const auto [a, b, c] = instance.args;
  if (uop.micro == Micro::kLoad) {
    Load(code_.Vector(registers_.Define(*instance.result)), uop.operand, instance.bytes,
         instance.ragged);
  } else if (uop.micro <= Micro::kAndNot) {
    Binary(instance);
  } else if (uop.micro <= Micro::kNegMulAdd) {
    MulAdd(instance);
  } else if (uop.micro <= Micro::kRoundToF16) {
    Unary(instance);
  } else if (uop.is_mask()) {
    Test(instance);
  } else if (uop.micro == Micro::kSelect) {
    Select(instance);
  } else if (uop.micro <= Micro::kOrAnd) {
    const Xmm y = registers_.Overwrite(*a, *instance.result);
    const Xmm x = registers_.Register(*b);
    const Source z = registers_.Any(*c);
    uop.micro == Micro::kOrAnd ? code_.vpternlogd(y, x, z, 0xf8) : code_.vpermi2ps(y, x, z);
  } else if (uop.micro == Micro::kKeepNan) {
    const Xmm y = registers_.Overwrite(*a, *instance.result);
    // Either kind of NaN gives the default one, and all else leaves y alone.
    code_.vfixupimmps(y, registers_.Register(*b), ptr[code_.Constant(0x33)], 0);
  } else if (uop.micro == Micro::kStore) {
    Store(registers_.Register(*a), uop.operand, instance.bytes, instance.ragged);
  } else if (uop.micro == Micro::kPrefetch) {
    code_.prefetcht0(ptr[pointers_.At(uop.operand, instance.bytes)]);
  } else {
    Reduce(instance);
  }
  registers_.Next();
}

void Encoder::Binary(const Instance& instance) {
  const Micro micro = instance.uop->micro;
  Value* first = instance.args[0];
  Value* second = instance.args[1];
  if (micro <= Micro::kAddBits && first->reg < 0) std::swap(first, second);
  const Xmm a = registers_.Register(*first);
  const Source b = registers_.Any(*second);
  const Xmm y = code_.Vector(registers_.Define(*instance.result));
  switch (micro) {
    case Micro::kAdd:
      return code_.vaddps(y, a, b);
    case Micro::kMul:
      return code_.vmulps(y, a, b);
    case Micro::kAnd:
      return code_.vandps(y, a, b);
    case Micro::kOr:
      return code_.vorps(y, a, b);
    case Micro::kXor:
      return code_.vxorps(y, a, b);
    case Micro::kAddBits:
      return code_.vpaddd(y, a, b);
    case Micro::kSub:
      return code_.vsubps(y, a, b);
    case Micro::kDiv:
      return code_.vdivps(y, a, b);
    case Micro::kMax:
      return code_.vmaxps(y, a, b);
    case Micro::kMin:
      return code_.vminps(y, a, b);
    case Micro::kLookup:
      return code_.vpermps(Xbyak::Zmm(y.getIdx()), Xbyak::Zmm(a.getIdx()), b);
    case Micro::kLookupHalves:
      return code_.vpermw(y, a, b);
    case Micro::kSubBits:
      return code_.vpsubd(y, a, b);
    default:
      return code_.vandnps(y, a, b);
  }
}

// The instruction overwrites one operand, and may take another from memory.
void Encoder::MulAdd(const Instance& instance) {
  auto [a, b, c] = instance.args;
  const auto merit = [&](const Value* value) {
    return registers_.IsLastUse(*value) ? 2 : value->reg < 0 ? 1 : 0;
  };
  if (merit(b) > merit(a)) std::swap(a, b);
  const bool into_addend = merit(c) > merit(a);
  // The forms 132, 213 and 231.
  const int form = into_addend ? 2 : b->reg < 0 && c->reg >= 0 ? 0 : 1;
  if (into_addend && a->reg < 0) std::swap(a, b);
  const Xmm y = registers_.Overwrite(into_addend ? *c : *a, *instance.result);
  const Xmm second = registers_.Register(form == 0 ? *c : form == 1 ? *b : *a);
  const Source third = registers_.Any(form == 1 ? *c : *b);

  using Form = void (Xbyak::CodeGenerator::*)(const Xmm&, const Xmm&, const Xbyak::Operand&);
  static constexpr Form kForms[3][3] = {
      {&Assembler::vfmadd132ps, &Assembler::vfmadd213ps, &Assembler::vfmadd231ps},
      {&Assembler::vfmsub132ps, &Assembler::vfmsub213ps, &Assembler::vfmsub231ps},
      {&Assembler::vfnmadd132ps, &Assembler::vfnmadd213ps, &Assembler::vfnmadd231ps}};
  const int kind = static_cast<int>(instance.uop->micro) - static_cast<int>(Micro::kMulAdd);
  (code_.*kForms[kind][form])(y, second, third);
}

void Encoder::Unary(const Instance& instance) {
  const Xmm x = registers_.Register(*instance.args[0]);
  const Xmm y = code_.Vector(registers_.Define(*instance.result));
  const auto bits = static_cast<uint8_t>(instance.uop->immediate);
  switch (instance.uop->micro) {
    case Micro::kSqrt:
      return code_.vsqrtps(y, x);
    case Micro::kShiftLeft:
      return code_.vpslld(y, x, bits);
    case Micro::kShiftSignedRight:
      return code_.vpsrad(y, x, bits);
    case Micro::kSwap: {
      if (bits < 4) return code_.vpermilps(y, x, bits == 1 ? 0xb1 : 0x4e);
      const Xbyak::Ymm whole = code_.isa.avx512 ? Xbyak::Zmm(x.getIdx()) : Xbyak::Ymm(x.getIdx());
      return code_.isa.avx512 ? code_.vshuff32x4(Xbyak::Zmm(y.getIdx()), whole, whole, 0xb1)
                              : code_.vperm2f128(Xbyak::Ymm(y.getIdx()), whole, whole, 1);
    }
    case Micro::kBitsToFloat:
      return code_.vcvtdq2ps(y, x);
    default:
      code_.vcvtps2ph(code_.Half(y), x, kToNearest);
      code_.vcvtph2ps(y, code_.Half(y));
  }
}

void Encoder::Test(const Instance& instance) {
  const Xmm a = registers_.Register(*instance.args[0]);
  const Source b = registers_.Any(*instance.args[1]);
  const int y = registers_.Define(*instance.result);
  const auto predicate = static_cast<uint8_t>(instance.uop->immediate);
  if (instance.uop->micro == Micro::kCompare) {
    code_.isa.avx512 ? code_.vcmpps(Xbyak::Opmask(y), a, b, predicate)
                     : code_.vcmpps(code_.Vector(y), a, b, predicate);
  } else {
    code_.isa.avx512 ? code_.vptestnmd(Xbyak::Opmask(y), a, b)
                     : code_.vpcmpeqd(code_.Vector(y), a, ptr[code_.Constant(0)]);
  }
}

void Encoder::Select(const Instance& instance) {
  const auto [mask, yes, no] = instance.args;
  const Xmm otherwise = registers_.Register(*no);
  if (code_.isa.avx512) {
    const Xbyak::Opmask lanes = registers_.Mask(*mask);
    const Source chosen = registers_.Any(*yes);
    code_.vblendmps(code_.Vector(registers_.Define(*instance.result)) | lanes, otherwise, chosen);
  } else {
    const Xmm lanes = registers_.Register(*mask);
    const Source chosen = registers_.Any(*yes);
    code_.vblendvps(code_.Vector(registers_.Define(*instance.result)), otherwise, chosen, lanes);
  }
}

void Encoder::Join(Code reduction, const Xmm& to, const Xmm& a, const Xbyak::Operand& b) {
  if (reduction == Code::kMax) return code_.vmaxps(to, a, b);
  if (reduction == Code::kMin) return code_.vminps(to, a, b);
  code_.vaddps(to, a, b);
}

void Encoder::Clear(Code reduction, const Xmm& to) {
  if (reduction != Code::kMax && reduction != Code::kMin) return code_.vxorps(to, to, to);
  code_.vmovaps(
      to,
      ptr[code_.Constant(std::bit_cast<uint32_t>(reduction == Code::kMax ? -INFINITY : INFINITY))]);
}

void Encoder::Reduce(const Instance& instance) {
  const auto reduction = static_cast<Code>(instance.uop->immediate);
  const bool products = reduction == Code::kSumOfProducts;
  const Value& accumulator = *instance.result;
  const Xmm a = products ? registers_.Register(*instance.args[0]) : Xmm();
  const Source b = registers_.Any(*instance.args[products ? 1 : 0]);
  const Xmm state = accumulator.reg >= 0 ? code_.Vector(accumulator.reg) : registers_.Temporary();
  const auto take = [&](const Xmm& to) {
    products ? code_.vfmadd231ps(to, a, b) : Join(reduction, to, state, b);
  };

  if (instance.first && !instance.ragged) {
    products ? code_.vmulps(state, a, b) : code_.vmovups(state, b);
  } else {
    if (instance.first) {
      Clear(reduction, state);
    } else if (accumulator.reg < 0) {
      code_.vmovaps(state, ptr[accumulator.memory.value()]);
    }
    if (!instance.ragged) {
      take(state);
    } else if (code_.isa.avx512) {
      take(state | k1);
    } else {
      const Xmm next = registers_.Temporary();
      const Xmm mask = registers_.Temporary();
      if (products) code_.vmovaps(next, state);
      take(next);
      code_.LoadRaggedMask(mask);
      code_.vblendvps(state, state, next, mask);
    }
  }
  if (accumulator.reg < 0) code_.vmovaps(ptr[accumulator.memory.value()], state);
}

// AVX2 masks only elements of 32 bits, so smaller ones are moved one by one.
template <typename Move>
void Encoder::ForRaggedLanes(Move move) {
  const int64_t count = code_.known_ragged_count();
  const bool known = count != Routine::kAtRunTime;
  Xbyak::Label done;
  for (int lane = 0; lane < (known ? count : code_.isa.lanes() - 1); ++lane) {
    if (!known && lane > 0) {
      code_.cmp(code_.ragged_count(), lane);
      code_.je(done);
    }
    move(lane);
  }
  code_.L(done);
}

// Fills `to` with copies of `size` bytes.
void Encoder::Repeat(const Xmm& to, int64_t size, const Xbyak::Address& from) {
  if (size * 8 == to.getBit()) return code_.vmovups(to, from);
  const Xbyak::Ymm wide = to.isZMM() ? Xbyak::Zmm(to.getIdx()) : Xbyak::Ymm(to.getIdx());
  switch (size) {
    case 1:
      return code_.vpbroadcastb(to, from);
    case 2:
      return code_.vpbroadcastw(to, from);
    case 4:
      return code_.vbroadcastss(to, from);
    case 8:
      return code_.vpbroadcastq(to, from);
    case 16:
      return code_.isa.avx512 ? code_.vbroadcastf32x4(wide, from)
                              : code_.vbroadcastf128(wide, from);
    default:
      return code_.vbroadcastf32x8(Xbyak::Zmm(to.getIdx()), from);
  }
}

void Encoder::Load(const Xmm& to, int operand, int64_t bytes, bool ragged) {
  const DType dtype = pointers_.operand(operand).dtype;
  const auto widen = [&](const Xmm& y, const Xbyak::Operand& x) {
    if (dtype == DType::kF32) return code_.vmovups(y, x);
    if (dtype == DType::kF16) return code_.vcvtph2ps(y, x);
    if (dtype == DType::kBool) return code_.vpmovzxbd(y, x);
    if (!code_.isa.avx512) return code_.vpmovzxwd(y, x);
    code_.vmovdqu16(y.getOpmaskIdx() != 0 ? code_.Half(y) | k1 | T_z : code_.Half(y), x);
  };
  if (pointers_.IsBroadcast(operand)) {
    const Xmm packed = dtype == DType::kF32    ? to
                       : dtype == DType::kBool ? Xmm(to.getIdx())
                                               : code_.Half(to);
    Repeat(packed, pointers_.operand(operand).period * SizeOf(dtype),
           ptr[pointers_.At(operand, bytes)]);
    if (dtype != DType::kF32) widen(to, packed);
    return;
  }
  if (!ragged || code_.isa.avx512)
    return widen(ragged ? to | k1 | T_z : to, ptr[pointers_.At(operand, bytes)]);
  if (dtype == DType::kF32) {
    code_.LoadRaggedMask(to);
    return code_.vmaskmovps(to, to, ptr[pointers_.At(operand, bytes)]);
  }
  const Xmm packed = code_.Half(to);
  const Xbyak::RegExp at = pointers_.At(operand, bytes);
  code_.vpxor(packed, packed, packed);
  ForRaggedLanes([&](int lane) {
    dtype == DType::kBool
        ? code_.vpinsrb(packed, packed, ptr[at + lane], lane)
        : code_.vpinsrw(packed, packed, ptr[at + 2 * static_cast<size_t>(lane)], lane);
  });
  widen(to, packed);
}

void Encoder::Store(const Xmm& from, int operand, int64_t bytes, bool ragged) {
  const bool streaming = streamer_.Takes(operand, ragged);
  const DType dtype = pointers_.operand(operand).dtype;
  const bool avx512 = code_.isa.avx512;
  const auto address = [&] {
    const Xbyak::Address at = ptr[pointers_.At(operand, bytes)];
    return ragged && avx512 ? at | k1 : at;
  };
  if (dtype == DType::kF32) {
    if (streaming) return streamer_.Store(from, operand, bytes, ragged);
    if (!ragged || avx512) return code_.vmovups(address(), from);
    const Xmm mask = registers_.Temporary();
    code_.LoadRaggedMask(mask);
    return code_.vmaskmovps(address(), mask, from);
  }
  if (dtype == DType::kBool && avx512) return code_.vpmovdb(address(), from);

  const Xmm packed = code_.Half(avx512 && dtype == DType::kBF16 ? from : registers_.Temporary());
  if (dtype == DType::kF16) {
    code_.vcvtps2ph(packed, from, kToNearest);
  } else if (!avx512) {
    code_.vextracti128(packed, Xbyak::Ymm(from.getIdx()), 1);
    code_.vpackssdw(packed, code_.Half(from), packed);
    if (dtype == DType::kBool) code_.vpacksswb(packed, packed, packed);
  }
  if (streaming) return streamer_.Store(packed, operand, bytes, ragged);
  if (avx512) return code_.vmovdqu16(address(), packed);
  if (!ragged)
    return dtype == DType::kBool ? code_.vmovq(address(), packed)
                                 : code_.vmovups(address(), packed);
  const Xbyak::RegExp at = pointers_.At(operand, bytes);
  ForRaggedLanes([&](int lane) {
    dtype == DType::kBool ? code_.vpextrb(ptr[at + lane], packed, lane)
                          : code_.vpextrw(ptr[at + 2 * static_cast<size_t>(lane)], packed, lane);
  });
}

}  // namespace fusewell::cpu::x86
