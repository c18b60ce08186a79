// The machines that work is tiled for.
//
// This folder is also compiled into Ascend packages: C++17, no dependencies.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
  // Whether a copy may end inside a block. If not, no two cores may write to one block.
  bool has_padded_copy = true;
  int64_t system_workspace_bytes = 0;  // What CANN's libraries take from the start of a workspace.
};

inline constexpr Family kFamilies[] = {Family::kCpu, Family::kAscend310P, Family::kAscend910,
                                       Family::kAscend910B, Family::kAscend950};

// "CPU", "Ascend310P", "Ascend910", "Ascend910B", "Ascend950"
std::string_view NameOf(Family family);
std::optional<Family> ParseFamily(std::string_view name);

// The CPUs that this process may run on.
int AvailableCpus();
// This machine, with that many threads.
Platform HostCpu(int64_t cores);
// `ub_bytes` is the whole UB, as the SoC's .ini gives it. The reserved part is taken off here.
Platform AscendPlatform(std::string name, Family family, int64_t cores, int64_t ub_bytes);

// "CPU" with all its threads, or an SoC such as "Ascend910B4", in any case; "Ascend" is optional.
std::optional<Platform> FindPlatform(std::string_view name, std::string* error = nullptr);
std::vector<std::string> PlatformNames();

}  // namespace fusewell
