// Gives values scratch slots, so that those whose lives do not overlap share one.
#pragma once

#include <vector>

#include "absl/types/span.h"
#include "ops/tile_program.h"

namespace fusewell {

// The steps of a schedule at which a value is written and last read.
struct Life {
  int first = -1;  // Negative for a value that needs no slot.
  int last = -1;
  int pool = 0;  // Only values of one pool share slots: tiles, say, and rows.
};

struct Slots {
  std::vector<int> slot;    // Per value, counted within its pool; -1 for none.
  std::vector<int> counts;  // Per pool.

  int CountOf(int pool) const { return pool < std::ssize(counts) ? counts[pool] : 0; }
};

// Uses the fewest slots that the lives allow. With `in_place`, a value may take the slot of one
// that is last read at the step that writes it.
Slots AssignSlots(absl::Span<const Life> lives, bool in_place);

}  // namespace fusewell
