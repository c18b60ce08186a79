#include "ops/cpu/stage_plan.h"

#include <algorithm>
#include <optional>
#include <string>

#include "graph/status.h"
#include "ops/cpu/link.h"

namespace fusewell::cpu {
namespace {

// A routine sums in two levels, and neither may have many terms. Longer rows are merged in float64.
constexpr int64_t kMostLines = 64;
constexpr int64_t kLongestRow = 64 << 10;
constexpr int64_t kLongestRowAcross = 1 << 10;
// The pieces of a streamed row.
constexpr int64_t kPieceAlong = 4096;
constexpr int64_t kPieceAcross = 256;
// Across rows, each visit to the tensor takes at least this many neighbours.
constexpr int64_t kRowsAcross = 64;
constexpr int64_t kStreamedRowsAcross = 256;
// A pipeline's tiles are just large enough to pay for a call, so that several fit the first cache.
constexpr int64_t kPipelinedElements = 1536;
constexpr int64_t kLongestPipelinedRow = 32 << 10;
constexpr int64_t kLongestFusedOddRow = 1024;

constexpr int64_t kFirstCacheBytes = 48 << 10;
// What is left of it while tensors pass through from further away.
constexpr int64_t kBusyFirstCacheBytes = 32 << 10;
// While the copy stays in the first cache, it pays to convert a row only once, and not to read it
// again, perhaps unaligned, among the traffic to and from memory.
constexpr int64_t kLongestCopiedRow = 2048;
// Elements that are a multiple of this apart crowd into a few sets of each cache.
constexpr int64_t kConflictingBytes = 2048;

// The processor prefetches this far past what one core writes, and takes it away from another.
constexpr int64_t kGapBytes = 1024;
// Claiming work moves cache lines between cores, which only so much work pays for.
constexpr int64_t kLeastClaimedElements = 8 << 10;
constexpr int64_t kFewestClaims = 4;

// The turns of a pipeline from a tile's first use of such places to its last.
template <typename Matches>
int TurnsBetweenUses(const Schedule& schedule, const std::vector<int>& lags, Matches matches) {
  std::vector<int> users;
  for (size_t k = 0; k < lags.size(); ++k) {
    for (const Action& action : schedule.sweeps[k].code) {
      if (action.operand >= 0 && matches(schedule.places[action.operand])) users.push_back(lags[k]);
    }
  }
  return users.empty() ? 0 : users.back() - users.front();
}

class Planner {
 public:
  Planner(const Stage& stage, Geometry geometry, const Target& target)
      : stage_(stage), target_(target), plan_{std::move(geometry)} {}

  // Nothing that affects the order of a sum may depend on the number of threads.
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
    } else if (wish.rows == 0 && TryPipeline(work)) {
      FW_RETURN_IF_ERROR(SetTiling(work, threads));
    }
    plan_.scratch = ScratchLayout(need_, plan_.tiling.tile, geometry().across_rows);
    FW_ASSERT(plan_.scratch.bytes == plan_.tiling.tmp_bytes);
    if (plan_.tiling.cores > 1) ShareOut();

    for (const StreamedStatistic& statistic : passes_.statistics) {
      plan_.statistics.push_back(statistic.kind);
    }
    for (ReducingPass& pass : passes_.reducing) {
      FW_RETURN_IF_ERROR(Link(pass.schedule, plan_.reducing.emplace_back()));
      plan_.reducing.back().statistics = pass.statistics;
    }
    FW_RETURN_IF_ERROR(Link(passes_.row_outputs, plan_.row_outputs));
    FW_RETURN_IF_ERROR(Link(passes_.last, plan_.last));
    return std::move(plan_);
  }

 private:
  const Geometry& geometry() const { return plan_.geometry; }

  absl::Status Link(Schedule& schedule, Step& step) const {
    FW_ASSIGN_OR_RETURN(step, LinkStep(std::move(schedule), plan_, buffers_, target_));
    return absl::OkStatus();
  }

  bool IsWorthCopying(const TensorWalk& walk) const {
    if (!walk.direct || !geometry().reduces) return false;
    if (geometry().across_rows && walk.strides[kCol] % kConflictingBytes == 0) return true;
    if (geometry().row_length > kLongestCopiedRow) return false;
    if (!geometry().IsBeyondCache()) return walk.dtype != DType::kF32;
    return !geometry().across_rows && walk.by_row && geometry().row_length > kLongestShortRow;
  }

