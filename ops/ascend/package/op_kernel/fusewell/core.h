// What every generated kernel is built on: one vector core's queues and tmp buffers, and the way of
// an operand between global memory and an fp32 tile.
//
// All inputs share one queue and all outputs another, each operand with its own part of a buffer,
// because a position has only 8 buffers however many operands an op has.
#pragma once

#include "reduce.h"

namespace fusewell::device {

template <typename T, bool kPerRow = false>
struct Operand {
  AscendC::GlobalTensor<T> global;
  const OperandTiling* tiling;
};

// A tensor with one element for a whole row, or one in all.
template <typename T>
using RowOperand = Operand<T, true>;

class Core {
 protected:
  // `tiles` and `rows` are the numbers of values of each kind that are alive at once.
  __aicore__ inline void InitBuffers(const TilingData* tiling, AscendC::TPipe* pipe, int32_t tiles,
                                     int32_t rows) {
    tiling_ = tiling;
    walk_.Init(tiling, AscendC::GetBlockIdx());
    if (walk_.done()) return;  // Empty work has no tile to size a buffer by.
    const auto buffers = static_cast<uint8_t>(tiling->buffers);
    pipe->InitBuffer(in_queue_, buffers, tiling->in_bytes);
    pipe->InitBuffer(out_queue_, buffers, tiling->out_bytes);
    pipe->InitBuffer(spread_tmp_, kSpreadBytes);
    if (tiles != 0) {
      pipe->InitBuffer(tile_tmp_, tiling->tile_tmp_bytes);
      tile_bytes_ = tiling->tile_tmp_bytes / tiles;
    }
    if (rows != 0) {
      pipe->InitBuffer(row_tmp_, tiling->row_tmp_bytes);
      row_bytes_ = tiling->row_tmp_bytes / rows;
    }
  }

  template <typename T, bool kPerRow>
  __aicore__ inline void Bind(Operand<T, kPerRow>& operand, GM_ADDR address, int32_t index) const {
    operand.global.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
    operand.tiling = &tiling_->operands[index];
  }

  __aicore__ inline Vec Tile(int32_t slot) {
    return {Slot(tile_tmp_, slot, tile_bytes_), walk_.window().lines * walk_.window().pitch};
  }
  __aicore__ inline Vec Row(int32_t slot) {
    return {Slot(row_tmp_, slot, row_bytes_), walk_.rows()};
  }
  __aicore__ inline float Scalar(int32_t index) const { return tiling_->scalars[index]; }
  __aicore__ inline float RowLength() const { return static_cast<float>(tiling_->row_length); }

  // The current window of each operand, from global memory to the input queue.
  template <typename... Operands>
  __aicore__ inline void CopyIn(const Operands&... operands) {
    const Bytes in = in_queue_.AllocTensor<uint8_t>();
    (Fetch(in, operands), ...);
    in_queue_.EnQue(in);
  }

  // From the output queue to global memory. Exactly the elements of the window are written.
  template <typename... Operands>
  __aicore__ inline void CopyOut(const Operands&... operands) {
    Bytes out = out_queue_.DeQue<uint8_t>();
    (Put(operands, out), ...);
    out_queue_.FreeTensor(out);
  }

  // An operand that came through the queue, in fp32 and with its broadcasts filled in. That is
  // `dst`, or the queue's own memory if there is nothing to do. An 8-bit type needs `work`.
  template <typename T, bool kPerRow>
  __aicore__ inline Vec Load(const Vec& dst, const Bytes& in, const Operand<T, kPerRow>& operand,
                             const Vec& work = Vec()) {
    const Window whole = WindowOf(operand);
    const Window part = PartOf(operand);
    const AscendC::LocalTensor<T> local = LocalOf(in, operand);
    const int32_t count = part.lines * part.pitch;
    if constexpr (AscendC::IsSameType<T, float>::value) {
      // A row's value may outlive the queue's buffer.
      if (!kPerRow && part.lines == whole.lines && part.lanes == whole.lanes) return {local, count};
      Copy({dst.data, count}, {local, count});
    } else if constexpr (sizeof(T) == 1) {
      Convert(work.data.ReinterpretCast<half>(), local, count);
      Convert(dst.data, work.data.ReinterpretCast<half>(), count);
    } else {
      Convert(dst.data, local, count);
    }
    if (part.lanes != whole.lanes) SpreadFirstLanes(dst.data, part, whole.pitch);
    if (part.lines != whole.lines) RepeatFirstLine(dst.data, whole);
    return dst;
  }

