#include "plugin/c_api/threads.h"

#include <atomic>
#include <mutex>

#include "graph/status.h"
#include "ops/cpu/thread_pool.h"
#include "tiling/platform.h"

namespace fusewell::c_api {
namespace {

constexpr int kMostThreads = 1024;

std::atomic<int> chosen_count = 0;

}  // namespace

absl::Status SetThreadCount(int count) {
  if (count < 0 || count > kMostThreads) {
    return Invalid("the thread count must be from 0 to ", kMostThreads, ", not ", count);
  }
  chosen_count = count;
  return absl::OkStatus();
}

int ThreadCount() {
  static const int kAvailable = AvailableCpus();
  const int count = chosen_count;
  return count != 0 ? count : kAvailable;
}

std::shared_ptr<cpu::Workers> SharedPool(int threads) {
  struct Shared {
    std::mutex mutex;
    int threads = 0;
    std::shared_ptr<cpu::Workers> pool;
  };
  // Never destroyed: another thread may still be in a call when the process exits.
  static auto* const shared = new Shared;
  const std::lock_guard lock(shared->mutex);
  if (shared->threads != threads) {
    shared->pool = std::make_shared<cpu::ThreadPool>(threads);
    shared->threads = threads;
  }
  return shared->pool;
}

}  // namespace fusewell::c_api
