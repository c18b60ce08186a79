// Splits work over cores and fast memory. One tiler serves every op, region and platform.
//
// Work is a matrix of `rows` by `cols` elements. The tiler picks the largest tile whose operand
// queues and tmp buffers fit, and deals units of work out to cores:
//
//   mode       a tile is                 a unit is
//   kFlat      a run of elements         an element
//   kRows      some whole rows           a row
//   kStreamed  a chunk of some rows      a row
//   kSplit     a chunk of some rows      one segment of one tile's rows; segments vary fastest
//
// This folder is also compiled into Ascend packages: C++17, no dependencies.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tiling/platform.h"
#include "tiling/tmp_buffer.h"

namespace fusewell {

struct Tile {
  int64_t rows = 0;
  int64_t cols = 0;
};

// A tensor that passes through fast memory. Each of its rows there is padded to a block.
struct Queue {
  enum class Holds : uint8_t {
    kTile,    // rows x cols elements.
    kRows,    // One element per row: a mean.
    kCols,    // One row, whatever the tile's height: a LayerNorm's scale.
    kScalar,  // One element.
  };
  int64_t element_bytes = 4;
  Holds holds = Holds::kTile;
};

struct Work {
  int64_t rows = 1;
  int64_t cols = 0;
  // Whether each row is reduced. If not, and there is one row, the work is flat.
  bool reduces = false;
  // Whether neighbouring rows are neighbours in memory, as in a softmax over an inner axis. A tile
  // is then stored column by column, and each column is padded. Set Policy::unit to suit.
  bool transposed = false;
  std::vector<Queue> queues;
  // In kRows and kCols: the tile's for a fast buffer, the whole work's for a global one. No size
  // may shrink as the tile grows.
  std::vector<TmpBuffer> tmp;
  // What takes the place of `tmp` when rows come in chunks, if that differs.
  std::optional<std::vector<TmpBuffer>> streamed_tmp;
  // What one segment of one row leaves in the workspace for merging. 0 keeps a reduced row on one
  // core.
  int64_t partial_bytes = 0;
  int64_t type_key = 0;  // CANN's number for the main element type.
  bool has_bf16 = false;
  // The caller's tile; 0 leaves an extent to the tiler. One that does not fit the UB is an error.
  Tile wish;
};

// How an op or a back end likes its work cut. Counts are in elements of the whole work.
struct Policy {
  static constexpr int64_t kNever = INT64_MAX;

  Tile unit = {1, 64};  // A tile that the tiler cuts is a multiple of this.
  Tile most = {kNever, kNever};
  // Tiles grow only to this many bytes, but one row may take all of fast memory before it streams.
  int64_t comfort_bytes = kNever;
  // If not 0, a flat tile is at most fast_bytes / budget elements: single-, then double-buffered.
  int64_t budget[2] = {0, 0};
  bool budget_rounds_up = false;

  int64_t one_core_up_to = 0;
  int64_t least_per_core = 1;
  // With 1, former cores take one element more than tail cores. With more, every core takes the
  // same multiple of it and one tail core takes the rest. For flat work; rows go by unit.rows.
  int64_t share_unit = 1;
  int64_t double_buffer_above = kNever;

  bool key_has_buffering = true;
  bool system_workspace = false;  // Ask for it always, not only for cores that must synchronise.
};

Policy DefaultPolicy(Family family);

// `total` things in `count` runs: all of `size` but the last.
struct Cut {
  int64_t total = 0;
  int64_t size = 0;
  int64_t count = 0;
  int64_t last = 0;

  static Cut Of(int64_t total, int64_t most) {
    if (total == 0) return {};
    const int64_t size = std::min(total, most);
    const int64_t count = (total - 1) / size + 1;
    return {total, size, count, total - (count - 1) * size};
  }
  int64_t SizeOf(int64_t run) const { return run + 1 == count ? last : size; }
};

// Cores that do alike: each takes loop.total units, in loop.count steps.
struct Share {
  int64_t cores = 0;
  Cut loop;
};

struct Tiling {
  enum class Mode : uint8_t { kFlat, kRows, kStreamed, kSplit };

  Mode mode = Mode::kFlat;
  int64_t rows = 0;
  int64_t cores = 0;  // CANN's block dim. Empty work has one core, with no units.
  Share former;       // The first cores.
  Share tail;         // The others.
  int64_t block = 0;  // Units from one former core's start to the next.

  Tile tile;     // What buffers are sized for.
  Tile largest;  // What would fit, had a core that much to do.
  // A row in tiles, and those in segments. Neither is set for flat work. On the CPU neither
  // depends on the number of cores, so a kernel that reduces each segment and merges the segments
  // in order gets the same bits in kStreamed and kSplit.
  Cut chunks;
  Cut segments;
  int buffers = 1;  // Per queue.

  // type_key + 256 * (double-buffered) + 512 * (rows come in chunks) + 1024 * (rows are split)
  int64_t key = 0;
  int64_t tmp_bytes = 0;   // Per core: the fast tmp buffers, each padded to a block.
  int64_t fast_bytes = 0;  // Per core: those and the queues.
  // In order: the system's part (Ascend) or tmp_bytes for each core (CPU); the global tmp buffers;
  // in kSplit, partial_bytes for each segment of each row. Each part starts on a block.
  int64_t workspace_bytes = 0;
  int64_t global_offset = 0;
  int64_t partials_offset = 0;

  const Share& ShareOf(int64_t core) const { return core < former.cores ? former : tail; }
  int64_t FirstUnitOf(int64_t core) const {
    const int64_t formers = std::min(core, former.cores);
    return formers * former.loop.total + (core - formers) * tail.loop.total;
  }
};

// Nothing, and a sentence in `error`, if a size overflows, the platform lacks the type, or no tile
// fits the UB. A cache is no hard limit, so on the CPU the smallest tile is taken even so.
std::optional<Tiling> TileWork(const Work& work, const Platform& platform, const Policy& policy,
                               std::string* error = nullptr);

}  // namespace fusewell
