// Copies between tensors of any type and strides, and floats in scratch.
#include <algorithm>
#include <cstring>
#include <type_traits>

#include "ops/cpu/simd/targets.h"
#include "ops/cpu/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/moves.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep

// After foreach_target.h.
#include "ops/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fusewell::cpu::HWY_NAMESPACE {
namespace {

// A bool in a tensor: any byte but 0 is true.
enum class Flag : uint8_t {};

template <typename T>
constexpr int64_t kSize = sizeof(T);

// How many elements of a vector are moved.
struct Whole {
  template <typename Tag>
  HWY_INLINE hn::Vec<Tag> Load(Tag d, const hn::TFromD<Tag>* from) const {
    return hn::LoadU(d, from);
  }
  template <typename Tag>
  HWY_INLINE void Store(hn::Vec<Tag> v, Tag d, hn::TFromD<Tag>* to) const {
    hn::StoreU(v, d, to);
  }
};

struct First {
  size_t count;

  template <typename Tag>
  HWY_INLINE hn::Vec<Tag> Load(Tag d, const hn::TFromD<Tag>* from) const {
    const hn::RebindToUnsigned<Tag> bits;
    return hn::BitCast(
        d, hn::LoadN(bits, reinterpret_cast<const hn::TFromD<decltype(bits)>*>(from), count));
  }
  template <typename Tag>
  HWY_INLINE void Store(hn::Vec<Tag> v, Tag, hn::TFromD<Tag>* to) const {
    const hn::RebindToUnsigned<Tag> bits;
    hn::StoreN(hn::BitCast(bits, v), bits, reinterpret_cast<hn::TFromD<decltype(bits)>*>(to),
               count);
  }
};

template <typename T, typename Part = Whole>
HWY_INLINE V LoadFloats(const T* from, Part part = {}) {
  if constexpr (std::is_same_v<T, float>) {
    return part.Load(D(), from);
  } else if constexpr (std::is_same_v<T, Flag>) {
    const auto bytes = part.Load(hn::Rebind<uint8_t, D>(), reinterpret_cast<const uint8_t*>(from));
    return hn::ConvertTo(D(), hn::Min(hn::PromoteTo(DI(), bytes), hn::Set(DI(), 1)));
  } else if constexpr (std::is_same_v<T, hwy::float16_t>) {
    return FromF16(part.Load(DH(), from));
  } else if constexpr (std::is_same_v<T, hwy::bfloat16_t>) {
    return hn::PromoteTo(D(), part.Load(hn::Rebind<T, D>(), from));
  } else if constexpr (sizeof(T) < sizeof(float)) {
    return hn::ConvertTo(D(), hn::PromoteTo(DI(), part.Load(hn::Rebind<T, D>(), from)));
  } else if constexpr (sizeof(T) == sizeof(float)) {
    return hn::ConvertTo(D(), part.Load(hn::Rebind<T, D>(), from));
  } else {
    static_assert(std::is_same_v<Part, Whole>);
    const hn::Half<D> half;
    const hn::Repartition<T, D> wide;
    return hn::Combine(D(), hn::DemoteTo(half, hn::LoadU(wide, from + LaneCount() / 2)),
                       hn::DemoteTo(half, hn::LoadU(wide, from)));
  }
}

template <typename T, typename Part>
HWY_INLINE void StoreFloats(V v, T* to, Part part) {
  if constexpr (std::is_same_v<T, float>) {
    part.Store(v, D(), to);
  } else if constexpr (std::is_same_v<T, Flag>) {
    const hn::Rebind<uint8_t, D> narrow;
    part.Store(hn::DemoteTo(narrow, hn::ConvertTo(DI(), v)), narrow,
               reinterpret_cast<uint8_t*>(to));
  } else if constexpr (std::is_same_v<T, hwy::float16_t>) {
    part.Store(ToF16(v), DH(), to);
  } else {
    const hn::Rebind<T, D> narrow;
    part.Store(hn::DemoteTo(narrow, v), narrow, to);
  }
}

// The direction of a move.
struct In {
  template <typename T, typename Part = Whole>
  static HWY_INLINE void Vector(T* tensor, float* scratch, Part part = {}) {
    part.Store(LoadFloats(tensor, part), D(), scratch);
  }
  template <typename T>
  static HWY_INLINE void Copy(T* tensor, T* scratch) {
    std::memcpy(scratch, tensor, sizeof(T));
  }
};

struct Out {
  template <typename T, typename Part = Whole>
  static HWY_INLINE void Vector(T* tensor, float* scratch, Part part = {}) {
    StoreFloats(part.Load(D(), scratch), tensor, part);
  }
  template <typename T>
  static HWY_INLINE void Copy(T* tensor, T* scratch) {
    std::memcpy(tensor, scratch, sizeof(T));
  }
};

template <typename Way>
constexpr bool kGathers = std::is_same_v<Way, In>;

// At least a vector's worth, dense on both sides. The last vector may overlap the one before it.
template <typename Way, typename T>
HWY_INLINE void MoveDense(char* bytes, float* scratch, int64_t count) {
  T* const tensor = reinterpret_cast<T*>(bytes);
  const int64_t last = count - LaneCount();
#pragma GCC unroll 4
  for (int64_t i = 0; i < last; i += LaneCount()) Way::Vector(tensor + i, scratch + i);
  Way::Vector(tensor + last, scratch + last);
}

template <typename Way, typename T>
HWY_INLINE void CopyStrided(char* tensor, int64_t stride, T* scratch, int64_t pitch,
                            int64_t count) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i)
    Way::Copy(reinterpret_cast<T*>(tensor + i * stride), scratch + i * pitch);
}

