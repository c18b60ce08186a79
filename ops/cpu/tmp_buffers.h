// The scratch memory of the CPU's kernels.
#pragma once

#include <vector>

#include "ops/tile_program.h"
#include "tiling/tmp_buffer.h"

namespace fusewell::cpu {

// The most that one core needs for a tile of kRows x kCols, whatever the shapes, the strides and
// the SIMD target: Tiling::tmp_bytes never exceeds the sum of these at Tiling::tile.
std::vector<TmpBuffer> TmpBuffers(const Stage& stage);

}  // namespace fusewell::cpu
