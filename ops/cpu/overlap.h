// Rewrites of a routine that let its memory traffic overlap its arithmetic. None changes a result.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/cpu/routine.h"

namespace fusewell::cpu {

// Bits of Frame::selected: all that a pipeline does in one turn, or just one of its sweeps.
inline constexpr uint32_t kWholeTurn = 1;
constexpr uint32_t OnlySweep(size_t sweep) { return 2U << sweep; }
inline constexpr size_t kMostPipelinedSweeps = 8;

// Makes each sweep work `lags[k]` tiles behind the first, and fuses those over elements into one
// loop. That loop reads one tile from memory while it computes on others and writes the oldest, and
// never waits for a reduction. Frame::bases then has `bases` entries per tile, the oldest first.
void Pipeline(Routine& routine, const std::vector<int>& lags, int bases);

// Makes the stores to `outputs` of the last sweep over elements pass the cache by, for outputs that
// start on `alignment` bytes. False, with no change, if their strides or types do not allow that.
bool AddStreaming(Routine& routine, const std::vector<int>& outputs, int64_t alignment);

// Makes the longest sweep ask for this memory. If its rows are dense runs of `cols` elements, and
// that is not 0, sweeps of like length ask for a part of each, so that memory is never idle.
void AddPrefetch(Routine& routine, Operand operand, int64_t cols);

}  // namespace fusewell::cpu
