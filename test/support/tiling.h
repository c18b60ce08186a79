// What must hold for every tiling.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "tiling/tiler.h"

namespace fusewell::test {

// Calls visit(first_row, first_col, Tile) for each tile of one core, in order.
template <typename Visit>
void ForEachTile(const Tiling& tiling, int64_t core, Visit visit) {
  const Cut& loop = tiling.ShareOf(core).loop;
  const auto visit_chunks = [&](int64_t row, int64_t height, int64_t first, int64_t count) {
    for (int64_t chunk = first; chunk < first + count; ++chunk) {
      visit(row, chunk * tiling.chunks.size, Tile{height, tiling.chunks.SizeOf(chunk)});
    }
  };
  for (int64_t step = 0; step < loop.count; ++step) {
    const int64_t unit = tiling.FirstUnitOf(core) + step * loop.size;
    if (tiling.mode == Tiling::Mode::kFlat) {
      visit(int64_t{0}, unit, Tile{1, loop.SizeOf(step)});
    } else if (tiling.mode == Tiling::Mode::kSplit) {
      const int64_t row = unit / tiling.segments.count * tiling.tile.rows;
      const int64_t segment = unit % tiling.segments.count;
      visit_chunks(row, std::min(tiling.tile.rows, tiling.rows - row),
                   segment * tiling.segments.size, tiling.segments.SizeOf(segment));
    } else {
      visit_chunks(unit, loop.SizeOf(step), 0, tiling.chunks.count);
    }
  }
}

// The tiles are disjoint, fill the matrix, fit their buffers, and every core has some.
inline void ExpectExactCover(const Tiling& tiling, int64_t rows, int64_t cols) {
  struct Placed {
    int64_t row;
    int64_t col;
    Tile tile;
  };
  std::vector<Placed> tiles;
  for (int64_t core = 0; core < tiling.cores; ++core) {
    const size_t before = tiles.size();
    ForEachTile(tiling, core,
                [&](int64_t row, int64_t col, Tile tile) { tiles.push_back({row, col, tile}); });
    ASSERT_TRUE(tiles.size() > before || rows * cols == 0) << "core " << core << " is idle";
  }
  if (rows * cols == 0) return;
  std::ranges::sort(tiles, {}, [](const Placed& p) { return std::pair(p.row, p.col); });
  Placed next = {0, 0, tiles[0].tile};
  for (const auto& [row, col, tile] : tiles) {
    ASSERT_TRUE(row == next.row && col == next.col) << "a tile starts at " << row << ", " << col;
    ASSERT_TRUE(col == 0 || tile.rows == next.tile.rows);
    ASSERT_TRUE(tile.rows > 0 && tile.rows <= tiling.tile.rows);
    ASSERT_TRUE(tile.cols > 0 && tile.cols <= tiling.tile.cols);
    next =
        col + tile.cols == cols ? Placed{row + tile.rows, 0} : Placed{row, col + tile.cols, tile};
  }
  EXPECT_TRUE(next.row == rows && next.col == 0) << "it ends at " << next.row << ", " << next.col;
}

inline void ExpectWithinLimits(const Tiling& tiling, const Platform& platform) {
  EXPECT_GE(tiling.cores, 1);
  EXPECT_LE(tiling.cores, platform.cores);
  EXPECT_EQ(tiling.cores, tiling.former.cores + tiling.tail.cores);
  EXPECT_EQ(tiling.tmp_bytes % platform.block_bytes, 0);
  EXPECT_EQ(tiling.fast_bytes % platform.block_bytes, 0);
  EXPECT_EQ(tiling.global_offset % platform.block_bytes, 0);
  EXPECT_EQ(tiling.partials_offset % platform.block_bytes, 0);
  if (platform.family == Family::kCpu) return;
  EXPECT_LE(tiling.fast_bytes, platform.fast_bytes);
  EXPECT_LE(tiling.tile.rows, 4095);
}

}  // namespace fusewell::test
