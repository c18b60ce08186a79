// The part of Ascend C that generated kernels use, on the model. The names are Huawei's.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "test/ascend/model/calls.h"
#include "test/ascend/model/npu.h"

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-identifier-naming)
#define __aicore__
#define __global__
#define __gm__
#define GM_ADDR uint8_t*
#define KERNEL_TASK_TYPE_DEFAULT(type)
#define KERNEL_TASK_TYPE(key, type) npu::DeclareMixedTask()
#define TILING_KEY_IS(key) npu::TilingKeyIs(key)
#define REGISTER_TILING_DEFAULT(Struct)
#define GET_TILING_DATA_WITH_STRUCT(Struct, name, address) \
  Struct name;                                             \
  std::memcpy(&name, address, sizeof name)

// Storage only: a 910B has no scalar arithmetic for them.
struct half {
  uint16_t bits;
};
struct bfloat16_t {
  uint16_t bits;
};
enum pipe_t : uint8_t { PIPE_V };

namespace npu {

template <typename T>
constexpr ge::DataType DTypeOf() {
  if (std::is_same_v<T, float>) return ge::DT_FLOAT;
  if (std::is_same_v<T, half>) return ge::DT_FLOAT16;
  if (std::is_same_v<T, bfloat16_t>) return ge::DT_BF16;
  if (std::is_same_v<T, uint8_t>) return ge::DT_UINT8;
  if (std::is_same_v<T, int8_t>) return ge::DT_INT8;
  if (std::is_same_v<T, int16_t>) return ge::DT_INT16;
  if (std::is_same_v<T, int32_t>) return ge::DT_INT32;
  return std::is_same_v<T, int64_t> ? ge::DT_INT64 : ge::DT_BOOL;
}

}  // namespace npu

namespace AscendC {

template <typename A, typename B>
using IsSameType = std::is_same<A, B>;

enum class TPosition : uint8_t { VECIN, VECOUT, VECCALC };
using CMPMODE = npu::Comparison;
enum class SELMODE : uint8_t { VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
enum class RoundMode : uint8_t { CAST_NONE, CAST_RINT };
enum class ReduceOrder : uint8_t { ORDER_ONLY_VALUE };

template <typename T>
struct LocalTensor {
  LocalTensor operator[](uint32_t offset) const {
    return {{at.buffer, at.address + static_cast<int64_t>(offset * sizeof(T))}};
  }
  template <typename U>
  LocalTensor<U> ReinterpretCast() const {
    return {at};
  }

  npu::Local at;
};
using Floats = LocalTensor<float>;
using Mask = LocalTensor<uint8_t>;

template <typename T>
struct GlobalTensor {
  void SetGlobalBuffer(T* address) { at = address; }
  GlobalTensor operator[](uint64_t offset) const { return {at + offset}; }

  T* at = nullptr;
};

template <TPosition kPosition, int kDepth>
struct TQue {
  template <typename T>
  LocalTensor<T> AllocTensor() {
    return {npu::Alloc(id)};
  }
  template <typename T>
  void EnQue(const LocalTensor<T>& tensor) {
    npu::EnQue(id, tensor.at);
  }
  template <typename T>
  LocalTensor<T> DeQue() {
    return {npu::DeQue(id)};
  }
  template <typename T>
  void FreeTensor(LocalTensor<T>& tensor) {
    npu::Free(id, tensor.at);
  }

  int id = -1;
};

template <TPosition kPosition>
struct TBuf {
  template <typename T>
  LocalTensor<T> Get() {
    return GetWithOffset<T>(0, 0);
  }
  template <typename T>
  LocalTensor<T> GetWithOffset(uint32_t count, uint32_t offset) {
    return {npu::GetTmp(id, offset, count * sizeof(T))};
  }

  int id = -1;
};

struct TPipe {
  template <TPosition kPosition, int kDepth>
  void InitBuffer(TQue<kPosition, kDepth>& queue, uint8_t count, uint32_t bytes) {
    queue.id = npu::InitBuffer(static_cast<npu::Position>(kPosition), kDepth, count, bytes);
  }
  template <TPosition kPosition>
  void InitBuffer(TBuf<kPosition>& tmp, uint32_t bytes) {
    tmp.id = npu::InitBuffer(npu::Position::kCalc, 0, 1, bytes);
  }
};

inline int64_t GetBlockIdx() { return npu::CoreIndex(); }
inline uint8_t* GetUserWorkspace(uint8_t* workspace) {
  if (workspace == nullptr) throw npu::Fault("out of bounds: there is no workspace");
  return workspace + npu::kSystemWorkspace;
}
inline void SyncAll() { npu::SyncAll(); }
template <pipe_t kPipe>
void PipeBarrier() {}

struct DataCopyExtParams {
  DataCopyExtParams(uint16_t count, uint32_t bytes, uint32_t src_gap, uint32_t dst_gap, uint32_t)
      : count(count), bytes(bytes), src_gap(src_gap), dst_gap(dst_gap) {}

