#include "ops/cpu/stage_run.h"

#include <algorithm>
#include <memory>

#include "hwy/cache_control.h"
#include "ops/cpu/dealer.h"
#include "ops/cpu/float_mode.h"
#include "ops/cpu/staging.h"

namespace fusewell::cpu {
namespace {

using Mode = Tiling::Mode;

struct Rows {
  int64_t first = 0;
  int64_t count = 0;
};

// One core's view of a call.
class Core {
 public:
  Core(const StagePlan& plan, char* const* tensors, char* workspace, int64_t core)
      : plan_(plan),
        geometry_(plan.geometry),
        tiling_(plan.tiling),
        tensors_(tensors),
        workspace_(workspace),
        core_(core),
        scratch_(workspace + plan.ScratchOf(core)),
        frame_{{}, In<char*>(plan.scratch.bases), In<float>(plan.scratch.registers)} {
    frame_.bases[kScratchBase] = scratch_;
    statistics_ = In<float>(plan.scratch.statistics);
  }

  ~Core() {
    if (streams_) hwy::FlushStream();
  }
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  // All passes over what falls to this core, in any mode but kSplit.
  void RunShare(const Dealer& dealer) {
    if (!plan_.lags.empty()) return RunPipeline(dealer);
    dealer.ForEachClaim(core_, [&](int64_t first, int64_t count) {
      if (tiling_.mode == Mode::kFlat) {
        for (int64_t done = 0; done < count; done += tiling_.tile.cols) {
          RunElements(plan_.last, {0, 1}, first + done, std::min(tiling_.tile.cols, count - done));
        }
        return;
      }
      ForEachRun({first, count}, [&](Rows rows) {
        if (tiling_.mode == Mode::kRows) {
          RunTile(plan_.last, rows, 0, geometry_.extents[kLine], geometry_.extents[kCol]);
        } else {
          Stream(rows);
        }
      });
    });
  }

  // In kSplit: one pass over the segments that fall to this core. The statistics of band b, which
  // is a tile's rows, are in the scratch of core b.
  void RunSegments(const Step& step, const Dealer& dealer) {
    dealer.ForEachClaim(core_, [&](int64_t first, int64_t count) {
      for (int64_t unit = first; unit < first + count; ++unit) {
        const int64_t band = unit / tiling_.segments.count;
        const int64_t segment = unit % tiling_.segments.count;
        const Rows all = BandOf(band);
        ForEachRun(all, [&](Rows rows) {
          const int64_t skipped = rows.first - all.first;
          statistics_ = StatisticsOf(band) + skipped;
          RunSegment(step, rows, segment, SharedPartials(band, segment) + skipped * Width());
        });
      }
    });
  }

  // In kSplit: what is left to do for band `band` after a pass.
  void MergeSegments(const Step& step, int64_t band) {
    const int64_t rows = BandOf(band).count;
    Partial* total = Clear(In<Partial>(plan_.scratch.row_partials), rows);
    for (int64_t segment = 0; segment < tiling_.segments.count; ++segment) {
      Merge(step, rows, SharedPartials(band, segment), total);
    }
    statistics_ = StatisticsOf(band);
    Finish(step, rows, total);
  }

  void StoreRowOutputs(int64_t band) {
    const Rows all = BandOf(band);
    ForEachRun(all, [&](Rows rows) {
      statistics_ = StatisticsOf(band) + (rows.first - all.first);
      RunTile(plan_.row_outputs, rows, 0, 1, 1);
    });
  }

 private:
  template <typename T>
  T* In(int64_t offset) const {
    return reinterpret_cast<T*>(scratch_ + offset);
  }

  // Partials are stored row by row, each with this many.
  int64_t Width() const { return std::ssize(plan_.statistics); }

  Rows BandOf(int64_t band) const {
    const int64_t first = band * tiling_.tile.rows;
    return {first, std::min(tiling_.tile.rows, tiling_.rows - first)};
  }

  float* StatisticsOf(int64_t band) const {
    return reinterpret_cast<float*>(workspace_ + plan_.ScratchOf(band) + plan_.scratch.statistics);
  }

