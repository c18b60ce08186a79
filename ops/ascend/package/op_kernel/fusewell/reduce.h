// From tiles to one value per line or lane, and back. All sums are pairwise, and no padding lane
// enters a result.
#pragma once

#include "walk.h"

namespace fusewell::device {

enum class Fold : uint8_t { kSum, kMax, kMin };

template <Fold kFold>
__aicore__ inline Vec Combine(const Vec& dst, const Vec& a, const Vec& b) {
  if constexpr (kFold == Fold::kSum) {
    return Add(dst, a, b);
  } else if constexpr (kFold == Fold::kMax) {
    return Maximum(dst, a, b);
  } else {
    return Minimum(dst, a, b);
  }
}

// Reduces `count` runs of up to 64 elements, `src_step` apart, to values that are `dst_step` apart.
// A maximum or minimum must start at an even place.
template <Fold kFold>
__aicore__ inline void FoldRuns(const Floats& dst, int32_t dst_step, const Floats& src,
                                int32_t src_step, int32_t length, int32_t count) {
  constexpr AscendC::ReduceOrder kOrder = AscendC::ReduceOrder::ORDER_ONLY_VALUE;
  const int32_t blocks = src_step / kBlockFloats;
  constexpr int32_t kBatch = kMaxRepeats / 2 * 2;
  for (int32_t first = 0; first < count; first += kBatch) {
    const Floats to = dst[first * dst_step];
    const Floats from = src[first * src_step];
    const int32_t repeats = Least(kBatch, count - first);
    // CANN 9.1 calls these ReduceRepeat, and keeps the names that older versions know.
    if constexpr (kFold == Fold::kSum) {
      AscendC::WholeReduceSum(to, from, length, repeats, dst_step, 1, blocks);
    } else if constexpr (kFold == Fold::kMax) {
      AscendC::WholeReduceMax(to, from, length, repeats, dst_step, 1, blocks, kOrder);
    } else {
      AscendC::WholeReduceMin(to, from, length, repeats, dst_step, 1, blocks, kOrder);
    }
    Barrier();
  }
}

// One value per lane, in the first line of `work`. Each round folds the lines in half.
template <Fold kFold>
__aicore__ inline void FoldLines(const Floats& work, Floats src, const Window& window) {
  const int32_t pitch = window.pitch;
  if (window.lines % 2 != 0) {
    const int32_t middle = window.lines / 2 * pitch;
    Copy({work[middle], pitch}, {src[middle], pitch});
  }
  for (int32_t lines = window.lines; lines > 1; lines -= lines / 2) {
    const int32_t count = lines / 2 * pitch;
    Combine<kFold>({work, count}, {src, count}, {src[lines * pitch - count], count});
    src = work;
  }
}

// One value per line. `work` is as large as `src`.
template <Fold kFold>
__aicore__ inline void FoldLanes(const Floats& dst, Floats src, Window window, Floats work) {
  constexpr int32_t kRun = kRepeatFloats;
  // Long lines go one by one. Each round leaves a 64th of their lanes.
  while (window.lanes / kRun > window.lines) {
    const int32_t runs = window.lanes / kRun;
    const int32_t rest = window.lanes % kRun;
    // To put the rest's maximum at an even place, that of the last run may be there twice.
    const int32_t twice = kFold != Fold::kSum && rest != 0 ? runs % 2 : 0;
    const int32_t lanes = runs + twice + (rest != 0 ? 1 : 0);
    const int32_t pitch = RoundUp(lanes, kBlockFloats);
    for (int32_t line = 0; line < window.lines; ++line) {
      const Floats to = work[line * pitch];
      const Floats from = src[line * window.pitch];
      FoldRuns<kFold>(to, 1, from, kRun, kRun, runs - twice);
      if (twice != 0) FoldRuns<kFold>(to[runs - 1], 1, from[(runs - 1) * kRun], 0, kRun, 2);
    }
    if (rest != 0) {
      FoldRuns<kFold>(work[lanes - 1], pitch, src[runs * kRun], window.pitch, rest, window.lines);
    }
    src = work;
    work = work[window.lines * pitch];
    window = {window.lines, lanes, pitch};
  }
  if (window.lanes <= kRun) {
    FoldRuns<kFold>(dst, 1, src, window.pitch, window.lanes, window.lines);
    return;
  }
  // Short lines go together. Each of their runs leaves a line in `work`, with a lane for each.
  const Window parts = {(window.lanes + kRun - 1) / kRun, window.lines,
                        RoundUp(window.lines, kBlockFloats)};
  for (int32_t run = 0; run < parts.lines; ++run) {
    FoldRuns<kFold>(work[run * parts.pitch], 1, src[run * kRun], window.pitch,
                    Least(kRun, window.lanes - run * kRun), window.lines);
  }
  FoldLines<kFold>(work, work, parts);
  Copy({dst, window.lines}, {work, window.lines});
}

// Fills every line of `dst` with its first.
__aicore__ inline void RepeatFirstLine(const Floats& dst, const Window& window) {
  for (int32_t lines = 1; lines < window.lines; lines *= 2) {
    const int32_t count = Least(lines, window.lines - lines) * window.pitch;
    Copy({dst[lines * window.pitch], count}, {dst, count});
  }
}

// Fills each of up to kSpreadLines lines with its own value, through one block per line.
__aicore__ inline void SpreadOverLanes(const Floats& dst, const Floats& values, int32_t lines,
                                       int32_t pitch, const Floats& blocks) {
  constexpr int32_t kRun = kRepeatFloats;
  constexpr int32_t kMaxRepeatStride = 4095;
  AscendC::Brcb(blocks, values, static_cast<uint8_t>((lines + 7) / 8), {1, 8});
  Barrier();
  const int32_t stride = pitch / kBlockFloats;
  // A repeat is either one line's part of a column of runs, or one of a line's runs.
  int32_t lane = 0;
  if (pitch / kRun > lines || stride > kMaxRepeatStride) {
    lane = pitch / kRun * kRun;
    for (int32_t line = 0; line < lines; ++line) {
      for (int32_t at = 0; at < lane; at += kMaxRepeats * kRun) {
        AscendC::Copy(dst[line * pitch + at], blocks[line * kBlockFloats], uint64_t{kRun},
                      static_cast<uint8_t>(Least(kMaxRepeats, (lane - at) / kRun)), {1, 0, 8, 0});
      }
      if (lane == pitch) continue;
      AscendC::Copy(dst[line * pitch + lane], blocks[line * kBlockFloats],
                    static_cast<uint64_t>(pitch - lane), 1, {1, 0, 8, 0});
    }
  } else {
    for (; lane < pitch; lane += kRun) {
      AscendC::Copy(dst[lane], blocks, static_cast<uint64_t>(Least(kRun, pitch - lane)),
                    static_cast<uint8_t>(lines), {1, 0, static_cast<uint16_t>(stride), 1});
    }
  }
  Barrier();
}

// total += part, with what the addition rounds away kept in `lost` (Knuth's two-sum), so that the
// error of a streamed sum does not grow with the number of chunks.
__aicore__ inline void Accumulate(const Vec& total, const Vec& lost, const Vec& part,
                                  const Vec& sum, const Vec& taken, const Vec& work) {
  Add(sum, total, part);
  Sub(taken, sum, total);
  Sub(work, part, taken);
  Add(lost, lost, work);
  Sub(work, sum, taken);
  Sub(work, total, work);
  Add(lost, lost, work);
  Copy(total, sum);
}

// Once the total is infinite, `lost` is NaN and is left out.
__aicore__ inline void Settle(const Vec& total, const Vec& lost, const Vec& mask) {
  Test(mask, lost, AscendC::CMPMODE::EQ, lost);
  Pick(lost, mask, lost, 0.0f);
  Add(total, total, lost);
}

}  // namespace fusewell::device