  // The bytes that a pipeline with tiles of `rows` rows reads again.
  int64_t WorkingSet(int64_t rows, const std::vector<int>& lags, int tile_depth) const {
    int64_t bytes = rows * tile_depth * need_.tiles * kFloatBytes;
    for (Place tensor; const TensorWalk& walk : geometry().tensors) {
      const int tiles =
          1 + TurnsBetweenUses(passes_.last, lags, [&](Place place) { return place == tensor; });
      if (walk.by_element && !walk.written)
        bytes += (walk.by_row ? rows * tiles : 1) * SizeOf(walk.dtype);
      ++tensor.index;
    }
    return bytes * geometry().row_length;
  }

  void SetPasses(bool streamed) {
    streamed_ = streamed;
    RowForm form = {geometry().row_length, streamed ? RowsAre::kStreamed : RowsAre::kWhole};
    if (geometry().packed != 0) form = {geometry().packed, RowsAre::kPacked};
    for (const TensorWalk& walk : geometry().tensors) form.copied.push_back(IsWorthCopying(walk));
    const TensorWalk& output = geometry().tensors.back();
    // A ragged vector that is loaded from where the last one was stored has to wait for it.
    const bool crowded = geometry().across_rows && geometry().extents[kRow] < kMaxLanes;
    form.parks =
        output.direct && output.dtype == DType::kF32 && !crowded && !geometry().IsBeyondCache();
    form.inlines_rows =
        !target_.interprets && !geometry().across_rows && geometry().row_length > kLongestShortRow;
    passes_ = PassesOf(stage_, form);
    need_ = ScratchNeed::Of(stage_, passes_, target_.interprets);
    buffers_.clear();
    for (const TensorWalk& walk : geometry().tensors) {
      buffers_.push_back(walk.direct ? -1 : walk.by_element ? need_.tiles++ : need_.rows++);
    }
  }

  bool FlowsInF32() const {
    return std::ranges::any_of(geometry().tensors, [&](const TensorWalk& walk) {
      return geometry().Flows(walk) && walk.dtype == DType::kF32;
    });
  }

  bool WritesElements() const {
    return std::ranges::any_of(
        geometry().tensors, [](const TensorWalk& walk) { return walk.written && walk.by_element; });
  }

  int64_t PipelinedElements() const {
    const bool roomy = !FlowsInF32() || (!WritesElements() && !geometry().across_rows);
    const bool tight = geometry().IsBeyondCache() && !geometry().across_rows;
    return kPipelinedElements * (roomy ? 2 : 1) / (tight ? 2 : 1);
  }

  // A loop that has to fetch its rows again from the second cache is slow, unless it has functions
  // or conversions to do meanwhile. So are vectors that straddle lines, among stores to memory.
  bool IsSlowerFused(int64_t working_set) const {
    if (geometry().across_rows || !FlowsInF32()) return false;
    const int64_t room = geometry().IsBeyondCore() ? kBusyFirstCacheBytes : kFirstCacheBytes;
    if (!passes_.last.costly && working_set > room) return true;
    const int64_t cols = geometry().extents[kCol];
    return geometry().IsBeyondCache() && WritesElements() && cols > kLongestFusedOddRow &&
           cols % kMaxLanes != 0;
  }

  bool TryPipeline(Work& work) {
    const std::vector<Sweep>& sweeps = passes_.last.sweeps;
    if (target_.interprets || !std::ranges::all_of(geometry().tensors, &TensorWalk::direct) ||
        work.cols == 0 || work.cols > kLongestPipelinedRow ||
        sweeps.size() > kMostPipelinedSweeps ||
        std::ranges::count(sweeps, false, &Sweep::per_row) < 2) {
      return false;
    }
    // A sweep per row comes just before the one that it prepares.
    std::vector<int> lags = {0};
    for (size_t k = 1; k < sweeps.size(); ++k)
      lags.push_back(lags.back() + (sweeps[k - 1].per_row ? 0 : 1));
    const int depth = lags.back() + 1;
    const int tile_depth = std::max(1, TurnsBetweenUses(passes_.last, lags, [](Place place) {
                                      return place.kind == Place::Kind::kTile;
                                    }));
    const int64_t unit = geometry().across_rows          ? kRowsAcross
                         : work.cols <= kLongestShortRow ? kShortRowsAtOnce
                                                         : 1;
    const int64_t rows =
        std::min(RoundUp(std::max<int64_t>(PipelinedElements() / work.cols, 1), unit),
                 geometry().extents[kRow]);
    if (work.rows < 2 * rows * depth || IsSlowerFused(WorkingSet(rows, lags, tile_depth)) ||
        rows * work.cols * tile_depth * need_.tiles * kFloatBytes > HostCpu(1).fast_bytes) {
      return false;
    }
    plan_.lags = std::move(lags);
    need_.depth = depth;
    need_.tile_depth = tile_depth;
    work.tmp = need_.Buffers(TileFloats(geometry().across_rows));
    work.wish = {rows, work.cols};
    return true;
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
    // Only a tile that is swept twice must stay in the cache.
    if (!work.reduces && need_.tiles == 0) return work;
    for (const TensorWalk& walk : geometry().tensors) {
      // What is staged or copied is among the tmp buffers, and no long row can keep its output.
      const bool is_long = geometry().across_rows && work.cols > kPieceAcross;
      const bool passes_by = is_long && (walk.written || IsWorthCopying(walk));
      if (!walk.direct || passes_by) continue;
      using enum Queue::Holds;
      const Queue::Holds holds =
          walk.by_element ? (walk.by_row ? kTile : kCols) : (walk.by_row ? kRows : kScalar);
      work.queues.push_back({SizeOf(walk.dtype), holds});
    }
    return work;
  }