  Partial* SharedPartials(int64_t band, int64_t segment) const {
    const Rows rows = BandOf(band);
    return reinterpret_cast<Partial*>(workspace_ + plan_.partials()) +
           (rows.first * tiling_.segments.count + segment * rows.count) * Width();
  }

  // Cuts rows into runs that fit a tile and lie in one turn of the outer loops. `visit` gets them
  // as positions among all rows.
  template <typename Visit>
  void ForEachRun(Rows rows, Visit visit) {
    const int64_t neighbours = geometry_.extents[kRow];
    turn_ = rows.first < neighbours ? 0 : rows.first / neighbours;
    for (int64_t at = rows.first, end = at + rows.count; at < end;) {
      if (at == (turn_ + 1) * neighbours) ++turn_;
      const int64_t count = std::min({tiling_.tile.rows, end - at, (turn_ + 1) * neighbours - at});
      visit(Rows{at, count});
      at += count;
    }
  }

  // Each turn takes in one tile. While all in flight are equally high, one call serves them all.
  void RunPipeline(const Dealer& dealer) {
    const int depth = plan_.lags.back() + 1;
    const size_t tensors = geometry_.tensors.size();
    const size_t width = kFirstTensorBase + tensors;
    char** const ring = frame_.bases;
    std::array<int64_t, 2 * kMostPipelinedSweeps> heights = {};
    int slot = 0;
    int64_t tile_offset = 0;
    int alike = 0;
    frame_.extents = {0, geometry_.extents[kLine], geometry_.extents[kCol]};
    uintptr_t addresses = 0;  // Of all outputs so far, to tell their alignment.
    const auto turn = [&](Rows rows) {
      char** const bases = ring + slot * width;
      char** const twin = bases + depth * width;
      bases[kScratchBase] = twin[kScratchBase] = scratch_ + slot * plan_.scratch.next_rows;
      bases[kTileBufferBase] = twin[kTileBufferBase] = scratch_ + tile_offset;
      const int64_t row = rows.first - turn_ * geometry_.extents[kRow];
      for (size_t t = 0; t < tensors && rows.count != 0; ++t) {
        char* const start = tensors_[t] + OffsetOf(geometry_.outer, t, turn_) +
                            row * geometry_.tensors[t].strides[kRow];
        bases[kFirstTensorBase + t] = twin[kFirstTensorBase + t] = start;
        addresses |= AddressOfOutput(t, start);
      }
      alike = rows.count == heights[slot + depth - 1] ? alike + 1 : 1;
      heights[slot] = heights[slot + depth] = rows.count;
      frame_.bases = bases + width;
      if (alike >= depth) {
        frame_.extents[kRow] = rows.count;
        Call(CodeFor(plan_.last, addresses), kWholeTurn);
      } else {
        // The oldest first, since a newer one takes over its tile buffers.
        for (int lag = depth; lag-- > 0;) {
          frame_.extents[kRow] = heights[slot + depth - lag];
          for (size_t k = 0; k < plan_.lags.size() && frame_.extents[kRow] != 0; ++k) {
            if (plan_.lags[k] == lag) Call(*plan_.last.code, OnlySweep(k));
          }
        }
      }
      slot = slot + 1 == depth ? 0 : slot + 1;
      tile_offset += plan_.scratch.next_tiles;
      if (plan_.scratch.tiles + tile_offset == plan_.scratch.rows) tile_offset = 0;
    };
    dealer.ForEachClaim(core_,
                        [&](int64_t first, int64_t count) { ForEachRun({first, count}, turn); });
    for (int left = depth - 1; left > 0; --left) turn({});
  }

  uintptr_t AddressOfOutput(size_t tensor, const char* start) const {
    return geometry_.tensors[tensor].written && geometry_.tensors[tensor].by_element
               ? reinterpret_cast<uintptr_t>(start)
               : 0;
  }

  // The lines of an output that is also an input are in the cache already.
  bool RunsInPlace() const {
    for (size_t t = 0; t < geometry_.tensors.size(); ++t) {
      if (geometry_.tensors[t].written && std::count(tensors_, tensors_ + t, tensors_[t]) != 0)
        return true;
    }
    return false;
  }

