#include "tiling/tiler.h"

#include <numeric>
#include <utility>

namespace fusewell {
namespace {

using Mode = Tiling::Mode;

// Sizes saturate at this value, which fits nothing and is reported as an overflow.
constexpr int64_t kHuge = INT64_MAX;
// Enough to balance any number of threads, and few enough that merging them costs nothing.
constexpr int64_t kCpuSegments = 256;

int64_t Plus(int64_t a, int64_t b) { return __builtin_add_overflow(a, b, &a) ? kHuge : a; }
int64_t Times(int64_t a, int64_t b) { return __builtin_mul_overflow(a, b, &a) ? kHuge : a; }
int64_t DivUp(int64_t a, int64_t b) { return a / b + (a % b != 0 ? 1 : 0); }
int64_t RoundUp(int64_t a, int64_t unit) { return Times(DivUp(a, unit), unit); }

// The greatest of unit, 2 * unit, ... and `most` itself that `fits`; the least if none does.
template <typename Fits>
int64_t Largest(int64_t unit, int64_t most, Fits fits) {
  if (most <= unit || fits(most)) return most;
  int64_t low = 1;
  int64_t high = DivUp(most, unit);  // Does not fit.
  while (high - low > 1) {
    // Doubling first keeps the search short when `most` is far away.
    const int64_t middle = low + std::min(low, (high - low) / 2);
    (fits(middle * unit) ? low : high) = middle;
  }
  return low * unit;
}

class Tiler {
 public:
  Tiler(const Work& work, const Platform& platform, const Policy& policy)
      : work_(work),
        platform_(platform),
        policy_(policy),
        elements_(Times(work.rows, work.cols)),
        comfort_(std::min(policy.comfort_bytes, platform.fast_bytes)) {}

  // An error, or nothing.
  std::string Run() {
    if (std::string error = Check(); !error.empty()) return error;
    tiling_.rows = work_.rows;
    tiling_.buffers = elements_ > policy_.double_buffer_above ? 2 : 1;
    tiling_.mode = !work_.reduces && work_.rows == 1 ? Mode::kFlat : Mode::kRows;
    // A row of no elements still has a result if it is reduced.
    if (work_.rows == 0 || (work_.cols == 0 && !work_.reduces)) {
      tiling_.cores = tiling_.former.cores = 1;
      SetKey();
      return {};
    }
    if (tiling_.mode == Mode::kFlat) {
      PlanFlat();
    } else {
      PlanRows();
    }
    SetKey();
    return SizeMemory();
  }

  const Tiling& tiling() const { return tiling_; }

 private:
  bool on_cpu() const { return platform_.family == Family::kCpu; }
  bool chunked() const { return tiling_.mode == Mode::kStreamed || tiling_.mode == Mode::kSplit; }
  int64_t Padded(int64_t bytes) const { return RoundUp(bytes, platform_.block_bytes); }

  // The fewest elements that fill whole blocks in every queue.
  int64_t BlockElements() const {
    int64_t smallest = 4;
    for (const Queue& queue : work_.queues) smallest = std::min(smallest, queue.element_bytes);
    return DivUp(platform_.block_bytes, smallest);
  }

  std::string Check() const {
    if (work_.rows < 0 || work_.cols < 0) return "the shape has a negative extent";
    if (work_.wish.rows < 0 || work_.wish.cols < 0) return "the tile has a negative extent";
    for (const Queue& queue : work_.queues) {
      if (Times(elements_, queue.element_bytes) == kHuge) return "the size overflows 64 bits";
    }
    if (elements_ == kHuge) return "the size overflows 64 bits";
    if (work_.has_bf16 && !platform_.has_bf16) return platform_.name + " has no bf16 (bfloat16)";
    const bool cuts_rows = work_.wish.cols < work_.cols && !work_.transposed;
    if (!on_cpu() && cuts_rows && work_.wish.cols % BlockElements() != 0) {
      return "a tile that cuts a row must be a multiple of " + std::to_string(BlockElements()) +
             " elements wide on " + platform_.name + ", not " + std::to_string(work_.wish.cols);
    }
    return {};
  }

  int64_t TmpBytes(Tile tile, MemorySpace space) {
    rows_ = tile.rows;
    cols_ = tile.cols;
    int64_t bytes = 0;
    for (const TmpBuffer& tmp : chunked() && work_.streamed_tmp ? *work_.streamed_tmp : work_.tmp) {
      if (tmp.space != space) continue;
      const int64_t size = tmp.size.Evaluate(bindings_).value_or(kHuge);
      bytes = Plus(bytes, size < 0 ? kHuge : Padded(size));
    }
    return bytes;
  }

