// The threads that a kernel runs on: a host's, or our own.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace fusewell::cpu {

class Workers {
 public:
  virtual ~Workers() = default;
  // Calls task(0) to task(count - 1), in any order on any threads, and returns when all are done.
  virtual void Run(int64_t count, absl::FunctionRef<void(int64_t)> task) = 0;
};

}  // namespace fusewell::cpu