  const Executable& CodeFor(const Step& step, uintptr_t addresses) const {
    for (const auto& [alignment, code] : step.streaming) {
      if (streams_ && (addresses & (alignment - 1)) == 0) return *code;
    }
    return *step.code;
  }

  void Call(const Executable& code, uint32_t selected) {
    frame_.selected = selected;
    code.Run(frame_);
  }

  void Stream(Rows rows) {
    for (const Step& step : plan_.reducing) {
      Partial* total = Clear(In<Partial>(plan_.scratch.row_partials), rows.count);
      auto* partials = In<Partial>(plan_.scratch.segment_partials);
      for (int64_t segment = 0; segment < tiling_.segments.count; ++segment) {
        RunSegment(step, rows, segment, partials);
        Merge(step, rows.count, partials, total);
      }
      Finish(step, rows.count, total);
    }
    RunChunks(plan_.last, rows, 0, tiling_.chunks.count, nullptr);
    RunTile(plan_.row_outputs, rows, 0, 1, 1);
  }

  void RunSegment(const Step& step, Rows rows, int64_t segment, Partial* partials) {
    if (!step.statistics.empty()) Clear(partials, rows.count);
    RunChunks(step, rows, segment * tiling_.segments.size, tiling_.segments.SizeOf(segment),
              partials);
  }

  void RunChunks(const Step& step, Rows rows, int64_t first, int64_t count, Partial* partials) {
    const Cut& chunks = tiling_.chunks;
    // What keeps nothing in scratch need not stop between them.
    const bool at_once = step.statistics.empty() && step.gathers.empty() && step.scatters.empty();
    const int64_t size = (at_once ? count : 1) * chunks.size;
    const int64_t end = std::min((first + count) * chunks.size, chunks.total);
    for (int64_t at = first * chunks.size; at < end; at += size) {
      RunElements(step, rows, at, std::min(size, end - at), partials);
    }
  }

  // Some elements of each row: the end of a line, whole lines and the start of another.
  void RunElements(const Step& step, Rows rows, int64_t first, int64_t count,
                   Partial* partials = nullptr) {
    const int64_t line = geometry_.extents[kCol];
    while (count > 0) {
      const int64_t cols =
          geometry_.extents[kLine] == 1 ? count : std::min(count, line - first % line);
      const int64_t lines = cols == line && count > line ? count / line : 1;
      *In<float>(plan_.scratch.count) = static_cast<float>(lines * cols);
      RunTile(step, rows, first, lines, cols);
      for (const int k : step.statistics) MergePiece(k, rows.count, lines * cols, partials);
      first += lines * cols;
      count -= lines * cols;
    }
  }

  void RunTile(const Step& step, Rows rows, int64_t first, int64_t lines, int64_t cols) {
    if (step.code == nullptr) return;
    const int64_t row = rows.first - turn_ * geometry_.extents[kRow];
    const int64_t line =
        geometry_.extents[kLine] == 1 || first == 0 ? 0 : first / geometry_.extents[kCol];
    const int64_t col = first - line * geometry_.extents[kCol];
    char** const bases = frame_.bases + kFirstTensorBase;
    uintptr_t addresses = 0;
    // A staged tensor gets the start of this turn.
    for (size_t t = 0; t < geometry_.tensors.size(); ++t) {
      const TensorWalk& walk = geometry_.tensors[t];
      bases[t] = tensors_[t] + OffsetOf(geometry_.outer, t, turn_);
      if (walk.direct)
        bases[t] +=
            row * walk.strides[kRow] + line * walk.strides[kLine] + col * walk.strides[kCol];
      addresses |= AddressOfOutput(t, bases[t]);
    }
    frame_.bases[kStatisticsBase] = reinterpret_cast<char*>(statistics_);
    frame_.extents = {rows.count, lines, cols};

    const auto move = [&](const Staged& staged) {
      MoveTile(
          staged.move, geometry_, staged.tensor, bases[staged.tensor], In<float>(staged.offset),
          staged.row_pitch == 0 ? Range() : Range{row, rows.count, staged.row_pitch},
          staged.element_pitch == 0 ? Range() : Range{first, lines * cols, staged.element_pitch});
    };
    std::ranges::for_each(step.gathers, move);
    Call(CodeFor(step, addresses), kWholeTurn);
    std::ranges::for_each(step.scatters, move);
  }

