// From a nest of loops to what a kernel is launched with: which loops a tile runs over, its size,
// and each core's share.
//
// This folder is compiled both into Fusewell and into the packages it writes: C++17, no
// dependencies.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "../../op_kernel/fusewell/tiling_data.h"
#include "tiling/tiler.h"

namespace fusewell::host {

using Dims = std::vector<int64_t>;
using Loops = std::vector<int>;
// For each dimension of a tensor, the loops that run over it, outermost first.
using Axes = std::vector<Loops>;

// How many values of each kind a kernel keeps in the UB at once.
struct Slots {
  int tiles = 0;
  int rows = 0;
  int partials = 0;  // And how many it leaves in the workspace for the cores that share a row.
};

struct Nest {
  struct Loop {
    int64_t extent = 1;
    bool reduced = false;
  };
  struct Operand {
    bool is_output = false;
    bool per_row = false;
    int64_t element_bytes = 4;
    Dims strides;  // For each loop, in elements; 0 where the operand is broadcast.
  };

  bool reduces = false;     // Even if no loop is reduced, as over an axis of extent 1.
  std::vector<Loop> loops;  // Outermost first.
  std::vector<Operand> operands;
  Slots slots;
  int64_t type_key = 0;  // As Work::type_key.
};

// The strides of a dense tensor. It is broadcast along the loops of a dimension that is 1.
Dims StridesOf(const Dims& shape, const Axes& axes, const std::vector<Nest::Loop>& loops);

// The scratch of a kernel: its tiles, its row values, and what spreads the one over the other.
// `narrowest` is the smallest element, in bytes, of the operands that are not per row.
std::vector<TmpBuffer> TmpBuffersOf(Slots slots, int64_t narrowest);

// A nest with its loops given their roles, ready for the tiler.
struct Arrangement {
  Work work;
  Policy policy;
  device::TilingData data;  // Without what the tiler decides.
};

// `policy` is adjusted to what the layout needs. These fail with a sentence in `error`.
std::optional<Arrangement> Arrange(const Nest& nest, const Policy& policy, std::string* error);

struct Launch {
  Tiling tiling;
  device::TilingData data;
};

std::optional<Launch> PlanLaunch(const Nest& nest, const Platform& platform, const Policy& policy,
                                 std::string* error);

}  // namespace fusewell::host
