// An op's need for scratch memory, as a function of the tile.
#pragma once

#include <cstdint>

#include "graph/expr.h"

namespace fusewell {

enum class MemorySpace : uint8_t {
  kFast,    // Per core: the UB, or cache-resident scratch.
  kGlobal,  // The workspace that all cores share.
};

enum class Lifetime : uint8_t {
  kTile,    // Dead between tiles.
  kRow,     // Carried over the tiles of one row.
  kKernel,  // Lives for the whole call.
};

// The symbols of a region's tile: `rows` independent rows of `cols` reduced elements each. A tile
// with no reduction has one row.
inline constexpr const char* kRows = "rows";
inline constexpr const char* kCols = "cols";

struct TmpBuffer {
  Expr size;  // In bytes.
  MemorySpace space = MemorySpace::kFast;
  Lifetime lifetime = Lifetime::kTile;
};

}  // namespace fusewell
