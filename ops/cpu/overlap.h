// Rewrites of a routine that let its memory traffic overlap its arithmetic. None changes a result.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/cpu/routine.h"

namespace fusewell::cpu {

// Bits of Frame::selected. The first three run a whole routine, and differ in how they store.
inline constexpr uint32_t kOrdinaryStores = 1;
inline constexpr uint32_t kStreamedQuads = 2;  // For outputs that start on 16 bytes.
inline constexpr uint32_t kStreamedLines = 4;  // For those that start on a cache line.
inline constexpr int64_t kQuadBytes = 16;
// Runs just this sweep of a pipeline.
constexpr uint32_t OnlySweep(size_t sweep) { return 8U << sweep; }
inline constexpr size_t kMostPipelinedSweeps = 8;

// Makes each sweep work `lags[k]` tiles behind the first, and fuses those over elements into one
// loop. That loop reads one tile from memory while it computes on others and writes the oldest, and
// never waits for a reduction. Frame::bases then has `bases` entries per tile, the oldest first.
void Pipeline(Routine& routine, const std::vector<int>& lags, int bases);

// Adds versions of the last sweep over elements whose stores to `outputs` pass the cache by, as far
// as their strides allow. Returns the versions that the routine then has.
uint32_t AddStreaming(Routine& routine, const std::vector<int>& outputs);

// Makes the longest sweep ask for this memory. If its rows are dense runs of `cols` elements, and
// that is not 0, other sweeps ask for a part of each, so that memory is never idle.
void AddPrefetch(Routine& routine, Operand operand, int64_t cols);

}  // namespace fusewell::cpu
