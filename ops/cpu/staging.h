// Moves a tile between scratch and a tensor whose type or strides routines cannot follow.
#pragma once

#include <cstdint>

#include "ops/cpu/geometry.h"
#include "ops/cpu/target.h"

namespace fusewell::cpu {

// `count` turns of some loops from turn `first` on, and the floats between them in scratch.
struct Range {
  int64_t first = 0;
  int64_t count = 1;
  int64_t scratch_stride = 0;
};

// `start` is the tensor at the current turn of the outer loops.
void MoveTile(Move move, const Geometry& geometry, size_t tensor, char* start, float* scratch,
              Range rows, Range elements);

}  // namespace fusewell::cpu
