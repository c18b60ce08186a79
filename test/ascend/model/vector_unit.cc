// The vector instructions. Reading garbage is allowed, as padding lanes do; it taints the result.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <tuple>

#include "graph/tensor.h"
#include "ops/cann_types.h"
#include "test/ascend/model/core.h"

namespace npu {
namespace {

using fusewell::DType;

constexpr int64_t kLanes = 64;  // Floats in a repeat.

struct Lane {
  float value = 0;
  bool initialised = true;
};

Lane Read(const Core& core, int64_t address) {
  Lane lane;
  uint32_t bits = 0;
  std::memcpy(&lane.value, &core.ub[address], 4);
  std::memcpy(&bits, &core.initialised[address], 4);
  lane.initialised = bits == UINT32_MAX;
  return lane;
}

Lane Read(const Core& core, const Source& source, int64_t index) {
  return source.tensor.buffer < 0 ? Lane{source.scalar}
                                  : Read(core, source.tensor.address + 4 * index);
}

void Write(Core& core, int64_t address, Lane lane) {
  std::memcpy(&core.ub[address], &lane.value, 4);
  std::memset(&core.initialised[address], lane.initialised ? kAllBits : 0, 4);
}

// An instruction's operands. A source must be the destination, if `may_be_dst`, or lie apart.
class Operands {
 public:
  Operands(Local dst, int64_t bytes, int64_t alignment = kBlock) : dst_(dst), bytes_(bytes) {
    Require(bytes > 0, "length limit: an instruction has no elements");
    CurrentCore().CheckAccess(dst, bytes, Pipe::kVector, alignment);
  }

  const Operands& Add(Local src, int64_t bytes, bool may_be_dst) const {
    CurrentCore().CheckAccess(src, bytes, Pipe::kVector);
    Require((may_be_dst && src.address == dst_.address && bytes == bytes_) ||
                src.address + bytes <= dst_.address || dst_.address + bytes_ <= src.address,
            "overlap: a source and the destination");
    return *this;
  }
  const Operands& Add(const Source& src, int64_t bytes) const {
    return src.tensor.buffer < 0 ? *this : Add(src.tensor, bytes, true);
  }

