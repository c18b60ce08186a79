// One core's scratch: what it holds, how large that is for a tile, and where each part lies.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/cpu/schedule.h"
#include "tiling/tiler.h"

namespace fusewell::cpu {

struct ScratchNeed {
  int tensors = 0;
  int tiles = 0;  // Buffers of a float per element: the schedules' first, then staged tensors.
  int rows = 0;   // The same with a float per row.
  int statistics = 0;
  int registers = 0;
  int depth = 1;  // How many tiles are in flight, each with row buffers of its own.
  // How many of them have tile buffers. One takes over the oldest one's, element by element.
  int tile_depth = 1;

  // What the schedules need, with no tensor staged.
  static ScratchNeed Of(const Stage& stage, const Passes& passes, bool interpreted);

  // `tile_floats` is the size of one tile buffer.
  std::vector<TmpBuffer> Buffers(const Expr& tile_floats) const;
};

// A tile buffer is padded along the vectors.
Expr TileFloats(bool across_rows);

// Offsets in bytes, in the order of ScratchNeed::Buffers.
struct ScratchLayout {
  ScratchLayout() = default;
  ScratchLayout(const ScratchNeed& need, Tile tile, bool across_rows);

  int64_t row_floats = 0;  // In one buffer of a float per row.
  int64_t row_pitch = 0;   // In floats, within a tile buffer.
  int64_t element_pitch = 0;
  int64_t tile_floats = 0;

  int64_t tiles = 0;
  int64_t rows = 0;
  int64_t next_tiles = 0;  // The distances to the same two for the next tile in flight.
  int64_t next_rows = 0;
  int64_t pieces = 0;
  int64_t statistics = 0;
  int64_t segment_partials = 0;
  int64_t row_partials = 0;
  int64_t count = 0;
  int64_t bases = 0;
  int64_t registers = 0;
  int64_t bytes = 0;
};

}  // namespace fusewell::cpu
