// Lays the loops of a stage, over tensors with known strides, onto the three axes of a tile.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "ops/cpu/routine.h"
#include "ops/tile_program.h"

namespace fusewell::cpu {

// A loop, with the bytes that each of the stage's tensors (inputs, then outputs) moves per turn.
struct Dim {
  int64_t extent = 1;
  Ints strides;
};

// Loops that are counted as one, outermost first.
using Dims = std::vector<Dim>;

// The bytes from a tensor's start to turn number `index`.
inline int64_t OffsetOf(const Dims& dims, size_t tensor, int64_t index) {
  if (index == 0) return 0;
  int64_t offset = 0;
  for (size_t d = dims.size() - 1; d > 0; index /= dims[d--].extent) {
    offset += index % dims[d].extent * dims[d].strides[tensor];
  }
  return offset + index * dims[0].strides[tensor];
}

struct TensorWalk {
  DType dtype = DType::kF32;
  bool written = false;
  bool by_row = false;      // Whether it differs between the rows of a tile.
  bool by_element = false;  // And between the elements of a row.
  // Whether routines reach it where it is, with these strides. If not, its tiles pass through
  // scratch.
  bool direct = false;
  PerAxis strides = {};
  int64_t period = 1;  // As in Operand.
};

// The stage as a matrix of rows() x row_length. Without a reduction, a row is just the inner loops.
struct Geometry {
  bool reduces = false;
  bool across_rows = false;
  // If not 0, the stage's rows are this short, and vectors hold several. The matrix is then flat,
  // and does not reduce.
  int64_t packed = 0;
  Dims outer;     // No tile spans two turns of these.
  Dims row_dims;  // The tile's row axis.
  Dims element_dims;
  PerAxis extents = {1, 1, 1};  // Of row_dims, and of element_dims as lines x cols.
  int64_t rows = 1;
  int64_t row_length = 1;
  std::vector<TensorWalk> tensors;

  // Whether each tile has other elements of it.
  bool Flows(const TensorWalk& walk) const {
    return walk.by_element && (walk.by_row || extents[kRow] == 1);
  }
  // The bytes of all such tensors.
  double Footprint() const;
  // Whether that is more than a core's own caches hold.
  bool IsBeyondCore() const;
  // A core's share of the last cache is seldom more than this, whatever size the system reports.
  bool IsBeyondCache() const { return Footprint() >= 32 << 20; }
};

// `strides` has each tensor's strides, in elements.
Geometry GeometryOf(const Stage& stage, absl::Span<const Ints> strides, bool may_pack);

}  // namespace fusewell::cpu
