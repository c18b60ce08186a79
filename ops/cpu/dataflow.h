// A tile program in the CPU's own terms: statistics are spelled out in plain reductions, a division
// by a row's value is a multiplication, and each function has the cheapest form that is right for
// its operands.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/cpu/routine.h"
#include "ops/cpu/statistics.h"
#include "ops/tile_program.h"

namespace fusewell::cpu {

// Where a value is in memory, before there are addresses.
struct Place {
  enum class Kind : uint8_t {
    kTensor,     // One of the stage's inputs, then outputs.
    kTile,       // A value per element, kept from one sweep to a later one.
    kRows,       // The same with a value per row.
    kPiece,      // A part of a statistic of this tile alone, for merging.
    kStatistic,  // A part of a merged statistic.
    kCount,      // The number of elements in a row of this tile.
  };
  Kind kind = Kind::kTensor;
  int index = 0;

  auto operator<=>(const Place&) const = default;
};

struct Value {
  Code code = Code::kConstant;
  Args args = kNoArgs;
  Level level = Level::kUniform;
  int phase = 0;  // How many sweeps over the tile come before it.
  float constant = 0;
  Place place;  // Of a load.
};

struct Goal {
  int value = 0;
  Place place;
  bool per_row = false;
};

// Number k has the pieces from k * kMaxPieceParts on, and likewise the parts of its result.
struct StreamedStatistic {
  Statistic kind = Statistic::kSum;
  int pass = 0;              // How many passes over the row come before its own.
  std::vector<int> parts;    // The values that a piece gives.
  std::vector<Goal> parked;  // What else its pass stores.
};

struct Dataflow {
  std::vector<Value> values;  // Some may be dead.
  std::vector<Goal> outputs;
  std::vector<StreamedStatistic> statistics;
};

enum class RowsAre : uint8_t {
  kWhole,
  kStreamed,  // A tile holds only a piece of each.
  kPacked,    // A vector holds several, and all values are per element.
};

struct RowForm {
  int64_t length = 0;
  RowsAre rows = RowsAre::kWhole;
  // Per input, or empty: whether scratch is a better place to read it again from than its tensor.
  std::vector<bool> copied;
  // Whether a streamed softmax may leave its exponentials in its output for the last pass to scale.
  // That takes a pass more than the online form, and half the exponentials.
  bool parks = false;
  // Whether each sweep works out a row's values for itself, as it starts the row. A sweep per row
  // does that for many at once, but has to wait until their reductions have reached the cache.
  bool inlines_rows = false;
};

Dataflow DataflowOf(const Stage& stage, const RowForm& form);

}  // namespace fusewell::cpu
