// What two paired graphs compute differently, cut out as two small graphs of primitives.
#pragma once

#include <vector>

#include "fusion_rules/pairing.h"
#include "graph/graph.h"
#include "graph/status.h"

namespace fusewell {

// Both have the same inputs. Their symbols are renamed in order, so repeated layers print alike.
struct Cones {
  Graph before;
  Graph after;
};

// How each side computes `roots`, which are paired values of `before`, from the nearest values
// that both sides read. Refuses if that takes an opaque node or a value that one side lacks.
OrRefusal<Cones> CutCones(const Side& before, const Side& after, const std::vector<int>& roots);

}  // namespace fusewell
