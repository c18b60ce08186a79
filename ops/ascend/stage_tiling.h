// What the generated kernel of a stage needs on Ascend, and how a package would tile it.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "ops/tile_program.h"
#include "tiling/tiler.h"

namespace fusewell::ascend {

// Exactly what the kernel allocates beside its queues, in kRows and kCols.
std::vector<TmpBuffer> TmpBuffers(const Stage& stage);

struct StageWork {
  Work work;  // Where lines are padded in the UB, its extents may include the padding.
  Policy policy;
};

// These two need static extents.
absl::StatusOr<StageWork> WorkOf(const Stage& stage);
absl::StatusOr<Tiling> TileStage(const Stage& stage, const Platform& platform);

}  // namespace fusewell::ascend