  // A result, rounded to its type, into the output queue. A bool needs `work`.
  template <typename T, bool kPerRow>
  __aicore__ inline void Store(const Bytes& out, const Operand<T, kPerRow>& operand, const Vec& src,
                               const Vec& work = Vec()) const {
    const AscendC::LocalTensor<T> local = LocalOf(out, operand);
    if constexpr (AscendC::IsSameType<T, float>::value) {
      Copy({local, src.count}, src);
    } else if constexpr (sizeof(T) == 1) {
      Convert(work.data.ReinterpretCast<half>(), src.data, src.count);
      Convert(local, work.data.ReinterpretCast<half>(), src.count);
    } else {
      Convert(local, src.data, src.count);
    }
  }

  // Gives every element of a tile the value of its row.
  __aicore__ inline Vec Broadcast(const Vec& tile, const Vec& row) {
    const Window& window = walk_.window();
    if (walk_.layout() == Layout::kAcross) {
      Copy({tile.data, window.pitch}, row);
      RepeatFirstLine(tile.data, window);
    } else if (walk_.layout() == Layout::kAlong) {
      for (int32_t line = 0; line < window.lines; line += kSpreadLines) {
        SpreadOverLanes(tile.data[line * window.pitch], row.data[line],
                        Least(kSpreadLines, window.lines - line), window.pitch,
                        spread_tmp_.Get<float>());
      }
    } else {
      SpreadOverLanes(tile.data, row.data, 1, tile.count, spread_tmp_.Get<float>());
    }
    return tile;
  }

  // Over the part of each row that is in the tile.
  template <Fold kFold>
  __aicore__ inline Vec Reduce(const Vec& row, const Vec& tile, const Vec& work) const {
    const Window& window = walk_.window();
    if (walk_.layout() == Layout::kAcross) {
      FoldLines<kFold>(work.data, tile.data, window);
      Copy(row, work);
    } else if (walk_.layout() == Layout::kAlong || window.lines == 1) {
      FoldLanes<kFold>(row.data, tile.data, window, work.data);
    } else {
      FoldLines<kFold>(work.data, tile.data, window);
      FoldLanes<kFold>(row.data, work.data, {1, window.lanes, window.pitch},
                       work.data[window.pitch]);
    }
    return row;
  }

  const TilingData* tiling_ = nullptr;
  Walk walk_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> in_queue_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> out_queue_;

 private:
  using Tmp = AscendC::TBuf<AscendC::TPosition::VECCALC>;

  __aicore__ inline Floats Slot(Tmp& tmp, int32_t slot, int32_t bytes) {
    return tmp.GetWithOffset<float>(bytes / sizeof(float), slot * bytes);
  }

  template <typename T, bool kPerRow>
  __aicore__ inline AscendC::LocalTensor<T> LocalOf(const Bytes& buffer,
                                                    const Operand<T, kPerRow>& operand) const {
    const Bytes part = buffer[static_cast<uint32_t>(operand.tiling->offset)];
    return part.ReinterpretCast<T>();
  }

  // A per-row operand is a window of one line, with a lane for each row.
  template <typename T, bool kPerRow>
  __aicore__ inline Window WindowOf(const Operand<T, kPerRow>& /*operand*/) const {
    if constexpr (kPerRow) return {1, walk_.rows(), RoundUp(walk_.rows(), kBlockFloats)};
    return walk_.window();
  }