// Any run, converted a vector at a time.
template <typename Way, typename T>
void MoveRun(char* tensor, float* scratch, Span run) {
  if constexpr (std::is_same_v<T, float>) {
    CopyStrided<Way>(tensor, run.tensor_stride, scratch, run.scratch_stride, run.count);
  } else {
    for (int64_t done = 0; done < run.count; done += LaneCount()) {
      const int64_t count = std::min(LaneCount(), run.count - done);
      HWY_ALIGN T packed[kMaxLanes] = {};
      HWY_ALIGN float floats[kMaxLanes] = {};
      const auto pack = [&] {
        CopyStrided<Way>(tensor + done * run.tensor_stride, run.tensor_stride, packed, 1, count);
      };
      const auto spread = [&] {
        for (int64_t i = 0; i < count; ++i)
          Way::Copy(floats + i, scratch + (done + i) * run.scratch_stride);
      };
      kGathers<Way> ? pack() : spread();
      Way::Vector(packed, floats);
      kGathers<Way> ? spread() : pack();
    }
  }
}

using Quad = hn::CappedTag<float, 4>;

// Quad number k of the vector is the four floats at from + k * step.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> LoadQuads(Tag d, const float* from, [[maybe_unused]] int64_t step) {
  if constexpr (HWY_MAX_LANES_D(Tag) <= 4) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(d, LoadQuads(half, from + int64_t{HWY_MAX_LANES_D(Tag) / 8} * step, step),
                       LoadQuads(half, from, step));
  }
}

template <typename Tag>
HWY_INLINE void StoreQuads(hn::Vec<Tag> v, Tag d, float* to, [[maybe_unused]] int64_t step) {
  if constexpr (HWY_MAX_LANES_D(Tag) <= 4) {
    hn::StoreU(v, d, to);
  } else {
    const hn::Half<Tag> half;
    StoreQuads(hn::LowerHalf(half, v), half, to, step);
    StoreQuads(hn::UpperHalf(half, v), half, to + int64_t{HWY_MAX_LANES_D(Tag) / 8} * step, step);
  }
}

// Quads are put together at compile time, which a vector of unknown size does not allow.
using Fixed = std::conditional_t<HWY_HAVE_SCALABLE, Quad, D>;

// Within each quad.
template <typename Tag, typename VF = hn::Vec<Tag>>
HWY_INLINE void Transpose(Tag f, VF& a, VF& b, VF& c, VF& d) {
  const VF ac_low = hn::InterleaveLower(f, a, c), ac_high = hn::InterleaveUpper(f, a, c);
  const VF bd_low = hn::InterleaveLower(f, b, d), bd_high = hn::InterleaveUpper(f, b, d);
  a = hn::InterleaveLower(f, ac_low, bd_low);
  b = hn::InterleaveUpper(f, ac_low, bd_low);
  c = hn::InterleaveLower(f, ac_high, bd_high);
  d = hn::InterleaveUpper(f, ac_high, bd_high);
}

