#include "ops/cpu/link.h"

#include <algorithm>

#include "graph/status.h"

namespace fusewell::cpu {
namespace {

// This much in flight, over all tensors, hides most of the latency of memory. More would crowd the
// first cache, unless no output needs room there.
constexpr int64_t kPrefetchBytes = 4 << 10;
constexpr int64_t kPrefetchBytesOfInputs = 8 << 10;
// The last cache holds a row of this size until its turn comes.
constexpr int64_t kLongestPrefetchedRowBytes = 8 << 20;
constexpr int64_t kLongestRowBesideTheNext = 2048;  // Elements.
constexpr int64_t kQuadBytes = 16;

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
    if (!target_.interprets && geometry_.IsBeyondCache()) FW_RETURN_IF_ERROR(AddStreamingCode());
    FW_ASSIGN_OR_RETURN(step_.code, Compile(Pipelined(), /*streams=*/false));
    return std::move(step_);
  }

 private:
  Operand RowsAt(int64_t start, int index, int base = kScratchBase) const {
    return {
        base, DType::kF32, start + index * scratch_.row_floats * kFloatBytes, {kFloatBytes, 0, 0}};
  }

  Operand TileAt(int index) const {
    const int64_t line = geometry_.extents[kLine] > 1 ? geometry_.extents[kCol] : 0;
    return {pipelined() ? kTileBufferBase : kScratchBase,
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

  bool pipelined() const { return !plan_.lags.empty(); }
  int bases() const { return kFirstTensorBase + static_cast<int>(geometry_.tensors.size()); }

  // In a pipeline, inputs are first read for the newest tile. Outputs are written for the oldest,
  // unless a sweep per row comes after that.
  int FirstBaseOf(const TensorWalk& walk) const {
    if (!pipelined()) return 0;
    return bases() * (walk.written ? int{routine_.sweeps.back().per_row} : plan_.lags.back());
  }

  Routine Pipelined() const {
    Routine routine = routine_;
    if (pipelined()) Pipeline(routine, plan_.lags, bases());
    return routine;
  }

  absl::Status AddStreamingCode() {
    std::vector<int> outputs;
    for (int base = kFirstTensorBase; const TensorWalk& walk : geometry_.tensors) {
      if (walk.written) outputs.push_back(FirstBaseOf(walk) + base);
      ++base;
    }
    // Shifting floats onto lines takes one long row at a time. Quads are the next best.
    const bool shifts = target_.streams_any_floats && !geometry_.across_rows &&
                        geometry_.extents[kCol] > kLongestShortRow;
    for (const int64_t alignment : {kCacheLine, kFloatBytes, kQuadBytes}) {
      if (alignment == kFloatBytes ? !shifts : alignment == kQuadBytes && geometry_.across_rows)
        continue;
      Routine routine = Pipelined();
      if (!AddStreaming(routine, outputs, alignment)) continue;
      FW_ASSIGN_OR_RETURN(auto code, Compile(std::move(routine), /*streams=*/true));
      step_.streaming.push_back({alignment, std::move(code)});
      if (alignment == kFloatBytes) break;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<const Executable>> Compile(Routine routine, bool streams) const {
    if (!target_.interprets) AddPrefetches(routine, streams);
    std::shared_ptr<const Executable> code = target_.compile(routine);
    if (code == nullptr)
      return absl::ResourceExhaustedError("there is no memory for a kernel's code");
    return code;
  }

  void AddPrefetches(Routine& routine, bool streams) const {
    std::vector<Operand> operands;
    bool writes = false;
    for (Operand operand : routine_.operands) {
      if (operand.base < kFirstTensorBase || operand.strides[kCol] == 0) continue;
      const TensorWalk& walk = geometry_.tensors[operand.base - kFirstTensorBase];
      if (!geometry_.Flows(walk) || (streams && walk.written)) continue;
      operand.base += FirstBaseOf(walk);
      operands.push_back(operand);
      writes |= walk.written;
    }
    if (geometry_.across_rows ||
        (!pipelined() && std::ranges::count(routine_.sweeps, false, &Sweep::per_row) > 1)) {
      return PrefetchNextTile(routine, operands);
    }
    // What a core's own caches cannot hold may be anywhere. From memory, the processor's prefetcher
    // alone runs a loop at half its speed, or less if it takes several rows together.
    if (!geometry_.IsBeyondCore()) return;
    const int64_t bytes =
        geometry_.IsBeyondCache() && !writes ? kPrefetchBytesOfInputs : kPrefetchBytes;
    for (Operand operand : operands) {
      operand.offset += Ahead(operand, bytes / std::ssize(operands), streams);
      AddPrefetch(routine, operand, 0);
    }
  }

  void PrefetchNextTile(Routine& routine, const std::vector<Operand>& operands) const {
    const Tile tile = plan_.tiling.tile;
    // A long row is a run that the processor follows well, and the next would evict it.
    if (!geometry_.across_rows && !plan_.chunked() && !geometry_.IsBeyondCache() &&
        tile.cols > kLongestRowBesideTheNext) {
      return;
    }
    for (Operand operand : operands) {
      operand.offset +=
          plan_.chunked() ? tile.cols * operand.strides[kCol] : tile.rows * operand.strides[kRow];
      AddPrefetch(routine, operand, !geometry_.across_rows && routine.lines == 1 ? tile.cols : 0);
    }
  }

  // The distance to where the operand is once so many bytes of it have been used.
  int64_t Ahead(const Operand& operand, int64_t bytes, bool streams) const {
    const int64_t row_bytes = geometry_.row_length * operand.strides[kCol];
    // The last pass over a long row finds it in the cache, and reads the next while it writes.
    if (streams && plan_.chunked() && geometry_.reduces && geometry_.extents[kRow] > 1 &&
        row_bytes <= kLongestPrefetchedRowBytes) {
      return operand.strides[kRow];
    }
    // Short rows are taken several at a time, a few vectors of each in turn.
    if (geometry_.extents[kCol] <= kLongestShortRow) bytes += kShortRowsAtOnce * row_bytes;
    if (row_bytes >= bytes || operand.strides[kRow] == row_bytes) return bytes;
    return (bytes / row_bytes + 1) * operand.strides[kRow];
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