  Partial* Clear(Partial* partials, int64_t rows) const {
    std::uninitialized_fill_n(partials, rows * Width(), Partial());
    return partials;
  }

  void MergePiece(int k, int64_t rows, int64_t count, Partial* partials) const {
    const int64_t pitch = plan_.scratch.row_floats;
    const Statistic kind = plan_.statistics[k];
    const float* parts = In<float>(plan_.scratch.pieces) + pitch * k * kMaxPieceParts;
    const bool two = kind == Statistic::kExpSum || kind == Statistic::kMoments;
    for (int64_t r = 0; r < rows; ++r) {
      const Partial piece =
          Partial::OfPiece(kind,
                           {parts[r], two ? parts[pitch + r] : 0,
                            kind == Statistic::kMoments ? parts[2 * pitch + r] : 0},
                           count);
      partials[r * Width() + k].Merge(kind, piece);
    }
  }

  void Merge(const Step& step, int64_t rows, const Partial* from, Partial* to) const {
    for (const int k : step.statistics) {
      for (int64_t i = k; i < rows * Width(); i += Width())
        to[i].Merge(plan_.statistics[k], from[i]);
    }
  }

  void Finish(const Step& step, int64_t rows, const Partial* total) const {
    const int64_t pitch = plan_.scratch.row_floats;
    for (const int k : step.statistics) {
      float* parts = statistics_ + pitch * k * kMaxStatisticParts;
      for (int64_t r = 0; r < rows; ++r) {
        const auto [first, second] = total[r * Width() + k].Finish(plan_.statistics[k]);
        parts[r] = first;
        parts[pitch + r] = second;
      }
    }
  }

  const StandardFloatMode mode_;
  const StagePlan& plan_;
  const Geometry& geometry_;
  const Tiling& tiling_;
  char* const* const tensors_;
  char* const workspace_;
  const int64_t core_;
  char* const scratch_;
  const bool streams_ = !plan_.last.streaming.empty() && !RunsInPlace();
  Frame frame_;
  float* statistics_ = nullptr;  // Of the current rows.
  int64_t turn_ = 0;             // Of the outer loops.
};

// Calls work(core, dealer) for each core.
template <typename Work>
void OnEachCore(const StagePlan& plan, char* const* tensors, char* workspace, Workers* workers,
                Work work) {
  const auto task = [&plan, tensors, workspace, work,
                     dealer = Dealer(plan, workspace)](int64_t number) {
    Core core(plan, tensors, workspace, number);
    work(core, dealer);
  };
  if (plan.tiling.cores > 1 && workers != nullptr) return workers->Run(plan.tiling.cores, task);
  for (int64_t core = 0; core < plan.tiling.cores; ++core) task(core);
}

}  // namespace

void RunStage(const StagePlan& plan, char* const* tensors, char* workspace, Workers* workers) {
  const Tiling& tiling = plan.tiling;
  if (tiling.mode != Mode::kSplit) {
    return OnEachCore(plan, tensors, workspace, workers,
                      [](Core& core, const Dealer& dealer) { core.RunShare(dealer); });
  }
  const int64_t bands = (tiling.rows - 1) / tiling.tile.rows + 1;
  const auto run = [&](const Step& step) {
    OnEachCore(plan, tensors, workspace, workers,
               [&step](Core& core, const Dealer& dealer) { core.RunSegments(step, dealer); });
  };
  Core caller(plan, tensors, workspace, 0);
  for (const Step& step : plan.reducing) {
    run(step);
    for (int64_t band = 0; band < bands; ++band) caller.MergeSegments(step, band);
  }
  if (plan.last.code != nullptr) run(plan.last);
  for (int64_t band = 0; band < bands; ++band) caller.StoreRowOutputs(band);
}

}  // namespace fusewell::cpu
