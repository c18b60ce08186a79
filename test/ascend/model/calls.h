// The model's side of kernel_operator.h: each call without its templates, on the current core.
#pragma once

#include <cstdint>

#include "test/ascend/model/cann.h"

namespace npu {

// A place in the UB, and the buffer that it was reached from.
struct Local {
  int buffer = -1;
  int64_t address = 0;
};

enum class Position : uint8_t { kIn, kOut, kCalc };

// Returns the number of a new queue, or of a TBuf as a queue of one buffer.
int InitBuffer(Position position, int depth, int count, int64_t bytes);
Local Alloc(int queue);
void EnQue(int queue, Local tensor);
Local DeQue(int queue);
void Free(int queue, Local tensor);
Local GetTmp(int queue, int64_t offset, int64_t bytes);

int64_t CoreIndex();
bool TilingKeyIs(uint64_t key);
void DeclareMixedTask();
void SyncAll();

struct Bursts {
  int64_t count;
  int64_t bytes;
  int64_t local_gap;   // In blocks.
  int64_t global_gap;  // In bytes.
  int64_t element_bytes;
};
void CopyIn(Local dst, const void* src, const Bursts& bursts);
void CopyOut(void* dst, Local src, const Bursts& bursts);

// A float operand: a tensor, or a scalar if it has no buffer.
struct Source {
  Local tensor;
  float scalar = 0;
};
enum class Arithmetic : uint8_t {
  kCopy,
  kAbs,
  kExp,
  kLn,
  kSqrt,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMax,
  kMin
};
enum class Comparison : uint8_t { LT, GT, EQ, LE, GE, NE };

void Map(Arithmetic op, Local dst, Source a, Source b, int64_t count);
void Compare(Comparison mode, Local dst, Local a, Source b, int64_t count);
void Select(Local dst, Local mask, Local a, Source b, int64_t count);
void Cast(Local dst, ge::DataType to, Local src, ge::DataType from, bool rounds, int64_t count);

// `count` repeats of the first `mask` floats of 8 blocks. Strides count blocks.
struct Repeats {
  int64_t mask;
  int64_t count;
  int64_t block_stride;
  int64_t repeat_stride;
};
void Reduce(Arithmetic op, Local dst, int64_t dst_stride, Local src, const Repeats& repeats);
void CopyRepeats(Local dst, const Repeats& to, Local src, const Repeats& from);
void Brcb(Local dst, const Repeats& to, Local src);

}  // namespace npu
