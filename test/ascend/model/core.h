// The state of one core: its UB, which bits of it are initialised, and who owns each buffer.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "test/ascend/model/calls.h"
#include "test/ascend/model/npu.h"

namespace npu {

inline constexpr int64_t kBlock = 32;
inline constexpr uint8_t kAllBits = 0xff;

inline void Require(bool holds, const char* fault) {
  if (!holds) throw Fault(fault);
}

// Who touches the UB. Only a queue orders them against each other.
enum class Pipe : uint8_t { kCopyIn, kVector, kCopyOut };

struct Core {
  enum class State : uint8_t { kFree, kAllocated, kEnqueued, kDequeued };
  struct Buffer {
    int queue;
    int64_t begin;
    int64_t end;
    State state = State::kFree;
  };
  struct Queue {
    Position position;
    int depth;
    std::deque<int> free;
    std::deque<int> enqueued;
  };

  // Fails unless `pipe` may now touch that many bytes from `at`.
  void CheckAccess(Local at, int64_t bytes, Pipe pipe, int64_t alignment = kBlock) const;

  std::vector<uint8_t> ub = std::vector<uint8_t>(kUbBytes);
  std::vector<uint8_t> initialised = std::vector<uint8_t>(kUbBytes);  // A bit for each bit.
  std::vector<Buffer> buffers;
  std::vector<Queue> queues;
  int64_t index = 0;
  int syncs = 0;
  bool mixed_task = false;
};

Core& CurrentCore();

}  // namespace npu
