#include "ops/cpu/scratch.h"

#include <algorithm>
#include <utility>

#include "ops/cpu/overlap.h"
#include "ops/cpu/registers.h"
#include "ops/cpu/tmp_buffers.h"

namespace fusewell::cpu {
namespace {

constexpr int64_t kPartialBytes = sizeof(Partial);
// Per row: a piece's parts, the result's, and the state of a segment and of the whole row.
constexpr int64_t kStatisticBytes =
    (kMaxPieceParts + kMaxStatisticParts) * kFloatBytes + 2 * kPartialBytes;

// A pipeline keeps its bases twice, so that those of the tiles in flight are always side by side.
int64_t PointerBytes(const ScratchNeed& need) {
  const int64_t copies = need.depth == 1 ? 1 : 2 * need.depth;
  return RoundUp(copies * (kFirstTensorBase + need.tensors) * int64_t{sizeof(char*)}, kCacheLine);
}

Expr Padded(const char* extent) { return AlignUp(Expr::Symbol(extent), kMaxLanes); }

}  // namespace

ScratchNeed ScratchNeed::Of(const Stage& stage, const Passes& passes, bool interpreted) {
  ScratchNeed need{.tensors = static_cast<int>(stage.inputs.size() + stage.outputs.size()),
                   .statistics = static_cast<int>(passes.statistics.size())};
  const auto cover = [&](const Schedule& schedule) {
    need.tiles = std::max(need.tiles, schedule.tiles);
    need.rows = std::max(need.rows, schedule.rows);
    if (!interpreted) return;
    for (const Sweep& sweep : schedule.sweeps) {
      need.registers = std::max(need.registers, RegistersOf(sweep).CountOf(0));
    }
  };
  for (const ReducingPass& pass : passes.reducing) cover(pass.schedule);
  cover(passes.row_outputs);
  cover(passes.last);
  return need;
}

std::vector<TmpBuffer> ScratchNeed::Buffers(const Expr& tile_floats) const {
  std::vector<TmpBuffer> buffers;
  if (tiles != 0) buffers.push_back({kFloatBytes * tile_depth * tiles * tile_floats});
  if (const int64_t bytes = kFloatBytes * depth * rows + statistics * kStatisticBytes; bytes != 0) {
    buffers.push_back({bytes * Padded(kRows), MemorySpace::kFast, Lifetime::kRow});
  }
  buffers.push_back({kCacheLine + PointerBytes(*this) + registers * kRegisterFloats * kFloatBytes,
                     MemorySpace::kFast, Lifetime::kKernel});
  return buffers;
}

Expr TileFloats(bool across_rows) {
  return across_rows ? Padded(kRows) * Expr::Symbol(kCols) : Expr::Symbol(kRows) * Padded(kCols);
}

ScratchLayout::ScratchLayout(const ScratchNeed& need, Tile tile, bool across_rows)
    : row_floats(RoundUp(tile.rows, kMaxLanes)),
      row_pitch(across_rows ? 1 : RoundUp(tile.cols, kMaxLanes)),
      element_pitch(across_rows ? row_floats : 1),
      tile_floats(across_rows ? row_floats * tile.cols : tile.rows * row_pitch) {
  const auto take = [&](int64_t size) { return std::exchange(bytes, bytes + size); };
  const int64_t row_bytes = row_floats * kFloatBytes;
  next_tiles = need.tiles * tile_floats * kFloatBytes;
  next_rows = need.rows * row_bytes;
  tiles = take(need.tile_depth * next_tiles);
  rows = take(need.depth * next_rows);
  pieces = take(row_bytes * need.statistics * kMaxPieceParts);
  statistics = take(row_bytes * need.statistics * kMaxStatisticParts);
  segment_partials = take(need.statistics * row_floats * kPartialBytes);
  row_partials = take(need.statistics * row_floats * kPartialBytes);
  count = take(kCacheLine);
  bases = take(PointerBytes(need));
  registers = take(need.registers * kRegisterFloats * kFloatBytes);
}

std::vector<TmpBuffer> TmpBuffers(const Stage& stage) {
  // Any length will do that is no power of two, since those take shorter formulas.
  constexpr int64_t kLength = 3;
  const std::vector<bool> copied(stage.inputs.size(), true);
  const Passes passes = PassesOf(stage, {kLength, RowsAre::kWhole, copied});
  const ScratchNeed whole = ScratchNeed::Of(stage, passes, true);
  ScratchNeed most = whole;
  const ScratchNeed streamed =
      ScratchNeed::Of(stage, PassesOf(stage, {kLength, RowsAre::kStreamed, copied}), true);
  most.tiles = std::max(most.tiles, streamed.tiles);
  most.statistics = streamed.statistics;
  // An extent that turns out to be 1 makes values per row of those per element, and they are then
  // kept and not recomputed. Constants that become known take other formulas.
  const int instructions = static_cast<int>(stage.program.code.size());
  most.rows = std::max(most.rows, streamed.rows) + most.tensors + instructions;
  most.registers = std::max(most.registers, streamed.registers) + most.tensors + 4;
  // Any tensor may have strides that must be staged.
  most.tiles += static_cast<int>(
      stage.outputs.size() + std::ranges::count_if(stage.program.code, [](const Instruction& step) {
        return step.op == Op::kInput && step.level == Level::kElement;
      }));
  // Or none is, and the sweeps are pipelined. That needs no registers, and its bases take less
  // room.
  const int depth = static_cast<int>(std::min(passes.last.sweeps.size(), kMostPipelinedSweeps));
  most.tiles = std::max(most.tiles, depth * whole.tiles);
  most.rows = std::max(most.rows, depth * whole.rows);
  return most.Buffers(Max(TileFloats(false), TileFloats(true)));
}

}  // namespace fusewell::cpu
