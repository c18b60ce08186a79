#include "ops/lifetimes.h"

#include <algorithm>

namespace fusewell {

// Lives are intervals, so first fit in the order of their starts is optimal.
Slots AssignSlots(absl::Span<const Life> lives, bool in_place) {
  std::vector<int> order;
  for (int value = 0; value < std::ssize(lives); ++value) {
    if (lives[value].first >= 0) order.push_back(value);
  }
  std::ranges::stable_sort(order, {}, [&](int value) { return lives[value].first; });

  Slots slots{.slot = std::vector<int>(lives.size(), -1)};
  std::vector<std::vector<int>> free_from;  // Per pool and slot: the first step that may write it.
  for (int value : order) {
    const Life& life = lives[value];
    if (life.pool >= std::ssize(free_from)) free_from.resize(life.pool + 1);
    std::vector<int>& pool = free_from[life.pool];
    auto slot = std::ranges::find_if(pool, [&](int step) { return step <= life.first; });
    if (slot == pool.end()) slot = pool.emplace(slot);
    *slot = std::max(life.first + 1, in_place ? life.last : life.last + 1);
    slots.slot[value] = static_cast<int>(slot - pool.begin());
  }
  for (const std::vector<int>& pool : free_from) {
    slots.counts.push_back(static_cast<int>(pool.size()));
  }
  return slots;
}

}  // namespace fusewell
