// Deals a stage's units of work out to its cores while they run.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <new>

#include "ops/cpu/stage_plan.h"

namespace fusewell::cpu {

// Each core starts on its own share, which its cache may still hold. Cores wake late and run at
// different speeds, so one that has finished goes on with what the others have not yet claimed.
class Dealer {
 public:
  // Puts every unit back. No core may be running.
  Dealer(const StagePlan& plan, char* workspace) : plan_(plan), workspace_(workspace) {
    for (int64_t core = 0; plan.least_claim != 0 && core < plan.tiling.cores; ++core) {
      new (CursorOf(core)) std::atomic<int64_t>(0);
    }
  }

  // Calls visit(first, count) for each run of units that falls to `core`.
  template <typename Visit>
  void ForEachClaim(int64_t core, Visit visit) const {
    const Tiling& tiling = plan_.tiling;
    const int64_t least = plan_.least_claim;
    if (least == 0) return visit(tiling.FirstUnitOf(core), tiling.ShareOf(core).loop.total);
    for (int64_t k = 0; k < tiling.cores; ++k) {
      const int64_t owner = core + k < tiling.cores ? core + k : core + k - tiling.cores;
      const int64_t total = tiling.ShareOf(owner).loop.total;
      std::atomic<int64_t>& cursor = *CursorOf(owner);
      for (int64_t at = cursor.load(std::memory_order_relaxed); at < total;) {
        // Half of the rest: few claims in all, and small ones at the end.
        const int64_t count = std::min(total - at, least * ((total - at) / (2 * least) + 1));
        if (!cursor.compare_exchange_weak(at, at + count, std::memory_order_relaxed)) continue;
        visit(tiling.FirstUnitOf(owner) + at, count);
        at += count;
      }
    }
  }

 private:
  std::atomic<int64_t>* CursorOf(int64_t core) const {
    return reinterpret_cast<std::atomic<int64_t>*>(workspace_ + plan_.CursorOf(core));
  }

  const StagePlan& plan_;
  char* const workspace_;
};

}  // namespace fusewell::cpu