  int64_t QueueBytes(const Queue& queue, Tile tile) const {
    if (queue.holds == Queue::Holds::kRows || queue.holds == Queue::Holds::kScalar) tile.cols = 1;
    if (queue.holds == Queue::Holds::kCols || queue.holds == Queue::Holds::kScalar) tile.rows = 1;
    const bool by_column =
        queue.holds == Queue::Holds::kTile ? work_.transposed : queue.holds == Queue::Holds::kRows;
    if (by_column) std::swap(tile.rows, tile.cols);
    return Times(tile.rows, Padded(Times(tile.cols, queue.element_bytes)));
  }

  int64_t FastBytes(Tile tile) {
    int64_t bytes = 0;
    for (const Queue& queue : work_.queues) bytes = Plus(bytes, QueueBytes(queue, tile));
    return Plus(Times(bytes, tiling_.buffers), TmpBytes(tile, MemorySpace::kFast));
  }

  int64_t WidestTile(int64_t rows, int64_t most) {
    const int64_t unit = policy_.unit.cols;
    return Largest(unit, std::max(unit, std::min(most, policy_.most.cols) / unit * unit),
                   [&](int64_t cols) { return FastBytes({rows, cols}) <= comfort_; });
  }

  int64_t CoresWorthUsing() const {
    if (elements_ <= policy_.one_core_up_to) return 1;
    return std::clamp<int64_t>(elements_ / policy_.least_per_core, 1, platform_.cores);
  }

  // Deals out `units` in multiples of `multiple`, for cores that take `step` at a time.
  void Deal(int64_t units, int64_t multiple, int64_t step) {
    const int64_t cores = std::min(CoresWorthUsing(), units);
    const int64_t block = tiling_.block = RoundUp(DivUp(units, cores), multiple);
    if (multiple == 1 && units % cores != 0) {
      tiling_.former = {units % cores, Cut::Of(block, step)};
      tiling_.tail = {cores - units % cores, Cut::Of(block - 1, step)};
    } else {
      const int64_t share = std::min(block, units);
      tiling_.former = {units / share, Cut::Of(share, step)};
      tiling_.tail = {units % share != 0 ? 1 : 0, Cut::Of(units % share, step)};
    }
    tiling_.cores = tiling_.former.cores + tiling_.tail.cores;
  }

  int64_t ShareMultiple(int64_t wanted) const {
    return platform_.has_padded_copy ? wanted : std::lcm(wanted, BlockElements());
  }

  void PlanFlat() {
    int64_t most = platform_.fast_bytes;
    if (const int64_t budget = policy_.budget[tiling_.buffers - 1]; budget != 0) {
      most /= budget;
      if (policy_.budget_rounds_up) most = RoundUp(most, policy_.unit.cols);
    }
    const int64_t cols = work_.wish.cols != 0 ? work_.wish.cols : WidestTile(1, most);
    tiling_.largest = {1, cols};
    Deal(work_.cols, ShareMultiple(policy_.share_unit), cols);
    tiling_.tile = {1, tiling_.former.loop.size};
  }

  // Whether `rows` whole rows can be in fast memory. Reading a row once beats overlapping its
  // copies, so double buffering is given up for that.
  bool HoldWholeRows(int64_t rows) {
    if (work_.wish.cols != 0) {
      if (work_.wish.cols < work_.cols) return false;
    } else if (work_.cols > policy_.most.cols) {
      return false;
    }
    const int64_t room = work_.reduces ? platform_.fast_bytes : comfort_;
    if (FastBytes({rows, work_.cols}) <= room) return true;
    const int buffers = std::exchange(tiling_.buffers, 1);
    if (work_.wish.cols != 0 || work_.cols <= policy_.unit.cols) return true;
    if (work_.reduces && FastBytes({rows, work_.cols}) <= room) return true;
    tiling_.buffers = buffers;
    return false;
  }

