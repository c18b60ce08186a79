// One core's way through its share of the work: tile by tile, and along long rows chunk by chunk.
#pragma once

#include "vector.h"

namespace fusewell::device {

// The part of the lane and line loops that is in the UB.
struct Window {
  int32_t lines;
  int32_t lanes;
  int32_t pitch;  // From one line to the next, in elements. The lanes past `lanes` hold garbage.
};

class Walk {
 public:
  __aicore__ inline void Init(const TilingData* tiling, int64_t core) {
    tiling_ = tiling;
    segment_ = core % tiling->segments;
    first_ = tiling->row_length * segment_ / tiling->segments;
    length_ = tiling->row_length * (segment_ + 1) / tiling->segments - first_;
    core /= tiling->segments;
    const int64_t formers = Least(core, tiling->former_cores);
    unit_ = formers * tiling->former_units + (core - formers) * tiling->tail_units;
    end_ = unit_ + (core < tiling->former_cores ? tiling->former_units : tiling->tail_units);
  }

  __aicore__ inline bool done() const { return unit_ == end_; }
  __aicore__ inline Layout layout() const { return static_cast<Layout>(tiling_->layout); }
  __aicore__ inline const Window& window() const { return window_; }
  __aicore__ inline int32_t rows() const { return rows_; }
  __aicore__ inline int64_t first_row() const { return first_row_; }
  // Which part of a row this core has, and its length.
  __aicore__ inline int64_t segment() const { return segment_; }
  __aicore__ inline int64_t length() const { return length_; }
  // The elements of that part that came before this chunk, and those in it.
  __aicore__ inline int64_t seen() const { return seen_; }
  __aicore__ inline int64_t chunk() const { return chunk_; }

  // Moves to the next rows. Unless they are streamed, the window holds all of them.
  __aicore__ inline bool NextTile() {
    if (done()) return false;
    const int64_t left = end_ - unit_;
    int64_t units = 1;
    first_row_ = unit_;
    rows_ = 1;
    if (layout() == Layout::kFlat) {
      outer_kept_ = unit_ / (lines() * lanes());
      units = CutPlane(unit_ % (lines() * lanes()), left);
    } else if (layout() == Layout::kAlong) {
      outer_kept_ = unit_ / lines();
      line_ = unit_ % lines();
      units = Least(Least(tiling_->tile_rows, lines() - line_), left);
      rows_ = window_.lines = static_cast<int32_t>(units);
    } else if (layout() == Layout::kAcross) {
      const int64_t padded = RoundUp(lanes(), tiling_->align);
      outer_kept_ = unit_ / padded;
      lane_ = unit_ % padded;
      units = Least(Least(tiling_->tile_rows, padded - lane_), left);
      SetLanes(Least(units, lanes() - lane_));
      rows_ = window_.lanes;
    } else {
      outer_kept_ = unit_;
    }
    unit_ += units;
    Rewind();
    if (layout() != Layout::kFlat && tiling_->streamed == 0) NextChunk();
    return true;
  }

  // Goes back to before the first chunk of the current rows.
  __aicore__ inline void Rewind() { seen_ = chunk_ = outer_reduced_ = 0; }

  __aicore__ inline bool NextChunk() {
    seen_ += chunk_;
    if (seen_ == length_) return false;
    const int64_t position = first_ + seen_;
    const int64_t left = length_ - seen_;
    if (layout() == Layout::kAlong) {
      lane_ = position;
      chunk_ = Least(tiling_->tile_cols, left);
      SetLanes(chunk_);
    } else if (layout() == Layout::kAcross) {
      outer_reduced_ = position / lines();
      line_ = position % lines();
      chunk_ = Least(Least(tiling_->tile_cols, lines() - line_), left);
      window_.lines = static_cast<int32_t>(chunk_);
    } else {
      outer_reduced_ = position / (lines() * lanes());
      chunk_ = CutPlane(position % (lines() * lanes()), left);
    }
    return true;
  }

  // Where the window starts in a tensor, in elements.
  __aicore__ inline int64_t OffsetIn(const OperandTiling& operand) const {
    const int32_t first_reduced = kOuterLoops + tiling_->outer_kept;
    return lane_ * operand.strides[kLaneLoop] + line_ * operand.strides[kLineLoop] +
           Offset(operand, outer_kept_, kOuterLoops, tiling_->outer_kept) +
           Offset(operand, outer_reduced_, first_reduced, tiling_->outer_reduced);
  }

 private:
  __aicore__ inline int64_t lanes() const { return tiling_->extents[kLaneLoop]; }
  __aicore__ inline int64_t lines() const { return tiling_->extents[kLineLoop]; }

  __aicore__ inline void SetLanes(int64_t count) {
    window_.lanes = static_cast<int32_t>(count);
    window_.pitch = static_cast<int32_t>(RoundUp(count, tiling_->align));
  }

  // Takes up to `most` elements from `position` in the plane of lines and lanes: whole lines where
  // that is possible, else a part of one.
  __aicore__ inline int64_t CutPlane(int64_t position, int64_t most) {
    line_ = position / lanes();
    lane_ = position % lanes();
    SetLanes(Least(Least(tiling_->tile_cols, lanes() - lane_), most));
    window_.lines = 1;
    if (window_.lanes == lanes()) {
      const int64_t room = tiling_->tile_cols / window_.pitch;
      window_.lines = static_cast<int32_t>(Least(Least(room, lines() - line_), most / lanes()));
    }
    return static_cast<int64_t>(window_.lines) * window_.lanes;
  }

  __aicore__ inline int64_t Offset(const OperandTiling& operand, int64_t index, int32_t first,
                                   int32_t count) const {
    int64_t offset = 0;
    for (int32_t loop = first; loop < first + count && index != 0; ++loop) {
      offset += index % tiling_->extents[loop] * operand.strides[loop];
      index /= tiling_->extents[loop];
    }
    return offset;
  }

  const TilingData* tiling_ = nullptr;
  int64_t unit_ = 0;
  int64_t end_ = 0;
  int64_t first_row_ = 0;
  int64_t segment_ = 0;
  int64_t first_ = 0;
  int64_t length_ = 0;
  int64_t outer_kept_ = 0;
  int64_t outer_reduced_ = 0;
  int64_t line_ = 0;
  int64_t lane_ = 0;
  int64_t seen_ = 0;
  int64_t chunk_ = 0;
  int32_t rows_ = 0;
  Window window_ = {0, 0, 0};
};

}  // namespace fusewell::device
