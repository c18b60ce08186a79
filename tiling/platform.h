// The machines that work is tiled for.
//
// This folder is also compiled into Ascend packages: C++17, no dependencies.
#pragma once

#include <cstdint>
#include <string>

namespace fusewell {

// Machines of one family share their kernels and their tmp-buffer formulas.
enum class Family : uint8_t { kCpu, kAscend310P, kAscend910, kAscend910B, kAscend950 };

struct Platform {
  std::string name;
  Family family = Family::kCpu;
  int64_t cores = 1;
  int64_t fast_bytes = 0;   // Per core: the cache that a tile should fit, or the usable UB.
  int64_t block_bytes = 0;  // A row in fast memory starts on a multiple of this.
  bool has_bf16 = true;
};

}  // namespace fusewell
