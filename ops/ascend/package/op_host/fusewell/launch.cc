#include "launch.h"

#include <algorithm>
#include <utility>

namespace fusewell::host {
namespace {

using device::kLaneLoop;
using device::kLineLoop;
using device::Layout;

constexpr int kNoLoop = -1;  // A role that is left to a loop of extent 1.
// At the end of each queue's buffer. A comparison may read to the end of a repeat behind the last
// input, and the statistics of rows that cores share go out as floats.
constexpr int64_t kSlackBytes = int64_t{4} * device::kRepeatFloats;

int64_t RoundUp(int64_t n, int64_t unit) { return (n + unit - 1) / unit * unit; }

int64_t AlignOf(int64_t narrowest) {
  return std::max<int64_t>(device::kBlockBytes / narrowest, device::kBlockFloats);
}

bool IsChunked(const Tiling& tiling) { return tiling.mode >= Tiling::Mode::kStreamed; }

// Drops loops of extent 1 and joins neighbours that every operand walks as one.
Nest Merged(const Nest& nest) {
  Nest merged = nest;
  merged.loops.clear();
  for (Nest::Operand& operand : merged.operands) operand.strides.clear();
  for (size_t i = 0; i < nest.loops.size(); ++i) {
    Nest::Loop loop = nest.loops[i];
    if (loop.extent == 1) continue;
    bool joins = !merged.loops.empty() && merged.loops.back().reduced == loop.reduced;
    for (size_t k = 0; joins && k < nest.operands.size(); ++k) {
      joins = merged.operands[k].strides.back() == nest.operands[k].strides[i] * loop.extent;
    }
    if (joins) {
      loop.extent *= merged.loops.back().extent;
      merged.loops.pop_back();
    }
    merged.loops.push_back(loop);
    for (size_t k = 0; k < nest.operands.size(); ++k) {
      if (joins) merged.operands[k].strides.pop_back();
      merged.operands[k].strides.push_back(nest.operands[k].strides[i]);
    }
  }
  return merged;
}

// Whether one burst can follow a loop in every operand, or in every per-row operand.
bool IsDense(const Nest& nest, int loop, bool only_per_row) {
  return std::all_of(nest.operands.begin(), nest.operands.end(), [&](const Nest::Operand& operand) {
    return (only_per_row && !operand.per_row) || operand.strides[loop] <= 1;
  });
}

// The longest loop that suits, which makes the fullest tiles.
template <typename Suits>
int Longest(const Nest& nest, Suits suits) {
  int best = kNoLoop;
  for (int loop = 0; loop < static_cast<int>(nest.loops.size()); ++loop) {
    if (suits(loop) && (best == kNoLoop || nest.loops[loop].extent >= nest.loops[best].extent)) {
      best = loop;
    }
  }
  return best;
}

// The layout, and the loops in the order of TilingData::extents.
std::pair<Layout, std::vector<int>> AssignRoles(const Nest& nest) {
  const auto reduced = [&](int loop) { return loop != kNoLoop && nest.loops[loop].reduced; };
  const int lanes = Longest(nest, [&](int loop) { return IsDense(nest, loop, false); });
  int lines =
      Longest(nest, [&](int loop) { return loop != lanes && reduced(loop) == nest.reduces; });
  Layout layout = !nest.reduces ? Layout::kFlat : reduced(lanes) ? Layout::kWhole : Layout::kAcross;
  if (layout == Layout::kWhole && lines == kNoLoop) {
    layout = Layout::kAlong;
    lines = Longest(nest, [&](int loop) { return loop != lanes && IsDense(nest, loop, true); });
  }
  std::vector<int> order = {lanes, lines};
  for (const bool kind : {false, true}) {
    for (int loop = static_cast<int>(nest.loops.size()) - 1; loop >= 0; --loop) {
      if (loop != lanes && loop != lines && reduced(loop) == kind) order.push_back(loop);
    }
  }
  return {layout, order};
}

Queue::Holds HoldsOf(const Nest::Operand& operand, const device::OperandTiling& tiling,
                     Layout layout) {
  if (operand.per_row) return Queue::Holds::kRows;
  return layout == Layout::kAlong && tiling.strides[kLineLoop] == 0 ? Queue::Holds::kCols
                                                                    : Queue::Holds::kTile;
}

// The work as the tiler sees it: a matrix that includes the lanes which pad each line.
void SetExtents(const device::TilingData& data, bool mixed_types, Work& work, Policy& policy) {
  const int64_t lanes = data.extents[kLaneLoop];
  const int64_t lines = data.extents[kLineLoop];
  const int64_t pitch = RoundUp(lanes, data.align);
  int64_t outer = 1;
  for (int i = 0; i < data.outer_kept; ++i) outer *= data.extents[device::kOuterLoops + i];
  switch (static_cast<Layout>(data.layout)) {
    case Layout::kFlat:
      work.cols = outer * lines * lanes;
      return;
    case Layout::kAlong:
      work.rows = outer * lines;
      work.cols = mixed_types ? pitch : lanes;  // Else the tiler pads each line just so.
      policy.most.rows = std::clamp<int64_t>(lines, 1, policy.most.rows);
      break;
    case Layout::kAcross:
      work.rows = outer * pitch;
      work.cols = lines;
      work.transposed = true;
      policy.unit = {data.align, 1};
      policy.most.rows = std::max<int64_t>(pitch, data.align);
      break;
    case Layout::kWhole:
      work.rows = outer;
      work.cols = lines * pitch;
      policy.most.rows = 1;
      break;
  }
  work.cols = std::max<int64_t>(work.cols, 1);  // No buffer may be empty.
}

// Gives each operand its part of a queue's buffer.
void ShareBuffers(const Nest& nest, const Work& work, device::TilingData& data) {
  int64_t ends[2] = {0, 0};
  for (size_t k = 0; k < nest.operands.size(); ++k) {
    const Queue& queue = work.queues[k];
    const int64_t rows = queue.holds == Queue::Holds::kCols ? 1 : data.tile_rows;
    const int64_t cols = queue.holds == Queue::Holds::kRows ? 1 : data.tile_cols;
    int64_t& end = ends[nest.operands[k].is_output ? 1 : 0];
    data.operands[k].offset = end;
    end += RoundUp(rows * cols * queue.element_bytes, device::kBlockBytes);
  }
  data.in_bytes = static_cast<int32_t>(ends[0] + kSlackBytes);
  data.out_bytes = static_cast<int32_t>(ends[1] + kSlackBytes);
}

// The data for a tiling, or nothing if the kernel cannot share rows among cores as it asks.
std::optional<Launch> Complete(const Nest& nest, const Arrangement& arranged,
                               const Tiling& tiling) {
  const Work& work = arranged.work;
  device::TilingData data = arranged.data;
  data.former_cores = tiling.former.cores;
  data.former_units = tiling.former.loop.total;
  data.tail_units = tiling.tail.loop.total;
  data.segments = 1;
  data.tile_rows = tiling.tile.rows;
  data.tile_cols = work.transposed ? tiling.tile.cols : RoundUp(tiling.tile.cols, data.align);
  data.buffers = tiling.buffers;
  const bool whole = !IsChunked(tiling) && data.outer_reduced == 0 && data.row_length != 0;
  data.streamed = whole ? 0 : 1;
  ShareBuffers(nest, work, data);
  const Bindings tile = {{kRows, tiling.tile.rows}, {kCols, tiling.tile.cols}};
  data.tile_tmp_bytes = static_cast<int32_t>(work.tmp[0].size.Evaluate(tile).value_or(0));
  data.row_tmp_bytes = static_cast<int32_t>(work.tmp[1].size.Evaluate(tile).value_or(0));
  if (tiling.mode != Tiling::Mode::kSplit) return Launch{tiling, data};

  data.segments = tiling.segments.count;
  data.former_cores = work.rows / data.tile_rows;
  data.former_units = data.tile_rows;
  data.tail_units = work.rows % data.tile_rows;
  // Each core must have one tile's rows, and room for the statistics of all who share them.
  const int64_t pitch = RoundUp(data.extents[kLaneLoop], data.align);
  const bool straddles = work.transposed && work.rows != pitch && pitch % data.tile_rows != 0;
  const int64_t partials = 4 * data.segments * RoundUp(data.tile_rows, device::kBlockFloats);
  if (straddles || partials > data.in_bytes || data.row_length < data.segments) return std::nullopt;
  return Launch{tiling, data};
}

std::nullopt_t Fail(std::string* error, std::string message) {
  *error = std::move(message);
  return std::nullopt;
}

}  // namespace

Dims StridesOf(const Dims& shape, const Axes& axes, const std::vector<Nest::Loop>& loops) {
  Dims strides(loops.size());
  int64_t stride = 1;
  for (size_t dim = axes.size(); dim-- > 0;) {
    if (shape[dim] == 1) continue;
    for (auto loop = axes[dim].rbegin(); loop != axes[dim].rend(); ++loop) {
      strides[*loop] = stride;
      // Arrange refuses a nest whose size overflows.
      __builtin_mul_overflow(stride, std::max<int64_t>(loops[*loop].extent, 1), &stride);
    }
  }
  return strides;
}

std::vector<TmpBuffer> TmpBuffersOf(Slots slots, int64_t narrowest) {
  // A comparison reads whole repeats, so each slot ends on one.
  const auto bytes = [](const Expr& floats) { return 4 * AlignUp(floats, device::kRepeatFloats); };
  const Expr rows = Expr::Symbol(kRows);
  return {{slots.tiles * bytes(rows * AlignUp(Expr::Symbol(kCols), AlignOf(narrowest)))},
          {slots.rows * bytes(rows), MemorySpace::kFast, Lifetime::kRow},
          {device::kSpreadBytes}};
}

std::optional<Arrangement> Arrange(const Nest& given, const Policy& policy, std::string* error) {
  int64_t elements = 8;  // Of the widest type, and with room for padding.
  for (const Nest::Loop& loop : given.loops) {
    if (__builtin_mul_overflow(elements, std::max<int64_t>(loop.extent, 1), &elements) ||
        elements > INT64_MAX / device::kBlockBytes) {
      return Fail(error, "the size overflows 64 bits");
    }
  }
  const Nest nest = Merged(given);
  const auto [layout, order] = AssignRoles(nest);
  if (order.size() > device::kMaxLoops) {
    return Fail(error, "it has more than " + std::to_string(device::kMaxLoops) + " loops");
  }
  if (nest.operands.size() > device::kMaxOperands) {
    return Fail(error, "it has more than " + std::to_string(device::kMaxOperands) + " operands");
  }

  Arrangement result = {{}, policy, {}};
  device::TilingData& data = result.data;
  data.layout = static_cast<int32_t>(layout);
  data.row_length = 1;
  for (size_t i = 0; i < order.size(); ++i) {
    const Nest::Loop loop = order[i] == kNoLoop ? Nest::Loop() : nest.loops[order[i]];
    data.extents[i] = loop.extent;
    if (loop.reduced) data.row_length *= loop.extent;
    if (i >= device::kOuterLoops) ++(loop.reduced ? data.outer_reduced : data.outer_kept);
    for (size_t k = 0; order[i] != kNoLoop && k < nest.operands.size(); ++k) {
      data.operands[k].strides[i] = nest.operands[k].strides[order[i]];
    }
  }

  Work& work = result.work;
  int64_t narrowest = 4;
  int64_t widest = 0;
  for (size_t k = 0; k < nest.operands.size(); ++k) {
    const Nest::Operand& operand = nest.operands[k];
    work.queues.push_back({operand.element_bytes, HoldsOf(operand, data.operands[k], layout)});
    if (operand.per_row) continue;
    narrowest = std::min(narrowest, operand.element_bytes);
    widest = std::max(widest, operand.element_bytes);
  }
  work.queues.insert(work.queues.end(), 2, {kSlackBytes, Queue::Holds::kScalar});
  work.partial_bytes = 4 * int64_t{nest.slots.partials};
  work.reduces = nest.reduces;
  work.tmp = TmpBuffersOf(nest.slots, narrowest);
  work.type_key = nest.type_key;
  data.align = static_cast<int32_t>(AlignOf(narrowest));
  SetExtents(data, narrowest != widest, work, result.policy);
  return result;
}

std::optional<Launch> PlanLaunch(const Nest& nest, const Platform& platform, const Policy& policy,
                                 std::string* error) {
  if (!platform.has_padded_copy) {
    return Fail(error, platform.name + " has no DataCopyPad, which the kernels need");
  }
  std::optional<Arrangement> arranged = Arrange(nest, policy, error);
  if (!arranged) return std::nullopt;
  Work& work = arranged->work;
  Policy& cut = arranged->policy;
  std::optional<Tiling> tiling = TileWork(work, platform, cut, error);
  if (tiling && work.transposed && IsChunked(*tiling)) {
    // Narrow tiles only served to hold whole rows. Wider ones make longer bursts.
    cut.unit.rows = std::min<int64_t>(device::kRepeatFloats, cut.most.rows);
    tiling = TileWork(work, platform, cut, error);
  }
  if (!tiling) return std::nullopt;
  if (std::optional<Launch> launch = Complete(nest, *arranged, *tiling)) return launch;
  work.partial_bytes = 0;  // Keeps each row on one core.
  tiling = TileWork(work, platform, cut, error);
  return tiling ? Complete(nest, *arranged, *tiling) : std::nullopt;
}

}  // namespace fusewell::host
