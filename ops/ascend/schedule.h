// A tile program as the statements of an Ascend C kernel, with a place in the UB for every value.
// The calls that they make are in package/op_kernel/fusewell.
#pragma once

#include <string>
#include <vector>

#include "ops/ascend/package/op_host/fusewell/launch.h"
#include "ops/tile_program.h"

namespace fusewell::ascend {

// What the kernel calls a stage's operands. Without names they are numbered.
struct Naming {
  std::vector<std::string> inputs;  // For each of Stage::inputs.
  std::vector<std::string> outputs;
  // The inputs that have one of these names are no tensors: they are the first tiling scalars.
  std::vector<std::string> attributes;
};

struct Schedule {
  struct Operand {
    bool is_output = false;
    int index = 0;  // In Stage::inputs or Stage::outputs.
    bool per_row = false;

    bool operator==(const Operand&) const = default;
  };

  std::vector<Operand> operands;  // In the order of TilingData::operands.
  std::vector<Expr> extents;      // The tiling scalars that follow the attributes.
  bool reduces = false;
  host::Slots slots;
  std::string compute;  // For a tile of whole rows, between CopyIn and CopyOut.
  std::string stream;   // For rows that come in chunks. Empty if nothing is reduced.

  // The rest follows from these.
  bool operator==(const Schedule& other) const {
    return compute == other.compute && stream == other.stream && operands == other.operands &&
           extents == other.extents;
  }
};

Schedule ScheduleOf(const Stage& stage, Naming naming = {});

}  // namespace fusewell::ascend
