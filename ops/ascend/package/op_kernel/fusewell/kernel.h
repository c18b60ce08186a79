// The base of every generated kernel: a Core that can put statistics together from the chunks of a
// row, and from the cores that share one.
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

  __aicore__ inline void BindWorkspace(GM_ADDR workspace) {
    if (tiling_->segments == 1) return;  // There may be none.
    partials_.SetGlobalBuffer(
        reinterpret_cast<__gm__ float*>(AscendC::GetUserWorkspace(workspace)));
  }

  // Where cores share the rows, replaces this one's result by that of all. Each folds the same
  // values in the same order, so all get the same bits.
  template <Fold kFold>
  __aicore__ inline void FoldCores(const Vec& row) {
    if (tiling_->segments == 1) return;
    const int64_t rows = tiling_->former_cores * tiling_->former_units + tiling_->tail_units;
    const int64_t first = (exchanges_++ * rows + walk_.first_row()) * tiling_->segments;
    const auto bytes = static_cast<uint32_t>(row.count * sizeof(float));
    Floats out = out_queue_.AllocTensor<float>();
    Copy({out, row.count}, row);
    out_queue_.EnQue(out);
    out = out_queue_.DeQue<float>();
    AscendC::DataCopyPad(partials_[first + walk_.segment() * row.count], out,
                         AscendC::DataCopyExtParams(1, bytes, 0, 0, 0));
    out_queue_.FreeTensor(out);

    AscendC::SyncAll();
    const Window all = {static_cast<int32_t>(tiling_->segments), row.count,
                        RoundUp(row.count, kBlockFloats)};
    Floats in = in_queue_.AllocTensor<float>();
    AscendC::DataCopyPad(
        in, partials_[first],
        AscendC::DataCopyExtParams(static_cast<uint16_t>(all.lines), bytes, 0, 0, 0),
        AscendC::DataCopyPadExtParams<float>());
    in_queue_.EnQue(in);
    in = in_queue_.DeQue<float>();
    FoldLines<kFold>(in, in, all);
    Copy(row, {in, row.count});
    in_queue_.FreeTensor(in);
  }

  // The same for M2, given the mean of this core's part as `shift + offset`. Destroys both.
  __aicore__ inline void MergeCores(const Vec& m2, const Vec& shift, const Vec& offset,
                                    const Vec& mean) {
    if (tiling_->segments == 1) return;
    const auto length = static_cast<float>(walk_.length());
    FoldCores<Fold::kSum>(Mul(mean, shift, length / RowLength()));
    const Vec distance = Add(shift, Sub(shift, shift, mean), offset);
    FoldCores<Fold::kSum>(Mul(mean, distance, length / RowLength()));
    Sub(distance, distance, mean);
    Mul(distance, Mul(distance, distance, distance), length);
    FoldCores<Fold::kSum>(Add(m2, m2, distance));
  }

 private:
  AscendC::GlobalTensor<float> partials_;
  int64_t exchanges_ = 0;
};

}  // namespace fusewell::device
