// What a SIMD target runs: a few loops over one tile.
//
// A tile has `rows` independent rows, each of `lines` x `cols` elements. Vectors run along the
// columns, or across the rows where those are short or lie side by side in memory.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "graph/type.h"

namespace fusewell::cpu {

// No target's vector holds more floats than this.
inline constexpr int64_t kMaxLanes = 16;
inline constexpr int64_t kCacheLine = 64;
inline constexpr int64_t kFloatBytes = 4;

// Rows of up to this many vectors are best taken several at a time.
inline constexpr int64_t kShortRowVectors = 16;
inline constexpr int64_t kLongestShortRow = kShortRowVectors * kMaxLanes;  // In elements.
inline constexpr int kShortRowsAtOnce = 4;

constexpr int64_t RoundUp(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }

enum class Code : uint8_t {
  // Functions of up to three operands. Those with the name of a primitive have its meaning.
  kCopy,  // Unlike a load, it is kept for later sweeps.
  kNeg,
  kAbs,
  kExp,
  kExpAtMostZero,
  kExpShifted,  // Of x <= 0, but for rows that hold +inf, which must come out as such.
  kLog,
  kLog1p,
  kLog1pUnit,  // Of x in [0, 1].
  kSqrt,
  kPowHalf,
  kTanh,
  kErf,
  kAcos,
  kIsNan,
  kNot,
  kRoundToF16,
  kRoundToBF16,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kPow,
  kMaximum,
  kMinimum,
  kLess,
  kLessEqual,
  kEqual,
  kAnd,
  kOr,
  kWhere,
  kMulAdd,     // a * b + c
  kMulSub,     // a * b - c
  kNegMulAdd,  // c - a * b

  // Reductions of a row. kMax and kMin may give any value if it holds a NaN.
  kSum,
  kSumOfProducts,
  kMax,
  kMin,

  // The same for rows of Action::constant elements that lie side by side in a vector. Each element
  // gets its row's result. Only generated code has these.
  kSpreadSum,
  kSpreadMax,
  kSpreadMin,

  kLoad,
  kConstant,
  kStore,
  kPrefetch,  // A hint. Its operand may lie outside any tensor.
};

inline constexpr int kFunctions = static_cast<int>(Code::kSum);
constexpr bool IsFunction(Code code) { return code < Code::kSum; }
constexpr bool IsCostly(Code code) { return code >= Code::kExp && code <= Code::kAcos; }
constexpr bool IsReduction(Code code) { return code >= Code::kSum && code <= Code::kMin; }

constexpr bool IsSpread(Code code) { return code >= Code::kSpreadSum && code <= Code::kSpreadMin; }

enum Axis : uint8_t { kRow, kLine, kCol };
using PerAxis = std::array<int64_t, 3>;

// Memory, in bytes from one of Frame::bases. Along the vector axis it is dense or broadcast.
struct Operand {
  int base = 0;
  DType dtype = DType::kF32;  // f32, f16, bf16 or bool
  int64_t offset = 0;
  PerAxis strides = {};
  int64_t period = 1;  // Where it is broadcast: how many elements repeat along the vector.
  // If not 0, its vectors start on this many bytes, and a store passes the cache by.
  int64_t streamed_bytes = 0;

  bool operator==(const Operand&) const = default;
};

// Base 0 is the core's scratch; these follow.
inline constexpr int kScratchBase = 0;
inline constexpr int kStatisticsBase = 1;
inline constexpr int kTileBufferBase = 1;   // A pipeline has no statistics, and this instead.
inline constexpr int kFirstTensorBase = 2;  // The stage's inputs, then its outputs.

using Args = std::array<int, 3>;
inline constexpr Args kNoArgs = {-1, -1, -1};

struct Action {
  Code code = Code::kConstant;
  Args args = kNoArgs;  // Earlier actions of the sweep.
  // In Routine::operands: what is loaded, or where a store or a reduction puts its result.
  int operand = -1;
  float constant = 0;
};

inline constexpr uint32_t kAlways = ~0U;

// One loop. Each element's stores come after its loads, so an output may be an input.
struct Sweep {
  bool per_row = false;  // Whether it runs once per row, and not once per element.
  std::vector<Action> code;
  int cost = 0;             // A rough count of the instructions per element.
  uint32_t when = kAlways;  // It runs if Frame::selected has one of these bits.
};

struct Routine {
  static constexpr int64_t kAtRunTime = -1;

  bool across_rows = false;  // Then there is one line.
  int64_t lines = kAtRunTime;
  int64_t cols = kAtRunTime;
  int64_t last_rows = 0;  // A hint: the usual number of rows past the last multiple of 64.
  std::vector<Operand> operands;
  std::vector<Sweep> sweeps;
};

// Where the current tile is, and how large.
struct Frame {
  PerAxis extents = {};
  char** bases = nullptr;
  float* registers = nullptr;  // For the interpreter, which runs every sweep.
  uint32_t selected = 0;
};

}  // namespace fusewell::cpu
