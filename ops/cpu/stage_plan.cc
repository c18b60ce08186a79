#include "ops/cpu/stage_plan.h"

#include <algorithm>
#include <optional>
#include <string>

#include "graph/status.h"

namespace fusewell::cpu {
namespace {

// A routine sums in two levels, and neither may have many terms. Longer rows are merged in float64.
constexpr int64_t kMostLines = 64;
constexpr int64_t kLongestRow = 64 << 10;
constexpr int64_t kLongestRowAcross = 1 << 10;
// Across rows, each visit to a line of the tensor takes at least this many elements.
constexpr int64_t kRowsAcross = 64;

// A core's share of the last cache is seldom more, whatever size the system reports.
constexpr double kLastCacheBytes = 32 << 20;

class Planner {
 public:
  Planner(const Stage& stage, absl::Span<const Ints> strides, const Target& target)
      : stage_(stage), target_(target), plan_{GeometryOf(stage, strides)} {}

  absl::StatusOr<StagePlan> Run(int threads, Tile wish) && {
    // Most rows fit, so the passes of a streamed one are worked out only when they are needed.
    SetPasses(false);
    Work work = WorkOf(wish);
    FW_RETURN_IF_ERROR(SetTiling(work, threads));
    if (plan_.chunked() && geometry().reduces) {
      SetPasses(true);
      work.streamed_tmp = need_.Buffers(TileFloats(geometry().across_rows));
      work.partial_bytes = need_.statistics * int64_t{sizeof(Partial)};
      FW_RETURN_IF_ERROR(SetTiling(work, threads));
    }
    plan_.scratch = ScratchLayout(need_, plan_.tiling.tile, geometry().across_rows);
    FW_ASSERT(plan_.scratch.bytes == plan_.tiling.tmp_bytes);

    for (const StreamedStatistic& statistic : passes_.statistics) {
      plan_.statistics.push_back(statistic.kind);
    }
    for (ReducingPass& pass : passes_.reducing) {
      plan_.reducing.push_back(Compile(std::move(pass.schedule)));
      plan_.reducing.back().statistics = pass.statistics;
    }
    plan_.row_outputs = Compile(std::move(passes_.row_outputs));
    plan_.last = Compile(std::move(passes_.last));
    return std::move(plan_);
  }

 private:
  const Geometry& geometry() const { return plan_.geometry; }

  void SetPasses(bool streamed) {
    passes_ = PassesOf(stage_, geometry().row_length, streamed);
    need_ = ScratchNeed::Of(stage_, passes_, target_.interprets);
    buffers_.clear();
    for (const TensorWalk& walk : geometry().tensors) {
      buffers_.push_back(walk.direct ? -1 : walk.by_element ? need_.tiles++ : need_.rows++);
    }
  }

  Work WorkOf(Tile wish) const {
    Work work{.rows = geometry().rows,
              .cols = geometry().row_length,
              .reduces = geometry().reduces,
              .transposed = geometry().across_rows,
              .tmp = need_.Buffers(TileFloats(geometry().across_rows)),
              .wish = wish};
    // Whatever the caller wishes, no sum gets too long.
    if (work.reduces || work.rows > 1) work.wish.cols = std::min(wish.cols, LongestRow());
    for (const TensorWalk& walk : geometry().tensors) {
      // Only a tile that is swept twice must stay in the cache.
      if (!work.reduces && need_.tiles == 0) break;
      using enum Queue::Holds;
      work.queues.push_back({SizeOf(walk.dtype), walk.by_element
                                                     ? (walk.by_row ? kTile : kCols)
                                                     : (walk.by_row ? kRows : kScalar)});
    }
    return work;
  }

  int64_t LongestRow() const {
    if (geometry().across_rows) return kLongestRowAcross;
    if (geometry().extents[kLine] == 1) return kLongestRow;
    return std::min(kLongestRow, kMostLines * geometry().extents[kCol]);
  }

  Policy PolicyOf() const {
    Policy policy = DefaultPolicy(Family::kCpu);
    const auto [neighbours, lines, cols] = geometry().extents;
    if (geometry().reduces || geometry().rows > 1) policy.most.cols = LongestRow();
    if (lines > 1 && cols < kLongestRowAcross) policy.unit.cols = cols;
    // Many registers must not leave the tile no room.
    policy.comfort_bytes += ScratchLayout(need_, {}, false).bytes;
    if (geometry().across_rows) {
      policy.unit = {geometry().row_length <= kMaxLanes ? kMaxLanes : kRowsAcross, kMaxLanes};
    } else if (geometry().reduces &&
               std::ranges::any_of(geometry().tensors, [](const TensorWalk& walk) {
                 return walk.by_element && !walk.direct && walk.strides[kRow] == SizeOf(walk.dtype);
               })) {
      policy.unit.rows = std::min(neighbours, kMaxLanes);  // They share cache lines.
    }
    return policy;
  }

