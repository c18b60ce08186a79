// The scratch memory of a tile program, and its form as a node's `tmp_buffers` attribute.
#pragma once

#include <string>
#include <vector>

#include "ops/tile_program.h"
#include "tiling/platform.h"
#include "tiling/tmp_buffer.h"

namespace fusewell {

// Sizes are expressions in kRows and kCols.
std::vector<TmpBuffer> TmpBuffersOf(const Stage& stage, Family family);

// One string per buffer and platform family.
std::vector<std::string> EncodeTmpBuffers(const Stage& stage);

}  // namespace fusewell
