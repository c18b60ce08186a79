#include "ops/cpu/thread_pool.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

namespace fusewell::cpu {
namespace {

bool RunsEachTaskOnce(ThreadPool& pool, int64_t count) {
  std::vector<int> runs(count);
  pool.Run(count, [&](int64_t task) { ++runs[task]; });
  return std::ranges::count(runs, 1) == count;
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 7}) {
    ThreadPool pool(threads);
    for (int round = 0; round < 200; ++round) ASSERT_TRUE(RunsEachTaskOnce(pool, round % 20));
  }
}

TEST(ThreadPool, WakesThreadsThatHaveGoneToSleep) {
  ThreadPool pool(2);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::atomic<int> arrived = 0;
  pool.Run(2, [&](int64_t) {
    ++arrived;
    while (arrived != 2) std::this_thread::yield();
  });
  EXPECT_EQ(arrived, 2);
}

TEST(ThreadPool, AWokenThreadHasItsAffinityBack) {
  cpu_set_t allowed;
  ASSERT_EQ(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
  ThreadPool pool(2);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::atomic<int> arrived = 0;
  pool.Run(2, [&](int64_t) {
    cpu_set_t now;
    sched_getaffinity(0, sizeof(now), &now);
    EXPECT_TRUE(CPU_EQUAL(&now, &allowed));
    ++arrived;
    while (arrived != 2) std::this_thread::yield();
  });
}

TEST(ThreadPool, IsSharedByCallersOnSeveralThreads) {
  ThreadPool pool(3);
  const auto call = [&] {
    for (int round = 0; round < 300; ++round) ASSERT_TRUE(RunsEachTaskOnce(pool, 5));
  };
  std::thread other(call);
  call();
  other.join();
}

TEST(ThreadPool, SurvivesAFork) {
  auto pool = std::make_unique<ThreadPool>(3);
  const pid_t child = fork();
  if (child == 0) {
    int64_t sum = 0;
    pool->Run(9, [&](int64_t task) { sum += task; });
    pool.reset();
    _exit(sum == 36 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace fusewell::cpu
