#include "tiling/tiler.h"

#include <gmock/gmock.h>

#include <random>
#include <string>

#include "test/support/tiling.h"

namespace fusewell {
namespace {

using Mode = Tiling::Mode;
using testing::HasSubstr;

// One tensor in, one out, and `tiles` of floats for scratch.
Work Rows(int64_t rows, int64_t cols, int64_t tiles = 1) {
  return {.rows = rows,
          .cols = cols,
          .reduces = true,
          .queues = {{4}, {4}},
          .tmp = {{4 * tiles * Expr::Symbol(kRows) * AlignUp(Expr::Symbol(kCols), 8)}},
          .partial_bytes = 32};
}

Tiling Tiled(const Work& work, const Platform& platform) {
  std::string error;
  const std::optional<Tiling> tiling =
      TileWork(work, platform, DefaultPolicy(platform.family), &error);
  EXPECT_EQ(error, "");
  return tiling.value();
}
Tiling Tiled(const Work& work) { return Tiled(work, FindPlatform("910B4").value()); }

std::string Refusal(const Work& work, const char* soc = "910B4") {
  const Platform platform = FindPlatform(soc).value();
  std::string error;
  EXPECT_FALSE(TileWork(work, platform, DefaultPolicy(platform.family), &error));
  return error;
}

TEST(Tiler, TakesTheLargestTileWhoseBuffersFit) {
  // A row of 256 floats takes 1 KiB in each of four queue buffers, and in each tmp tile.
  EXPECT_EQ(Tiled(Rows(100000, 256, 1)).tile.rows, 188416 / (5 * 1024));
  EXPECT_EQ(Tiled(Rows(100000, 256, 4)).tile.rows, 188416 / (8 * 1024));
  EXPECT_EQ(Tiled(Rows(100000, 256, 4)).fast_bytes, 188416);
}

TEST(Tiler, GivesUpDoubleBufferingBeforeItStreams) {
  const Tiling held = Tiled(Rows(100, 15000));
  EXPECT_EQ(held.mode, Mode::kRows);
  EXPECT_EQ(held.buffers, 1);
  const Tiling streamed = Tiled(Rows(100, 16000));
  EXPECT_EQ(streamed.mode, Mode::kStreamed);
  EXPECT_EQ(streamed.buffers, 2);
  EXPECT_EQ(streamed.key, 256 + 512);
}

TEST(Tiler, SplitsFewLongRowsOverCores) {
  Work work = Rows(2, 1 << 22);
  const Tiling split = Tiled(work);
  EXPECT_EQ(split.mode, Mode::kSplit);
  EXPECT_EQ(split.cores, 40);
  EXPECT_EQ(split.workspace_bytes, (16 << 20) + 40 * 32);
  work.partial_bytes = 0;
  EXPECT_EQ(Tiled(work).cores, 2);
}

TEST(Tiler, CutsRowsAlikeForAnyNumberOfThreads) {
  const Tiling one = Tiled(Rows(3, 5000001), HostCpu(1));
  for (const int threads : {2, 7, 64}) {
    const Tiling many = Tiled(Rows(3, 5000001), HostCpu(threads));
    EXPECT_EQ(many.cores, threads);
    EXPECT_EQ(many.chunks.size, one.chunks.size);
    EXPECT_EQ(many.segments.size, one.segments.size);
  }
}

TEST(Tiler, CountsPast32Bits) {
  const int64_t count = (int64_t{1} << 33) + 5;
  const Tiling tiling = Tiled({.cols = count, .queues = {{4}}});
  EXPECT_EQ(tiling.FirstUnitOf(tiling.cores), count);
}

TEST(Tiler, GivesEmptyWorkOneIdleCore) {
  for (const Work& work : {Rows(0, 8), Work{.cols = 0, .queues = {{4}}}}) {
    const Tiling tiling = Tiled(work);
    EXPECT_EQ(tiling.cores, 1);
    EXPECT_EQ(tiling.former.loop.count, 0);
    EXPECT_EQ(tiling.workspace_bytes, 0);
  }
}

TEST(Tiler, RefusesRatherThanCaps) {
  EXPECT_THAT(Refusal(Rows(int64_t{1} << 31, int64_t{1} << 31)), HasSubstr("overflows"));
  EXPECT_THAT(Refusal(Rows(-1, 8)), HasSubstr("negative"));
  EXPECT_THAT(Refusal(Rows(8, 1000, 1000)), HasSubstr("Ascend910B4 has 188416"));
  Work wished = Rows(100000, 256);
  wished.wish = {1000, 256};
  EXPECT_THAT(Refusal(wished), HasSubstr("a tile of 1000 x 256 needs"));
  wished.wish = {1, 30};
  EXPECT_THAT(Refusal(wished), HasSubstr("multiple of 8"));
}

TEST(Tiler, NamesATypeThatTheSocLacks) {
  Work work = Rows(8, 8);
  work.has_bf16 = true;
  EXPECT_THAT(Refusal(work, "310P"), HasSubstr("Ascend310P has no bf16"));
  EXPECT_THAT(Refusal(work, "910"), HasSubstr("Ascend910 has no bf16"));
}

TEST(Tiler, CoversRandomWorkOnceWithinTheLimits) {
  std::mt19937_64 random(1);
  auto pick = [&](int64_t count) { return static_cast<int64_t>(random() % count); };
  auto extent = [&](int64_t bits) { return pick(int64_t{2} << pick(bits)); };
  const std::vector<std::string> names = PlatformNames();
  int modes[4] = {};
  for (int trial = 0; trial < 4000 && !HasFailure(); ++trial) {
    const Platform platform =
        pick(3) == 0 ? HostCpu(1 + pick(9)) : FindPlatform(names[pick(std::ssize(names))]).value();
    const int64_t row_bits = 1 + pick(18);
    Work work = Rows(pick(4) == 0 ? 1 : extent(row_bits), extent(24 - row_bits), pick(6));
    work.reduces = pick(3) != 0;
    work.partial_bytes = 32 * pick(3);
    const int64_t bytes = 1 << pick(4);
    work.queues.push_back({bytes, static_cast<Queue::Holds>(pick(4))});
    if (pick(8) == 0) work.wish = {1 + pick(4), 256 * (1 + pick(4))};
    SCOPED_TRACE(testing::Message() << "trial " << trial << ": " << work.rows << " x " << work.cols
                                    << " on " << platform.name);

    const Tiling tiling = Tiled(work, platform);
    ++modes[static_cast<int>(tiling.mode)];
    test::ExpectExactCover(tiling, work.rows, work.cols);
    test::ExpectWithinLimits(tiling, platform);
    if (work.rows * work.cols == 0) continue;
    const Bindings tile = {{kRows, tiling.tile.rows}, {kCols, tiling.tile.cols}};
    EXPECT_GE(tiling.tmp_bytes, work.tmp[0].size.Evaluate(tile));
    EXPECT_GE(tiling.fast_bytes,
              tiling.tmp_bytes + tiling.buffers * 8 * tiling.tile.rows * tiling.tile.cols);
    if (platform.family == Family::kCpu) {
      EXPECT_GE(tiling.workspace_bytes, tiling.cores * tiling.tmp_bytes);
      continue;
    }
    for (int64_t core = 0; core < tiling.cores; ++core) {
      bool first = true;
      test::ForEachTile(tiling, core, [&](int64_t row, int64_t col, Tile /*tile*/) {
        EXPECT_EQ(col * bytes % 32, 0);
        if (std::exchange(first, false) && !platform.has_padded_copy) {
          EXPECT_EQ((row * work.cols + col) * bytes % 32, 0) << "two cores share a block";
        }
      });
    }
  }
  EXPECT_THAT(modes, testing::Each(testing::Gt(20)));
}

}  // namespace
}  // namespace fusewell