  void PlanRows() {
    Tile& tile = tiling_.tile;
    const int64_t unit = policy_.unit.rows;
    tile = {std::min(work_.wish.rows != 0 ? work_.wish.rows : unit, work_.rows), work_.cols};
    if (!HoldWholeRows(tile.rows)) {
      tiling_.mode = Mode::kStreamed;
      tile.cols = work_.wish.cols != 0 ? work_.wish.cols : WidestTile(tile.rows, work_.cols);
      tile.cols = std::min(tile.cols, work_.cols);
    } else if (work_.wish.rows == 0) {
      tile.rows = Largest(unit, std::min(work_.rows, policy_.most.rows),
                          [&](int64_t rows) { return FastBytes({rows, tile.cols}) <= comfort_; });
    }
    tiling_.largest = tile;
    tiling_.chunks = work_.cols == 0 ? Cut{0, 0, 1, 0} : Cut::Of(work_.cols, tile.cols);

    const int64_t bands = DivUp(work_.rows, tile.rows);
    const int64_t cores = CoresWorthUsing();
    const bool may_split = (!work_.reduces || work_.partial_bytes != 0) &&
                           (platform_.has_padded_copy || work_.cols % BlockElements() == 0);
    const int64_t segments = on_cpu()    ? kCpuSegments
                             : may_split ? std::max<int64_t>(1, cores / bands)
                                         : 1;
    tiling_.segments = Cut::Of(tiling_.chunks.count, DivUp(tiling_.chunks.count, segments));
    if (may_split && bands < cores && tiling_.segments.count > 1) {
      tiling_.mode = Mode::kSplit;
      Deal(bands * tiling_.segments.count, 1, 1);
    } else {
      Deal(work_.rows, ShareMultiple(work_.wish.rows != 0 ? tile.rows : unit), tile.rows);
      tile.rows = tiling_.former.loop.size;
    }
  }

  void SetKey() {
    tiling_.key = work_.type_key + (tiling_.buffers == 2 && policy_.key_has_buffering ? 256 : 0) +
                  (chunked() ? 512 : 0) + (tiling_.mode == Mode::kSplit ? 1024 : 0);
  }

  std::string SizeMemory() {
    const Tile tile = tiling_.tile;
    tiling_.tmp_bytes = TmpBytes(tile, MemorySpace::kFast);
    tiling_.fast_bytes = FastBytes(tile);

    const bool merges = tiling_.mode == Mode::kSplit && work_.reduces;
    if (on_cpu()) {
      tiling_.global_offset = Times(tiling_.cores, tiling_.tmp_bytes);
    } else if (merges || policy_.system_workspace) {
      tiling_.global_offset = platform_.system_workspace_bytes;
    }
    tiling_.partials_offset =
        Plus(tiling_.global_offset, TmpBytes({work_.rows, work_.cols}, MemorySpace::kGlobal));
    const int64_t partials = merges ? work_.rows * tiling_.segments.count : 0;
    tiling_.workspace_bytes = Plus(tiling_.partials_offset, Times(partials, work_.partial_bytes));

    if (tiling_.fast_bytes == kHuge || tiling_.workspace_bytes == kHuge) {
      return "the size of a tmp buffer overflows 64 bits or is not defined";
    }
    if (!on_cpu() && tiling_.fast_bytes > platform_.fast_bytes) {
      return "a tile of " + std::to_string(tile.rows) + " x " + std::to_string(tile.cols) +
             " needs " + std::to_string(tiling_.fast_bytes) + " bytes of UB, and " +
             platform_.name + " has " + std::to_string(platform_.fast_bytes);
    }
    return {};
  }

  const Work& work_;
  const Platform& platform_;
  const Policy& policy_;
  const int64_t elements_;
  const int64_t comfort_;
  Bindings bindings_;
  int64_t& rows_ = bindings_[kRows];
  int64_t& cols_ = bindings_[kCols];
  Tiling tiling_;
};

}  // namespace

Policy DefaultPolicy(Family family) {
  Policy policy;
  if (family == Family::kCpu) {
    policy.comfort_bytes = 24 << 10;   // Most of an L1 cache.
    policy.least_per_core = 16 << 10;  // Less is done before another thread wakes.
    policy.share_unit = 64;            // No two threads write to one cache line.
  } else {
    policy.most.rows = 4095;  // DataCopyPad's block count.
    policy.least_per_core = 1024;
    policy.share_unit = 32;
    policy.double_buffer_above = 1024;
  }
  return policy;
}

std::optional<Tiling> TileWork(const Work& work, const Platform& platform, const Policy& policy,
                               std::string* error) {
  Tiler tiler(work, platform, policy);
  std::string failure = tiler.Run();
  if (failure.empty()) return tiler.tiling();
  if (error != nullptr) *error = std::move(failure);
  return std::nullopt;
}

}  // namespace fusewell