  absl::Status SetTiling(const Work& work, int threads) {
    std::string error;
    const std::optional<Tiling> tiling = TileWork(work, HostCpu(threads), PolicyOf(), &error);
    if (!tiling) return Invalid(error);
    plan_.tiling = *tiling;
    return absl::OkStatus();
  }

  Operand RowsAt(int64_t start, int index, int base = kScratchBase) const {
    return {base,
            DType::kF32,
            start + index * plan_.scratch.row_floats * kFloatBytes,
            {kFloatBytes, 0, 0}};
  }

  Operand TileAt(int index) const {
    const ScratchLayout& scratch = plan_.scratch;
    const int64_t line = geometry().extents[kLine] > 1 ? geometry().extents[kCol] : 0;
    return {
        kScratchBase,
        DType::kF32,
        scratch.tiles + index * scratch.tile_floats * kFloatBytes,
        {scratch.row_pitch * kFloatBytes, line * kFloatBytes, scratch.element_pitch * kFloatBytes}};
  }

  Operand TensorAt(size_t tensor, Step& step) const {
    const TensorWalk& walk = geometry().tensors[tensor];
    if (walk.direct)
      return {kFirstTensorBase + static_cast<int>(tensor), walk.dtype, 0, walk.strides};

    const int buffer = buffers_[tensor];
    Operand operand = walk.by_element ? TileAt(buffer) : RowsAt(plan_.scratch.rows, buffer);
    if (!walk.by_row) operand.strides[kRow] = 0;
    const bool input = tensor < stage_.inputs.size();
    (input ? step.gathers : step.scatters)
        .push_back({tensor, (input ? target_.gather : target_.scatter)(walk.dtype), operand.offset,
                    operand.strides[kRow] / kFloatBytes, operand.strides[kCol] / kFloatBytes});
    return operand;
  }

  Operand Resolve(Place place, Step& step) const {
    switch (place.kind) {
      case Place::Kind::kTensor:
        return TensorAt(place.index, step);
      case Place::Kind::kTile:
        return TileAt(place.index);
      case Place::Kind::kRows:
        return RowsAt(plan_.scratch.rows, place.index);
      case Place::Kind::kPiece:
        return RowsAt(plan_.scratch.pieces, place.index);
      case Place::Kind::kStatistic:
        return RowsAt(0, place.index, kStatisticsBase);
      case Place::Kind::kCount:
        break;
    }
    return {.offset = plan_.scratch.count};
  }

  // The bytes of the tensors that have a value for each element.
  double Footprint() const {
    int64_t bytes = 0;
    for (const TensorWalk& walk : geometry().tensors) {
      if (walk.by_element && (walk.by_row || geometry().rows == 1)) bytes += SizeOf(walk.dtype);
    }
    return static_cast<double>(bytes) *
           static_cast<double>(geometry().rows * geometry().row_length);
  }

  Step Compile(Schedule schedule) const {
    Step step;
    if (schedule.sweeps.empty()) return step;
    Routine routine{.across_rows = geometry().across_rows, .sweeps = std::move(schedule.sweeps)};
    const bool whole_rows = plan_.tiling.mode == Tiling::Mode::kRows;
    if (whole_rows || geometry().extents[kLine] == 1) routine.lines = geometry().extents[kLine];
    if (whole_rows) routine.cols = geometry().extents[kCol];
    for (const Place place : schedule.places) routine.operands.push_back(Resolve(place, step));
    routine.beyond_cache = Footprint() >= kLastCacheBytes;
    step.code = target_.compile(routine);
    if (step.code == nullptr) throw std::bad_alloc();
    return step;
  }

  const Stage& stage_;
  const Target& target_;
  StagePlan plan_;
  Passes passes_;
  ScratchNeed need_;
  std::vector<int> buffers_;  // Per tensor: its tile or row buffer, if it is staged.
};

}  // namespace

absl::StatusOr<StagePlan> PlanStage(const Stage& stage, absl::Span<const Ints> strides,
                                    const Target& target, int threads, Tile wish) {
  return Planner(stage, strides, target).Run(threads, wish);
}

}  // namespace fusewell::cpu