// A vector's worth of rows, `pitch` floats apart, and `count` columns of them, `stride` apart.
template <typename Way, typename Tag>
HWY_INLINE void TransposeVector(Tag f, float* rows, int64_t pitch, float* columns, int64_t stride,
                                int64_t count) {
  hn::Vec<Tag> a, b, c, d;
  if (count == 2) {
    if constexpr (kGathers<Way>) {
      hn::LoadInterleaved2(f, rows, a, b);
      hn::StoreU(a, f, columns);
      hn::StoreU(b, f, columns + stride);
    } else {
      hn::StoreInterleaved2(hn::LoadU(f, columns), hn::LoadU(f, columns + stride), f, rows);
    }
    return;
  }
  if (count == 3) {
    if constexpr (kGathers<Way>) {
      hn::LoadInterleaved3(f, rows, a, b, c);
      hn::StoreU(a, f, columns);
      hn::StoreU(b, f, columns + stride);
      hn::StoreU(c, f, columns + 2 * stride);
    } else {
      hn::StoreInterleaved3(hn::LoadU(f, columns), hn::LoadU(f, columns + stride),
                            hn::LoadU(f, columns + 2 * stride), f, rows);
    }
    return;
  }
  for (int64_t next = 0; next < count; next += 4) {
    float* const row = rows + std::min(next, count - 4);
    float* const column = columns + std::min(next, count - 4) * stride;
    if constexpr (kGathers<Way>) {
      a = LoadQuads(f, row, 4 * pitch);
      b = LoadQuads(f, row + pitch, 4 * pitch);
      c = LoadQuads(f, row + 2 * pitch, 4 * pitch);
      d = LoadQuads(f, row + 3 * pitch, 4 * pitch);
      Transpose(f, a, b, c, d);
      hn::StoreU(a, f, column);
      hn::StoreU(b, f, column + stride);
      hn::StoreU(c, f, column + 2 * stride);
      hn::StoreU(d, f, column + 3 * stride);
    } else {
      a = hn::LoadU(f, column);
      b = hn::LoadU(f, column + stride);
      c = hn::LoadU(f, column + 2 * stride);
      d = hn::LoadU(f, column + 3 * stride);
      Transpose(f, a, b, c, d);
      StoreQuads(a, f, row, 4 * pitch);
      StoreQuads(b, f, row + pitch, 4 * pitch);
      StoreQuads(c, f, row + 2 * pitch, 4 * pitch);
      StoreQuads(d, f, row + 3 * pitch, 4 * pitch);
    }
  }
}

// `columns` is dense in the tensor, and `rows` in scratch. There is a vector's worth of rows, and
// those of fewer than four floats have no gaps.
template <typename Way, typename Tag = Fixed>
HWY_NOINLINE void TransposeFloats(float* tensor, float* scratch, Span columns, Span rows) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(Tag()));
  const int64_t pitch = rows.tensor_stride / kFloatBytes;
  for (int64_t next = 0; next < rows.count; next += lanes) {
    const int64_t row = std::min(next, rows.count - lanes);
    TransposeVector<Way>(Tag(), tensor + row * pitch, pitch, scratch + row, columns.scratch_stride,
                         columns.count);
  }
}

// Other types are converted on the stack, some rows without gaps at a time.
constexpr int64_t kConvertedFloats = 1024;

template <typename Way, typename T>
void TransposeConverted(char* tensor, float* scratch, Span columns, Span rows) {
  HWY_ALIGN float floats[kConvertedFloats];
  const int64_t most =
      std::min(rows.count, kConvertedFloats / columns.count / kMaxLanes * kMaxLanes);
  for (int64_t next = 0; next < rows.count; next += most) {
    const int64_t count = std::max(std::min(most, rows.count - next), LaneCount());
    const int64_t row = std::min(next, rows.count - count);
    char* const start = tensor + row * rows.tensor_stride;
    if (kGathers<Way>) MoveDense<Way, T>(start, floats, count * columns.count);
    TransposeFloats<Way>(floats, scratch + row, columns, {count, columns.count * kFloatBytes, 1});
    if (!kGathers<Way>) MoveDense<Way, T>(start, floats, count * columns.count);
  }
}