  // The window without the loops that the operand is broadcast along.
  template <typename T, bool kPerRow>
  __aicore__ inline Window PartOf(const Operand<T, kPerRow>& operand) const {
    Window part = WindowOf(operand);
    const bool lanes_are_lines = kPerRow && walk_.layout() == Layout::kAlong;
    if (operand.tiling->strides[lanes_are_lines ? kLineLoop : kLaneLoop] == 0) {
      part.lanes = 1;
      part.pitch = Least(part.pitch, tiling_->align);
    }
    if (operand.tiling->strides[kLineLoop] == 0) part.lines = 1;
    return part;
  }

  // The copy of as many lines as one call can take, from `line` on. Gaps count bytes in global
  // memory and blocks in the UB.
  struct Bursts {
    uint16_t count;
    uint32_t bytes;
    uint32_t global_gap;
    uint32_t local_gap;
  };
  __aicore__ inline Bursts BurstsOf(const Window& part, int32_t line, int64_t stride,
                                    int64_t size) const {
    const int64_t gap = (stride - part.lanes) * size;
    const int32_t count = gap > 0xffffffffLL ? 1 : Least(kMaxBursts, part.lines - line);
    return {static_cast<uint16_t>(count), static_cast<uint32_t>(part.lanes * size),
            static_cast<uint32_t>(count == 1 ? 0 : gap),
            static_cast<uint32_t>((part.pitch - part.lanes) * size / kBlockBytes)};
  }

  template <typename T, bool kPerRow>
  __aicore__ inline void Fetch(const Bytes& in, const Operand<T, kPerRow>& operand) const {
    const Window part = PartOf(operand);
    const int64_t stride = operand.tiling->strides[kLineLoop];
    const int64_t offset = walk_.OffsetIn(*operand.tiling);
    for (int32_t line = 0; line < part.lines;) {
      const Bursts copy = BurstsOf(part, line, stride, sizeof(T));
      AscendC::DataCopyPad(
          LocalOf(in, operand)[line * part.pitch], operand.global[offset + line * stride],
          AscendC::DataCopyExtParams(copy.count, copy.bytes, copy.global_gap, copy.local_gap, 0),
          AscendC::DataCopyPadExtParams<T>());
      line += copy.count;
    }
  }

  template <typename T, bool kPerRow>
  __aicore__ inline void Put(const Operand<T, kPerRow>& operand, const Bytes& out) const {
    if (kPerRow && walk_.segment() != 0) return;  // The cores that share a row agree on it.
    const Window part = PartOf(operand);
    const int64_t stride = operand.tiling->strides[kLineLoop];
    const int64_t offset = walk_.OffsetIn(*operand.tiling);
    for (int32_t line = 0; line < part.lines;) {
      const Bursts copy = BurstsOf(part, line, stride, sizeof(T));
      AscendC::DataCopyPad(
          operand.global[offset + line * stride], LocalOf(out, operand)[line * part.pitch],
          AscendC::DataCopyExtParams(copy.count, copy.bytes, copy.local_gap, copy.global_gap, 0));
      line += copy.count;
    }
  }

  // Turns lines of one element into full ones, in place. The last go first, so that none is
  // overwritten before it is read.
  __aicore__ inline void SpreadFirstLanes(const Floats& tile, const Window& part, int32_t pitch) {
    const Floats blocks = spread_tmp_.Get<float>();
    const Floats packed = blocks[kSpreadLines * kBlockFloats];
    for (int32_t line = (part.lines - 1) / kSpreadLines * kSpreadLines; line >= 0;
         line -= kSpreadLines) {
      const int32_t lines = Least(kSpreadLines, part.lines - line);
      FoldRuns<Fold::kMax>(packed, 1, tile[line * part.pitch], part.pitch, 1, lines);
      SpreadOverLanes(tile[line * pitch], packed, lines, pitch, blocks);
    }
  }

  Tmp tile_tmp_;
  Tmp row_tmp_;
  Tmp spread_tmp_;
  int32_t tile_bytes_ = 0;
  int32_t row_bytes_ = 0;
};

}  // namespace fusewell::device
