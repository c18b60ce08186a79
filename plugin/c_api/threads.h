// The threads that all executors share.
#pragma once

#include <memory>

#include "absl/status/status.h"
#include "ops/cpu/workers.h"

namespace fusewell::c_api {

absl::Status SetThreadCount(int count);  // 0 stands for the CPUs that this process may run on.
int ThreadCount();

// A pool of that many threads, started on first use.
std::shared_ptr<cpu::Workers> SharedPool(int threads);

}  // namespace fusewell::c_api