  int64_t count, bytes, src_gap, dst_gap;
};
template <typename T>
struct DataCopyPadExtParams {};

template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& copy, const DataCopyPadExtParams<T>&) {
  npu::CopyIn(dst.at, src.at, {copy.count, copy.bytes, copy.dst_gap, copy.src_gap, sizeof(T)});
}
template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& copy) {
  npu::CopyOut(dst.at, src.at, {copy.count, copy.bytes, copy.src_gap, copy.dst_gap, sizeof(T)});
}

#define NPU_UNARY(Name)                                                   \
  inline void Name(const Floats& dst, const Floats& src, int32_t count) { \
    npu::Map(npu::Arithmetic::k##Name, dst.at, {src.at}, {}, count);      \
  }
#define NPU_BINARY(Name)                                                                 \
  inline void Name(const Floats& dst, const Floats& a, const Floats& b, int32_t count) { \
    npu::Map(npu::Arithmetic::k##Name, dst.at, {a.at}, {b.at}, count);                   \
  }
#define NPU_SCALAR(Name)                                                            \
  inline void Name##s(const Floats& dst, const Floats& a, float b, int32_t count) { \
    npu::Map(npu::Arithmetic::k##Name, dst.at, {a.at}, {{}, b}, count);             \
  }
NPU_UNARY(Abs)
NPU_UNARY(Exp)
NPU_UNARY(Ln)
NPU_UNARY(Sqrt)
NPU_BINARY(Add)
NPU_BINARY(Sub)
NPU_BINARY(Mul)
NPU_BINARY(Div)
NPU_BINARY(Max)
NPU_BINARY(Min)
NPU_SCALAR(Add)
NPU_SCALAR(Mul)
NPU_SCALAR(Max)
NPU_SCALAR(Min)

inline void Duplicate(const Floats& dst, float value, int32_t count) {
  npu::Map(npu::Arithmetic::kCopy, dst.at, {{}, value}, {}, count);
}

inline void Compare(const Mask& dst, const Floats& a, const Floats& b, CMPMODE mode,
                    uint32_t count) {
  npu::Compare(mode, dst.at, a.at, {b.at}, count);
}
inline void CompareScalar(const Mask& dst, const Floats& a, float b, CMPMODE mode, uint32_t count) {
  npu::Compare(mode, dst.at, a.at, {{}, b}, count);
}
inline void Select(const Floats& dst, const Mask& mask, const Floats& a, const Floats& b,
                   SELMODE mode, uint32_t count) {
  if (mode != SELMODE::VSEL_TENSOR_TENSOR_MODE) throw npu::Fault("the mode does not suit a tensor");
  npu::Select(dst.at, mask.at, a.at, {b.at}, count);
}
inline void Select(const Floats& dst, const Mask& mask, const Floats& a, float b, SELMODE mode,
                   uint32_t count) {
  if (mode != SELMODE::VSEL_TENSOR_SCALAR_MODE) throw npu::Fault("the mode does not suit a scalar");
  npu::Select(dst.at, mask.at, a.at, {{}, b}, count);
}

template <typename To, typename From>
void Cast(const LocalTensor<To>& dst, const LocalTensor<From>& src, RoundMode mode,
          uint32_t count) {
  npu::Cast(dst.at, npu::DTypeOf<To>(), src.at, npu::DTypeOf<From>(), mode == RoundMode::CAST_RINT,
            count);
}

inline void WholeReduceSum(const Floats& dst, const Floats& src, int32_t mask, int32_t repeats,
                           int32_t dst_stride, int32_t block_stride, int32_t repeat_stride) {
  npu::Reduce(npu::Arithmetic::kAdd, dst.at, dst_stride, src.at,
              {mask, repeats, block_stride, repeat_stride});
}
inline void WholeReduceMax(const Floats& dst, const Floats& src, int32_t mask, int32_t repeats,
                           int32_t dst_stride, int32_t block_stride, int32_t repeat_stride,
                           ReduceOrder) {
  npu::Reduce(npu::Arithmetic::kMax, dst.at, dst_stride, src.at,
              {mask, repeats, block_stride, repeat_stride});
}
inline void WholeReduceMin(const Floats& dst, const Floats& src, int32_t mask, int32_t repeats,
                           int32_t dst_stride, int32_t block_stride, int32_t repeat_stride,
                           ReduceOrder) {
  npu::Reduce(npu::Arithmetic::kMin, dst.at, dst_stride, src.at,
              {mask, repeats, block_stride, repeat_stride});
}

struct CopyRepeatParams {
  uint16_t dst_block, src_block, dst_repeat, src_repeat;
};
inline void Copy(const Floats& dst, const Floats& src, uint64_t mask, uint8_t repeats,
                 const CopyRepeatParams& strides) {
  const auto lanes = static_cast<int64_t>(mask);
  npu::CopyRepeats(dst.at, {lanes, repeats, strides.dst_block, strides.dst_repeat}, src.at,
                   {lanes, repeats, strides.src_block, strides.src_repeat});
}

struct BrcbRepeatParams {
  uint16_t block, repeat;
};
inline void Brcb(const Floats& dst, const Floats& src, uint8_t repeats,
                 const BrcbRepeatParams& strides) {
  npu::Brcb(dst.at, {64, repeats, strides.block, strides.repeat}, src.at);
}

}  // namespace AscendC
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-identifier-naming)