  int64_t LongestRow() const {
    if (geometry().across_rows) return kLongestRowAcross;
    if (geometry().extents[kLine] == 1) return kLongestRow;
    return std::min(kLongestRow, kMostLines * geometry().extents[kCol]);
  }

  // Whether neighbouring rows share cache lines, and are pulled apart on their way in.
  bool Deinterleaves() const {
    return !geometry().across_rows &&
           std::ranges::any_of(geometry().tensors, [](const TensorWalk& walk) {
             return walk.by_element && !walk.direct && walk.strides[kRow] == SizeOf(walk.dtype);
           });
  }

  Policy PolicyOf() const {
    Policy policy = DefaultPolicy(Family::kCpu);
    const auto [neighbours, lines, cols] = geometry().extents;
    // Many registers must not leave the tile no room.
    policy.comfort_bytes += ScratchLayout(need_, {}, false).bytes;
    if (geometry().reduces || geometry().rows > 1) policy.most.cols = LongestRow();
    if (lines > 1 && cols < kLongestRowAcross) policy.unit.cols = cols;
    if (geometry().across_rows) {
      policy.unit = {std::min(neighbours, streamed_ ? kStreamedRowsAcross : kRowsAcross),
                     kMaxLanes};
    } else if (Deinterleaves()) {
      policy.unit.rows = std::min(neighbours, kMaxLanes);
    }
    if (streamed_) {
      const int64_t piece = geometry().across_rows ? kPieceAcross : kPieceAlong / policy.unit.rows;
      policy.most.cols = std::min(policy.most.cols, piece);
      policy.comfort_bytes = Policy::kNever;
    }
    return policy;
  }

  void ShareOut() {
    const Tiling& tiling = plan_.tiling;
    plan_.gap = kGapBytes;
    const bool flat = tiling.mode == Tiling::Mode::kFlat;
    const int64_t unit_elements = flat ? 1
                                  : tiling.mode == Tiling::Mode::kSplit
                                      ? tiling.tile.rows * tiling.tile.cols * tiling.segments.size
                                      : std::max<int64_t>(geometry().row_length, 1);
    const int64_t least = RoundUp((kLeastClaimedElements - 1) / unit_elements + 1,
                                  flat ? 1 : tiling.former.loop.size);
    if (tiling.former.loop.total >= kFewestClaims * least) plan_.least_claim = least;
  }

  absl::Status SetTiling(const Work& work, int threads) {
    std::string error;
    const std::optional<Tiling> tiling = TileWork(work, HostCpu(threads), PolicyOf(), &error);
    if (!tiling) return Invalid(error);
    plan_.tiling = *tiling;
    return absl::OkStatus();
  }

  const Stage& stage_;
  const Target& target_;
  StagePlan plan_;
  bool streamed_ = false;
  Passes passes_;
  ScratchNeed need_;
  std::vector<int> buffers_;
};

}  // namespace

absl::StatusOr<StagePlan> PlanStage(const Stage& stage, absl::Span<const Ints> strides,
                                    const Target& target, int threads, Tile wish) {
  const bool may_pack = !target.interprets && wish.rows == 0 && wish.cols == 0;
  return Planner(stage, GeometryOf(stage, strides, may_pack), target).Run(threads, wish);
}

}  // namespace fusewell::cpu
