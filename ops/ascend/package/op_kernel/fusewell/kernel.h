// The base of every generated kernel: a Core that also knows Welford's statistics.
#pragma once

#include "core.h"
#include "functions.h"

namespace fusewell::device {

class Kernel : public Core {
 protected:
  // M2, the sum of squared deviations, of the part of each row that is in the tile, given its sum.
  // Leaves the mean as `rough + fine`. The second part keeps M2 right when the mean is large beside
  // the spread.
  __aicore__ inline Vec SquaredDeviations(const Vec& m2, const Vec& tile, const Vec& sum,
                                          const Vec& rough, const Vec& fine, const Vec& deviation,
                                          const Vec& work) {
    const float share = 1.0f / static_cast<float>(walk_.chunk());
    Mul(rough, sum, share);
    Sub(deviation, tile, Broadcast(work, rough));
    Mul(fine, Reduce<Fold::kSum>(fine, deviation, work), share);
    Sub(deviation, deviation, Broadcast(work, fine));
    return Reduce<Fold::kSum>(m2, Mul(deviation, deviation, deviation), work);
  }

  // What a chunk adds to its row's M2: its own, and what the distance between its mean and that of
  // the chunks before it contributes (Welford's merge, in Chan's form). The mean so far is
  // `shift + offset`, where the shift is the first chunk's.
  __aicore__ inline Vec WelfordStep(const Vec& m2, const Vec& tile, const Vec& sum,
                                    const Vec& shift, const Vec& offset, const Vec& rough,
                                    const Vec& fine, const Vec& deviation, const Vec& work) {
    SquaredDeviations(m2, tile, sum, rough, fine, deviation, work);
    if (walk_.seen() == 0) {
      Copy(shift, rough);
      Copy(offset, fine);
      return m2;
    }
    const auto seen = static_cast<float>(walk_.seen());
    const float share =
        static_cast<float>(walk_.chunk()) / static_cast<float>(walk_.seen() + walk_.chunk());
    const Vec distance = Add(rough, Sub(rough, rough, shift), Sub(fine, fine, offset));
    const Vec step = Mul(fine, distance, share);
    Add(offset, offset, step);
    return Add(m2, m2, Mul(fine, Mul(fine, step, distance), seen));
  }
};

}  // namespace fusewell::device
