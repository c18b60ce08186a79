// Threads of our own, for callers that have none to lend.
#pragma once

#include <cstdint>
#include <memory>

#include "ops/cpu/workers.h"

namespace fusewell::cpu {

class ThreadPool final : public Workers {
 public:
  // `threads` counts the caller of Run, so a pool of one starts no thread.
  explicit ThreadPool(int threads);
  ~ThreadPool() override;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int threads() const;
  // Allocates nothing. Calls may overlap: one that finds the pool busy does its tasks itself.
  void Run(int64_t count, absl::FunctionRef<void(int64_t)> task) override;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fusewell::cpu
