// A strict model of a 910B's vector cores, written from the documentation of the calls that the
// generated kernels make. It says nothing about speed, and its arithmetic is IEEE's.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <vector>

namespace npu {

inline constexpr int64_t kUbBytes = 196608;
inline constexpr int64_t kReservedUb = 188416;  // Select's scratch starts here.
inline constexpr int64_t kSystemWorkspace = 16 << 20;

// A broken rule. The message starts with its kind: "UB overflow", "reserved UB", "misaligned",
// "length limit", "out of bounds", "overlap", "queue misuse", "uninitialised" or "race".
class Fault : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A piece of global memory. Each byte of an output must be written exactly once.
struct Memory {
  enum class Use : uint8_t { kInput, kOutput, kWorkspace };

  Use use = Use::kInput;
  void* data = nullptr;
  int64_t size = 0;
};

struct Counts {
  std::vector<int64_t> read;  // Bytes, for each piece of memory.
  std::vector<int64_t> written;
  int64_t tmp_bytes = 0;  // The most that a core took for TBufs.
  int queue_buffers = 0;  // The most that a queue had.
};

struct Grid {
  int cores = 1;
  uint64_t tiling_key = 0;
  bool all_at_once = false;  // Batch mode, without which cores must not wait for each other.
};

// Runs `kernel` once for each core. Throws a Fault.
Counts Launch(const Grid& grid, const std::vector<Memory>& memory,
              const std::function<void()>& kernel);

}  // namespace npu
