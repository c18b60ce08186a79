// One stage, planned for concrete tensors: its tiling, its routines and the layout of its scratch.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "ops/cpu/geometry.h"
#include "ops/cpu/overlap.h"
#include "ops/cpu/scratch.h"
#include "ops/cpu/target.h"
#include "tiling/tiler.h"

namespace fusewell::cpu {

// A tensor whose tiles pass through scratch.
struct Staged {
  size_t tensor = 0;
  Move move = nullptr;
  int64_t offset = 0;     // In scratch, in bytes.
  int64_t row_pitch = 0;  // In floats; 0 where it does not vary.
  int64_t element_pitch = 0;
};

// A routine whose stores pass the cache by, for outputs that start on so many bytes.
struct Streaming {
  int64_t alignment = 0;
  std::shared_ptr<const Executable> code;
};

// A routine, with what must be moved before and after it.
struct Step {
  std::shared_ptr<const Executable> code;  // Null if there is nothing to do.
  std::vector<Staged> gathers;
  std::vector<Staged> scatters;
  std::vector<int> statistics;       // Those that it gives pieces of.
  std::vector<Streaming> streaming;  // What may take the place of `code`, the best first.
};

struct StagePlan {
  Geometry geometry;
  Tiling tiling;
  ScratchLayout scratch;
  // As in Passes.
  std::vector<Statistic> statistics;
  std::vector<Step> reducing;
  Step row_outputs;
  Step last;
  std::vector<int> lags;    // If `last` is a pipeline: per sweep, how many tiles it is behind.
  int64_t least_claim = 0;  // In units of work. With 0, each core does just its own share.

  // Offsets in the workspace. With several cores, a gap comes before and after each one's scratch.
  int64_t gap = 0;
  int64_t ScratchOf(int64_t core) const { return gap + core * (scratch.bytes + gap); }
  int64_t CursorOf(int64_t core) const { return ScratchOf(core) - gap / 2; }
  int64_t partials() const { return ScratchOf(tiling.cores); }
  int64_t workspace_bytes() const {
    return partials() + tiling.workspace_bytes - tiling.partials_offset;
  }

  bool chunked() const {
    return tiling.mode == Tiling::Mode::kStreamed || tiling.mode == Tiling::Mode::kSplit;
  }
};

// `strides` has the strides of the stage's inputs, then of its outputs, in elements.
absl::StatusOr<StagePlan> PlanStage(const Stage& stage, absl::Span<const Ints> strides,
                                    const Target& target, int threads, Tile wish);

}  // namespace fusewell::cpu
