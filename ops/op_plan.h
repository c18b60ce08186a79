// The tmp buffers and the tiling of a registered op or a fused node, on any platform.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "ops/registry.h"
#include "tiling/tiler.h"

namespace fusewell {

struct StagePlan {
  Tile whole;                          // All the work, as one tile.
  std::vector<TmpBuffer> tmp_buffers;  // In kRows and kCols.
  Tiling tiling;
};

// Stages run one after another, so each figure is the greatest of any stage.
struct OpPlan {
  std::vector<StagePlan> stages;  // One, unless the op's results do not share one nest of loops.
  int64_t block_dim = 0;
  int64_t fast_bytes = 0;
  int64_t tmp_bytes = 0;  // With the whole tensor as the tile, as CANN counts.
  int64_t workspace_bytes = 0;
};

// Every input needs a static shape. An error starts with the op's name.
absl::StatusOr<OpPlan> PlanOp(const OpDef& op, absl::Span<const std::optional<Type>> inputs,
                              const Attributes& attributes, const Platform& platform);

}  // namespace fusewell
