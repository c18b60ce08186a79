// What the host's tiling function hands to a kernel.
#pragma once

#include <cstdint>

namespace fusewell::device {

constexpr int32_t kMaxLoops = 10;
constexpr int32_t kMaxOperands = 16;
constexpr int32_t kMaxScalars = 8;

constexpr int32_t kBlockBytes = 32;  // Every operand in the UB starts on a block.
constexpr int32_t kBlockFloats = 8;
constexpr int32_t kRepeatFloats = 64;  // What the vector unit takes in one step.
constexpr int32_t kMaxRepeats = 255;
constexpr int32_t kMaxBursts = 4095;  // DataCopyPad's blockCount.

// Values are spread over their lines this many at a time, through a scratch buffer that holds them
// packed and as one block each.
constexpr int32_t kSpreadLines = 64;
constexpr int32_t kSpreadBytes = kSpreadLines * (kBlockBytes / kBlockFloats + kBlockBytes);

// The work is a nest of loops, each reduced or kept. A row is one point of the kept loops.
//
// A tile is a window on two of the loops: `lines` of `lanes` elements, the lanes being adjacent in
// global memory. The layout says which of the two is reduced.
enum class Layout : uint8_t {
  kFlat,    // Neither: an elementwise op.
  kAlong,   // The lanes, so each line is a row: softmax over the last axis.
  kAcross,  // The lines, so each lane is a row: softmax over channels in NCHW.
  kWhole,   // Both, so the tile is one row: group norm with a scale per channel.
};

// The order of TilingData::extents. The outer kept loops follow, then the outer reduced loops,
// each innermost first.
constexpr int32_t kLaneLoop = 0;
constexpr int32_t kLineLoop = 1;
constexpr int32_t kOuterLoops = 2;

struct OperandTiling {
  int64_t strides[kMaxLoops];  // In elements; 0 where it is broadcast. A lane's is 0 or 1.
  int64_t offset;              // Of its part of a queue's buffer, in bytes.
};

struct TilingData {
  // A unit is a row, or an element in kFlat. In kAcross the lane loop is padded to `align` units.
  int64_t former_cores;
  int64_t former_units;  // For each former core.
  int64_t tail_units;    // For each other core.
  // If more than 1, that many cores share the same rows, and count as one above.
  int64_t segments;

  int64_t extents[kMaxLoops];
  int64_t row_length;
  int32_t outer_kept;
  int32_t outer_reduced;

  int64_t tile_rows;
  int64_t tile_cols;
  int32_t layout;
  int32_t streamed;  // A row comes in chunks, and is read once for each pass over it.
  int32_t align;     // Lines in the UB are a multiple of this many elements apart.

  int32_t buffers;  // For each queue.
  int32_t in_bytes;
  int32_t out_bytes;
  // The op's `tmp_buffers`, evaluated for this tile.
  int32_t tile_tmp_bytes;
  int32_t row_tmp_bytes;

  float scalars[kMaxScalars];            // Attributes, then numbers that shapes decide.
  OperandTiling operands[kMaxOperands];  // In the order in which the kernel binds them.
};

}  // namespace fusewell::device
