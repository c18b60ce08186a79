#include "ops/cpu/thread_pool.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "hwy/cache_control.h"

namespace fusewell::cpu {
namespace {

// Waking a thread takes tens of microseconds, longer than many kernels, so one that has just worked
// looks for more for this long.
constexpr std::chrono::microseconds kPatience(200);

// Whether `ready` came true in time.
template <typename Ready>
bool Spin(Ready ready) {
  std::chrono::steady_clock::time_point deadline;
  for (int round = 0;; ++round) {
    for (int i = 0; i < 64; ++i) {
      if (ready()) return true;
      hwy::Pause();
    }
    const auto now = std::chrono::steady_clock::now();
    if (round == 0) deadline = now + kPatience;
    if (now > deadline) return false;
  }
}

// While it lives, this thread may run anywhere but on `cpu`. The system likes to wake a thread on
// the processor of the one that wakes it, where the two would only take turns.
class Elsewhere {
 public:
  explicit Elsewhere(int cpu) {
    if (cpu < 0 || sched_getaffinity(0, sizeof(allowed_), &allowed_) != 0) return;
    others_ = allowed_;
    CPU_CLR(cpu, &others_);
    moved_ = sched_setaffinity(0, sizeof(others_), &others_) == 0;
  }
  ~Elsewhere() {
    // What somebody else has set meanwhile stays.
    cpu_set_t now;
    if (moved_ && sched_getaffinity(0, sizeof(now), &now) == 0 && CPU_EQUAL(&now, &others_)) {
      sched_setaffinity(0, sizeof(allowed_), &allowed_);
    }
  }
  Elsewhere(const Elsewhere&) = delete;
  Elsewhere& operator=(const Elsewhere&) = delete;

 private:
  cpu_set_t allowed_ = {};
  cpu_set_t others_ = {};
  bool moved_ = false;
};

}  // namespace

// The caller claims tasks like any other thread, so it never waits for one to wake, and still
// finishes in the child of a fork, where the others do not exist.
class ThreadPool::Impl {
 public:
  explicit Impl(int threads) {
    try {
      for (int i = 1; i < threads; ++i) threads_.emplace_back([this] { Serve(); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads do as well.
    }
  }

  ~Impl() {
    stopping_ = true;
    WakeAll();
    for (std::thread& thread : threads_) thread.join();
  }

  bool forked() const { return getpid() != owner_; }
  int threads() const { return static_cast<int>(threads_.size()) + 1; }

  void Run(int64_t count, absl::FunctionRef<void(int64_t)> task) {
    if (count < 2 || threads_.empty() || busy_.exchange(true, std::memory_order_acquire)) {
      for (int64_t i = 0; i < count; ++i) task(i);
      return;
    }
    job_.task.emplace(task);
    job_.count = count;
    job_.cpu.store(sched_getcpu(), std::memory_order_relaxed);
    job_.unfinished.store(count - 1, std::memory_order_relaxed);
    job_.unclaimed = count - 1;
    if (sleepers_ != 0 && !forked()) WakeAll();
    // Task 0 is always the caller's, which keeps its share of a tensor in one core's cache.
    task(0);
    Work();
    while (!Spin([&] { return job_.unfinished.load(std::memory_order_acquire) == 0; })) {
      std::this_thread::yield();
    }
    busy_.store(false, std::memory_order_release);
  }

 private:
  void WakeAll() {
    const std::lock_guard lock(mutex_);
    woken_.notify_all();
  }

  // The job is read only after a claim, which keeps it alive.
  void Work() {
    for (int64_t left = job_.unclaimed; left > 0;) {
      if (!job_.unclaimed.compare_exchange_weak(left, left - 1)) continue;
      (*job_.task)(job_.count - left--);  // NOLINT(*-unchecked-optional-access)
      job_.unfinished.fetch_sub(1, std::memory_order_release);
    }
  }

  void Serve() {
    const auto called = [&] { return job_.unclaimed > 0 || stopping_; };
    while (!stopping_) {
      const bool idle = !Spin(called);
      if (const int cpu = job_.cpu.load(std::memory_order_relaxed); idle || cpu == sched_getcpu()) {
        const Elsewhere elsewhere(cpu);
        std::unique_lock lock(mutex_);
        ++sleepers_;
        if (idle && !called()) woken_.wait(lock);
        --sleepers_;
      }
      Work();
    }
  }

  // One cache line carries all that a thread needs to start.
  struct alignas(64) Job {
    std::atomic<int64_t> unclaimed = 0;
    std::atomic<int64_t> unfinished = 0;
    std::optional<absl::FunctionRef<void(int64_t)>> task;
    int64_t count = 0;
    std::atomic<int> cpu = sched_getcpu();  // The caller's.
  } job_;
  std::atomic<bool> stopping_ = false;
  std::atomic<int> sleepers_ = 0;
  alignas(64) std::atomic<bool> busy_ = false;
  const pid_t owner_ = getpid();
  std::mutex mutex_;
  std::condition_variable woken_;
  std::vector<std::thread> threads_;
};

ThreadPool::ThreadPool(int threads) : impl_(std::make_unique<Impl>(threads)) {}

ThreadPool::~ThreadPool() {
  // The child of a fork has no threads to join, and its copy of the mutex may be locked for good.
  if (impl_->forked()) std::ignore = impl_.release();
}

int ThreadPool::threads() const { return impl_->threads(); }

void ThreadPool::Run(int64_t count, absl::FunctionRef<void(int64_t)> task) {
  impl_->Run(count, task);
}

}  // namespace fusewell::cpu
