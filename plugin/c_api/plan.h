// All of an executor that does not depend on addresses.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "ops/cpu/kernel.h"
#include "plugin/c_api/call.h"

namespace fusewell::c_api {

struct Plan {
  // An output that overlaps an input is computed in the workspace, and then copied to its place.
  struct Detour {
    size_t output = 0;  // Among the outputs that were given.
    size_t offset = 0;  // From the workspace's first cache line.
    cpu::Kernel copy;
  };
  static constexpr size_t kCacheLine = 64;

  std::optional<cpu::Kernel> kernel;  // None if every output is empty.
  std::vector<Detour> detours;
  size_t workspace_bytes = 0;
  bool is_parallel = false;
};

// Checks the shapes, and plans. The usual caller plans anew for every run, so each thread keeps its
// recent plans.
absl::StatusOr<std::shared_ptr<const Plan>> PlanCall(const Call& call, int threads);

}  // namespace fusewell::c_api
