#include "ops/cpu/link.h"

#include <algorithm>

namespace fusewell::cpu {
namespace {

// Within the last cache, a pipeline gains nothing from prefetching.
constexpr double kPrefetchAboveBytes = 8 << 20;
// This much in flight hides the latency of memory.
constexpr int64_t kPrefetchBytes = 6 << 10;

class Linker {
 public:
  Linker(const StagePlan& plan, const std::vector<int>& buffers, const Target& target)
      : plan_(plan),
        geometry_(plan.geometry),
        scratch_(plan.scratch),
        buffers_(buffers),
        target_(target) {}

  absl::StatusOr<Step> Run(Schedule schedule) && {
    routine_ = {.across_rows = geometry_.across_rows, .sweeps = std::move(schedule.sweeps)};
    if (geometry_.across_rows) routine_.last_rows = geometry_.extents[kRow] % (4 * kMaxLanes);
    const bool whole_rows = plan_.tiling.mode == Tiling::Mode::kRows;
    if (whole_rows || geometry_.extents[kLine] == 1) routine_.lines = geometry_.extents[kLine];
    if (whole_rows) routine_.cols = geometry_.extents[kCol];
    for (const Place place : schedule.places) routine_.operands.push_back(Resolve(place));
    if (!target_.interprets) Overlap();
    step_.code = target_.compile(routine_);
    if (step_.code == nullptr)
      return absl::ResourceExhaustedError("there is no memory for a kernel's code");
    return std::move(step_);
  }

 private:
  Operand RowsAt(int64_t start, int index, int base = kScratchBase) const {
    return {
        base, DType::kF32, start + index * scratch_.row_floats * kFloatBytes, {kFloatBytes, 0, 0}};
  }

  Operand TileAt(int index) const {
    const int64_t line = geometry_.extents[kLine] > 1 ? geometry_.extents[kCol] : 0;
    return {kScratchBase,
            DType::kF32,
            scratch_.tiles + index * scratch_.tile_floats * kFloatBytes,
            {scratch_.row_pitch * kFloatBytes, line * kFloatBytes,
             scratch_.element_pitch * kFloatBytes}};
  }

  Operand TensorAt(size_t tensor) {
    const TensorWalk& walk = geometry_.tensors[tensor];
    if (walk.direct)
      return {kFirstTensorBase + static_cast<int>(tensor), walk.dtype, 0, walk.strides,
              walk.period};

    const int buffer = buffers_[tensor];
    Operand operand = walk.by_element ? TileAt(buffer) : RowsAt(scratch_.rows, buffer);
    if (!walk.by_row) operand.strides[kRow] = 0;
    (walk.written ? step_.scatters : step_.gathers)
        .push_back({tensor, (walk.written ? target_.scatter : target_.gather)(walk.dtype),
                    operand.offset, operand.strides[kRow] / kFloatBytes,
                    operand.strides[kCol] / kFloatBytes});
    return operand;
  }

  Operand Resolve(Place place) {
    switch (place.kind) {
      case Place::Kind::kTensor:
        return TensorAt(place.index);
      case Place::Kind::kTile:
        return TileAt(place.index);
      case Place::Kind::kRows:
        return RowsAt(scratch_.rows, place.index);
      case Place::Kind::kPiece:
        return RowsAt(scratch_.pieces, place.index);
      case Place::Kind::kStatistic:
        return RowsAt(0, place.index, kStatisticsBase);
      case Place::Kind::kCount:
        break;
    }
    return {.offset = scratch_.count};
  }

  // The next tile, or in a pipeline as much of it as is needed.
  int64_t PrefetchDistance(const Operand& operand) const {
    const Tile tile = plan_.tiling.tile;
    if (plan_.chunked()) return tile.cols * operand.strides[kCol];
    if (geometry_.across_rows || plan_.lags.empty()) return tile.rows * operand.strides[kRow];
    const int64_t row_bytes = geometry_.row_length * operand.strides[kCol];
    return row_bytes >= kPrefetchBytes ? kPrefetchBytes
                                       : (kPrefetchBytes / row_bytes + 1) * operand.strides[kRow];
  }

  void Overlap() {
    const int bases = kFirstTensorBase + static_cast<int>(geometry_.tensors.size());
    const bool pipelined = !plan_.lags.empty();
    const bool beyond_cache = geometry_.IsBeyondCache();
    // The processor's own prefetcher serves a single sweep well, but loses track of several.
    const bool prefetches =
        std::ranges::count(routine_.sweeps, false, &Sweep::per_row) > 1 &&
        (!pipelined || geometry_.across_rows || geometry_.Footprint() > kPrefetchAboveBytes);
    // Inputs are first read for the newest tile. Outputs are written for the oldest, unless a sweep
    // per row comes after that.
    const int first_read = pipelined ? plan_.lags.back() * bases : 0;
    const int written = pipelined && routine_.sweeps.back().per_row ? bases : 0;
    const std::vector<Operand> operands = routine_.operands;
    if (pipelined) Pipeline(routine_, plan_.lags, bases);

    // Of the inputs, or of the outputs.
    const auto prefetch = [&](bool outputs) {
      for (Operand operand : operands) {
        if (!prefetches || operand.base < kFirstTensorBase || operand.strides[kCol] == 0) continue;
        const TensorWalk& walk = geometry_.tensors[operand.base - kFirstTensorBase];
        if (walk.written != outputs || !geometry_.Flows(walk)) continue;
        operand.base += outputs ? written : first_read;
        operand.offset += PrefetchDistance(operand);
        const bool one_line = !pipelined && !geometry_.across_rows && routine_.lines == 1;
        AddPrefetch(routine_, operand, one_line ? plan_.tiling.tile.cols : 0);
      }
    };
    prefetch(false);
    if (beyond_cache) {
      std::vector<int> outputs;
      for (int base = kFirstTensorBase; base < bases; ++base) {
        if (geometry_.tensors[base - kFirstTensorBase].written) outputs.push_back(base + written);
      }
      step_.versions = AddStreaming(routine_, outputs);
    }
    if (step_.versions == kOrdinaryStores && (beyond_cache || !pipelined)) prefetch(true);
  }

  const StagePlan& plan_;
  const Geometry& geometry_;
  const ScratchLayout& scratch_;
  const std::vector<int>& buffers_;
  const Target& target_;
  Routine routine_;
  Step step_;
};

}  // namespace

absl::StatusOr<Step> LinkStep(Schedule schedule, const StagePlan& plan,
                              const std::vector<int>& buffers, const Target& target) {
  if (schedule.sweeps.empty()) return Step();
  return Linker(plan, buffers, target).Run(std::move(schedule));
}

}  // namespace fusewell::cpu