template <typename T>
HWY_INLINE V Broadcast(const char* tensor) {
  if constexpr (std::is_same_v<T, float>) {
    return Splat(*reinterpret_cast<const float*>(tensor));
  } else if constexpr (sizeof(T) <= sizeof(float)) {
    return hn::BroadcastLane<0>(LoadFloats(reinterpret_cast<const T*>(tensor), First{1}));
  } else {
    HWY_ALIGN T copies[kMaxLanes];
    std::fill_n(copies, kMaxLanes, *reinterpret_cast<const T*>(tensor));
    return LoadFloats(copies);
  }
}

template <typename Way, typename T>
void MoveAny(char* tensor, float* scratch, const Span& outer, const Span& inner) {
  const bool vectors = inner.scratch_stride == 1 && inner.count >= LaneCount();
  const bool dense = vectors && inner.tensor_stride == kSize<T>;
  const bool broadcast = kGathers<Way> && inner.scratch_stride == 1 && inner.tensor_stride == 0;
  if (inner.scratch_stride == 1 && inner.tensor_stride != kSize<T> && inner.tensor_stride != 0 &&
      outer.count > 1 && outer.tensor_stride == kSize<T>) {
    const bool gapless = inner.tensor_stride == outer.count * kSize<T>;
    if constexpr (std::is_same_v<T, float>) {
      if (inner.count >= 4 && (gapless || outer.count >= 4)) {
        const auto transpose = vectors ? TransposeFloats<Way> : TransposeFloats<Way, Quad>;
        return transpose(reinterpret_cast<float*>(tensor), scratch, outer, inner);
      }
    } else if constexpr (sizeof(T) <= 2 && !std::is_integral_v<T>) {
      if (vectors && gapless && outer.count <= kConvertedFloats / kMaxLanes) {
        return TransposeConverted<Way, T>(tensor, scratch, outer, inner);
      }
    }
  }
  if constexpr (sizeof(T) <= sizeof(float)) {
    if (!vectors && inner.scratch_stride == 1 && inner.tensor_stride == kSize<T>) {
      const First part = {static_cast<size_t>(inner.count)};
      const Span runs = outer;
      for (int64_t i = 0; i < runs.count; ++i) {
        Way::Vector(reinterpret_cast<T*>(tensor + i * runs.tensor_stride),
                    scratch + i * runs.scratch_stride, part);
      }
      return;
    }
  }
  for (int64_t i = 0; i < outer.count; ++i) {
    char* const from = tensor + i * outer.tensor_stride;
    float* const floats = scratch + i * outer.scratch_stride;
    if (dense) {
      MoveDense<Way, T>(from, floats, inner.count);
    } else if (broadcast && !vectors) {
      hn::StoreN(Broadcast<T>(from), D(), floats, static_cast<size_t>(inner.count));
    } else if (broadcast) {
      const V value = Broadcast<T>(from);
      const int64_t last = inner.count - LaneCount();
#pragma GCC unroll 4
      for (int64_t k = 0; k < last; k += LaneCount()) hn::StoreU(value, D(), floats + k);
      hn::StoreU(value, D(), floats + last);
    } else {
      MoveRun<Way, T>(from, floats, inner);
    }
  }
}

template <typename Way>
Move MoveOfStorable(DType dtype) {
  if (dtype == DType::kF16) return MoveAny<Way, hwy::float16_t>;
  if (dtype == DType::kBF16) return MoveAny<Way, hwy::bfloat16_t>;
  return dtype == DType::kBool ? MoveAny<Way, Flag> : MoveAny<Way, float>;
}

}  // namespace

Move GatherOf(DType dtype) {
  switch (dtype) {
    case DType::kF64:
      return MoveAny<In, double>;
    case DType::kI8:
      return MoveAny<In, int8_t>;
    case DType::kI16:
      return MoveAny<In, int16_t>;
    case DType::kI32:
      return MoveAny<In, int32_t>;
    case DType::kI64:
      return MoveAny<In, int64_t>;
    case DType::kU8:
      return MoveAny<In, uint8_t>;
    case DType::kU16:
      return MoveAny<In, uint16_t>;
    case DType::kU32:
      return MoveAny<In, uint32_t>;
    case DType::kU64:
      return MoveAny<In, uint64_t>;
    default:
      return MoveOfStorable<In>(dtype);
  }
}

Move ScatterOf(DType dtype) { return MoveOfStorable<Out>(dtype); }

}  // namespace fusewell::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
