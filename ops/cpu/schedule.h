// Orders a dataflow into sweeps over one tile, and decides what is kept from one to the next.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/cpu/dataflow.h"
#include "ops/cpu/routine.h"

namespace fusewell::cpu {

// A routine without addresses.
struct Schedule {
  std::vector<Sweep> sweeps;
  std::vector<Place> places;  // What each Action::operand stands for.
  int tiles = 0;              // How many places of each kind it needs.
  int rows = 0;
  bool costly = false;  // Whether each element takes a function such as exp.
};

// A pass over the pieces of a streamed row that ends in statistics.
struct ReducingPass {
  Schedule schedule;
  std::vector<int> statistics;  // In Passes::statistics.
};

// All that is run for a stage.
struct Passes {
  // For streamed rows only.
  std::vector<StreamedStatistic> statistics;
  std::vector<ReducingPass> reducing;
  Schedule row_outputs;
  // For whole rows, everything. For streamed ones, the outputs that have a value per element.
  Schedule last;
};

Passes PassesOf(const Stage& stage, const RowForm& form);

}  // namespace fusewell::cpu