 private:
  Local dst_;
  int64_t bytes_;
};

// The documentation does not say what Max and Min do with NaN. They are taken to keep it.
float Evaluate(Arithmetic op, float a, float b) {
  switch (op) {
    case Arithmetic::kCopy:
      return a;
    case Arithmetic::kAbs:
      return std::abs(a);
    case Arithmetic::kExp: {
      const float result = std::exp(a);
      return std::fpclassify(result) == FP_SUBNORMAL ? 0 : result;
    }
    case Arithmetic::kLn:
      return std::log(a);
    case Arithmetic::kSqrt:
      return std::sqrt(a);
    case Arithmetic::kAdd:
      return a + b;
    case Arithmetic::kSub:
      return a - b;
    case Arithmetic::kMul:
      return a * b;
    case Arithmetic::kDiv:
      return a / b;
    case Arithmetic::kMax:
      return a > b || std::isnan(a) ? a : b;
    default:
      return a < b || std::isnan(a) ? a : b;
  }
}

Lane Evaluate(Arithmetic op, Lane a, Lane b) {
  return {Evaluate(op, a.value, b.value), a.initialised && b.initialised};
}

bool Holds(Comparison mode, float a, float b) {
  const bool results[] = {a<b, a> b, a == b, a <= b, a >= b, a != b};
  return results[static_cast<int>(mode)];
}

// The conversions of a 910B that kernels may use: to, from, and whether the mode must round.
constexpr std::tuple<DType, DType, bool> kCasts[] = {
    {DType::kF32, DType::kF16, false}, {DType::kF32, DType::kBF16, false},
    {DType::kF16, DType::kF32, true},  {DType::kBF16, DType::kF32, true},
    {DType::kF16, DType::kU8, false},  {DType::kF16, DType::kI8, false},
    {DType::kU8, DType::kF16, true},   {DType::kF32, DType::kI16, false},
    {DType::kF32, DType::kI32, true},  {DType::kF32, DType::kI64, true},
    {DType::kF32, DType::kF32, true}};

int64_t OffsetOf(const Repeats& repeats, int64_t repeat, int64_t lane) {
  return (repeat * repeats.repeat_stride + lane / 8 * repeats.block_stride) * kBlock + lane % 8 * 4;
}

// The bytes from the first element to the end of the last.
int64_t SpanOf(const Repeats& repeats, int64_t most_stride) {
  Require(repeats.mask >= 1 && repeats.mask <= kLanes, "length limit: the mask");
  Require(repeats.count >= 1 && repeats.count <= 255, "length limit: the number of repeats");
  Require(repeats.repeat_stride >= 0 && repeats.repeat_stride <= most_stride,
          "length limit: the stride of a repeat");
  const int64_t last =
      repeats.block_stride == 0 ? std::min<int64_t>(repeats.mask, 8) : repeats.mask;
  return OffsetOf(repeats, repeats.count - 1, last - 1) + 4;
}

}  // namespace

void Map(Arithmetic op, Local dst, Source a, Source b, int64_t count) {
  Operands(dst, 4 * count).Add(a, 4 * count).Add(b, 4 * count);
  Core& core = CurrentCore();
  for (int64_t i = 0; i < count; ++i) {
    Write(core, dst.address + 4 * i, Evaluate(op, Read(core, a, i), Read(core, b, i)));
  }
}

void Compare(Comparison mode, Local dst, Local a, Source b, int64_t count) {
  Require(count % kLanes == 0, "length limit: a comparison takes whole repeats");
  Operands(dst, count / 8).Add(a, 4 * count, false).Add(b, 4 * count);
  Core& core = CurrentCore();
  std::fill_n(&core.ub[dst.address], count / 8, 0);
  std::fill_n(&core.initialised[dst.address], count / 8, 0);
  for (int64_t i = 0; i < count; ++i) {
    const Lane x = Read(core, {a}, i);
    const Lane y = Read(core, b, i);
    if (Holds(mode, x.value, y.value)) core.ub[dst.address + i / 8] |= 1 << i % 8;
    if (x.initialised && y.initialised) core.initialised[dst.address + i / 8] |= 1 << i % 8;
  }
}

void Select(Local dst, Local mask, Local a, Source b, int64_t count) {
  Operands(dst, 4 * count).Add(mask, (count + 7) / 8, false).Add({a}, 4 * count).Add(b, 4 * count);
  Core& core = CurrentCore();
  for (int64_t i = 0; i < count; ++i) {
    const int bit = 1 << i % 8;
    Lane lane = Read(core, (core.ub[mask.address + i / 8] & bit) != 0 ? Source{a} : b, i);
    lane.initialised = lane.initialised && (core.initialised[mask.address + i / 8] & bit) != 0;
    Write(core, dst.address + 4 * i, lane);
  }
}

void Cast(Local dst, ge::DataType dst_type, Local src, ge::DataType src_type, bool rounds,
          int64_t count) {
  const DType to = fusewell::DTypeOfCannNumber(dst_type);
  const DType from = fusewell::DTypeOfCannNumber(src_type);
  Require(std::ranges::count(kCasts, std::tuple(to, from, rounds)) != 0, "there is no such Cast");
  const int64_t in = SizeOf(from);
  const int64_t out = SizeOf(to);
  Operands(dst, out * count).Add(src, in * count, true);
  Core& core = CurrentCore();
  fusewell::Tensor before(from, {count});
  fusewell::Tensor after(to, {count});
  std::memcpy(before.data(), &core.ub[src.address], in * count);
  for (int64_t i = 0; i < count; ++i) {
    after.Set(i, to == from || !IsFloat(to) ? std::nearbyint(before.Get(i)) : before.Get(i));
    const bool initialised =
        std::count(&core.initialised[src.address + in * i],
                   &core.initialised[src.address + in * (i + 1)], kAllBits) == in;
    std::fill_n(&core.initialised[dst.address + out * i], out, initialised ? kAllBits : 0);
  }
  std::memcpy(&core.ub[dst.address], after.data(), out * count);
}

void Reduce(Arithmetic op, Local dst, int64_t dst_stride, Local src, const Repeats& repeats) {
  const int64_t span = SpanOf(repeats, 65535);
  Require(dst_stride >= 0 && dst_stride <= 65535, "length limit: the stride of a result");
  // A maximum is aligned for a value and an index, even where it is written alone.
  Operands(dst, 4 * ((repeats.count - 1) * dst_stride + 1), op == Arithmetic::kAdd ? 4 : 8)
      .Add(src, span, false);
  Core& core = CurrentCore();
  for (int64_t repeat = 0; repeat < repeats.count; ++repeat) {
    std::array<Lane, kLanes> lanes;
    for (int64_t i = 0; i < repeats.mask; ++i) {
      lanes[i] = Read(core, src.address + OffsetOf(repeats, repeat, i));
    }
    for (int64_t gap = 1; gap < repeats.mask; gap *= 2) {
      for (int64_t i = 0; i + gap < repeats.mask; i += 2 * gap) {
        lanes[i] = Evaluate(op, lanes[i], lanes[i + gap]);
      }
    }
    Write(core, dst.address + 4 * repeat * dst_stride, lanes[0]);
  }
}

void CopyRepeats(Local dst, const Repeats& to, Local src, const Repeats& from) {
  Operands(dst, SpanOf(to, 4095)).Add(src, SpanOf(from, 4095), false);
  Core& core = CurrentCore();
  for (int64_t repeat = 0; repeat < to.count; ++repeat) {
    for (int64_t i = 0; i < to.mask; ++i) {
      Write(core, dst.address + OffsetOf(to, repeat, i),
            Read(core, src.address + OffsetOf(from, repeat, i)));
    }
  }
}

void Brcb(Local dst, const Repeats& to, Local src) {
  Operands(dst, SpanOf(to, 65535)).Add(src, to.count * kBlock, false);
  Core& core = CurrentCore();
  for (int64_t repeat = 0; repeat < to.count; ++repeat) {
    for (int64_t i = 0; i < kLanes; ++i) {
      Write(core, dst.address + OffsetOf(to, repeat, i), Read(core, {src}, repeat * 8 + i / 8));
    }
  }
}

}  // namespace npu
