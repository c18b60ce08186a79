// The cores of a launch, and the global memory that they share.
#include <algorithm>
#include <barrier>
#include <cstring>
#include <exception>
#include <mutex>
#include <thread>

#include "test/ascend/model/core.h"

namespace npu {
namespace {

constexpr int kMaxCores = 48;

// For each byte: 0, or who wrote it and after how many SyncAll calls.
using Stamp = uint16_t;
Stamp StampOf(const Core& core) { return static_cast<Stamp>(core.syncs << 8 | (core.index + 1)); }

struct Device {
  const Grid& grid;
  const std::vector<Memory>& memory;
  std::vector<std::vector<Stamp>> stamps;
  Counts counts;
  // Cores that wait for each other get a thread each, and take turns.
  std::mutex turn;
  std::barrier<> barrier{grid.cores};
  int syncs = -1;
};

Device* device = nullptr;
thread_local Core* current = nullptr;

// A kernel may not touch the system's part of the workspace.
int64_t FirstByteOf(const Memory& memory) {
  return memory.use == Memory::Use::kWorkspace ? std::min(kSystemWorkspace, memory.size) : 0;
}

// The piece of memory that holds these bytes, and their position in it.
std::pair<size_t, int64_t> Find(const void* start, int64_t bytes) {
  for (size_t i = 0; i < device->memory.size(); ++i) {
    const Memory& memory = device->memory[i];
    const int64_t offset =
        reinterpret_cast<intptr_t>(start) - reinterpret_cast<intptr_t>(memory.data);
    if (offset >= FirstByteOf(memory) && offset + bytes <= memory.size) {
      return {i, offset - FirstByteOf(memory)};
    }
  }
  throw Fault("out of bounds: a copy leaves its tensor in global memory");
}

// Returns the distance between two bursts in the UB.
int64_t CheckBursts(Local local, const Bursts& bursts, Pipe pipe) {
  Require(bursts.count >= 1 && bursts.count <= 4095, "length limit: DataCopyPad's blockCount");
  Require(bursts.bytes >= 1 && bursts.bytes <= 2097151, "length limit: DataCopyPad's blockLen");
  Require(bursts.bytes % bursts.element_bytes == 0, "misaligned: a copy ends inside an element");
  const int64_t padded = (bursts.bytes + kBlock - 1) / kBlock * kBlock;
  const int64_t step = padded + bursts.local_gap * kBlock;
  current->CheckAccess(local, (bursts.count - 1) * step + padded, pipe);
  return step;
}

void RunCore(int index, const std::function<void()>& kernel) {
  Core core;
  core.index = index;
  current = &core;
  kernel();
  int64_t tmp_bytes = 0;
  for (const Core::Buffer& buffer : core.buffers) {
    Require(buffer.state == Core::State::kFree, "queue misuse: a tensor was never freed");
    const Core::Queue& queue = core.queues[buffer.queue];
    if (queue.position == Position::kCalc) tmp_bytes += buffer.end - buffer.begin;
    device->counts.queue_buffers =
        std::max(device->counts.queue_buffers, static_cast<int>(queue.free.size()));
  }
  device->counts.tmp_bytes = std::max(device->counts.tmp_bytes, tmp_bytes);
  Require(device->syncs < 0 || device->syncs == core.syncs,
          "race: not all cores reach a SyncAll, so the others would hang");
  device->syncs = core.syncs;
}

void RunTogether(const std::function<void()>& kernel) {
  std::exception_ptr first_fault;
  std::vector<std::thread> threads;
  threads.reserve(device->grid.cores);
  for (int index = 0; index < device->grid.cores; ++index) {
    threads.emplace_back([&, index] {
      const std::scoped_lock lock(device->turn);
      try {
        RunCore(index, kernel);
      } catch (const Fault&) {
        if (!first_fault) first_fault = std::current_exception();
      }
      device->barrier.arrive_and_drop();
    });
  }
  for (std::thread& thread : threads) thread.join();
  if (first_fault) std::rethrow_exception(first_fault);
}

}  // namespace

Core& CurrentCore() { return *current; }
int64_t CoreIndex() { return current->index; }
bool TilingKeyIs(uint64_t key) { return device->grid.tiling_key == key; }
void DeclareMixedTask() { current->mixed_task = true; }

void SyncAll() {
  Require(device->grid.all_at_once && current->mixed_task,
          "race: SyncAll needs batch mode and a MIX task, or it may hang");
  ++current->syncs;
  device->turn.unlock();
  device->barrier.arrive_and_wait();
  device->turn.lock();
}

// What pads a burst to a block counts as uninitialised: no result may depend on it.
void CopyIn(Local dst, const void* src, const Bursts& bursts) {
  const int64_t step = CheckBursts(dst, bursts, Pipe::kCopyIn);
  for (int64_t i = 0; i < bursts.count; ++i) {
    const auto* from = static_cast<const uint8_t*>(src) + i * (bursts.bytes + bursts.global_gap);
    const auto [piece, offset] = Find(from, bursts.bytes);
    const int64_t to = dst.address + i * step;
    std::memcpy(&current->ub[to], from, bursts.bytes);
    std::fill_n(&current->initialised[to], step - bursts.local_gap * kBlock, 0);
    std::fill_n(&current->initialised[to], bursts.bytes, kAllBits);
    device->counts.read[piece] += bursts.bytes;
    if (device->memory[piece].use == Memory::Use::kInput) continue;
    for (int64_t byte = 0; byte < bursts.bytes; ++byte) {
      const Stamp stamp = device->stamps[piece][offset + byte];
      Require(stamp != 0 && stamp >> 8 < current->syncs,
              "race: global memory is read with no SyncAll after its write");
    }
  }
}

void CopyOut(void* dst, Local src, const Bursts& bursts) {
  const int64_t step = CheckBursts(src, bursts, Pipe::kCopyOut);
  for (int64_t i = 0; i < bursts.count; ++i) {
    auto* to = static_cast<uint8_t*>(dst) + i * (bursts.bytes + bursts.global_gap);
    const auto [piece, offset] = Find(to, bursts.bytes);
    Require(device->memory[piece].use != Memory::Use::kInput, "out of bounds: an input is written");
    const int64_t from = src.address + i * step;
    for (int64_t byte = 0; byte < bursts.bytes; ++byte) {
      Require(current->initialised[from + byte] == kAllBits,
              "uninitialised: a result depends on memory that nothing wrote");
      Stamp& stamp = device->stamps[piece][offset + byte];
      Require(stamp == 0, "race: a byte of global memory is written twice");
      stamp = StampOf(*current);
    }
    std::memcpy(to, &current->ub[from], bursts.bytes);
    device->counts.written[piece] += bursts.bytes;
  }
}

Counts Launch(const Grid& grid, const std::vector<Memory>& memory,
              const std::function<void()>& kernel) {
  Require(grid.cores >= 1 && grid.cores <= kMaxCores, "length limit: the number of cores");
  Device state{grid, memory};
  device = &state;
  for (const Memory& piece : memory) {
    state.stamps.emplace_back(piece.use == Memory::Use::kInput ? 0
                                                               : piece.size - FirstByteOf(piece));
  }
  state.counts.read = state.counts.written = std::vector<int64_t>(memory.size());
  if (grid.all_at_once) {
    RunTogether(kernel);
  } else {
    for (int index = 0; index < grid.cores; ++index) RunCore(index, kernel);
  }
  for (size_t i = 0; i < memory.size(); ++i) {
    Require(memory[i].use != Memory::Use::kOutput || state.counts.written[i] == memory[i].size,
            "uninitialised: part of an output was never written");
  }
  return state.counts;
}

}  // namespace npu
