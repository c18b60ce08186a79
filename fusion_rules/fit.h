// Decides which host values a matched rule's op would read and write, and which nodes it replaces.
#pragma once

#include <vector>

#include "fusion_rules/body.h"
#include "fusion_rules/layout.h"
#include "fusion_rules/match.h"

namespace fusewell {

// A host value of a region.
struct Port {
  int value = kAbsent;
  ValueId id = -1;  // In the region's graph.
};

// A region as rules see it.
struct Site {
  const Dataflow& flow;
  Nodes nodes;
  const Body& body;  // With every result of the nodes as an output.
  const Region& region;
  std::vector<Port> ports;  // Its inputs, then its results in order.
};

struct Fit {
  Layout layout;
  DType dtype;
  bool keep = true;            // Whether statistics keep the reduced axes.
  std::vector<Port> operands;  // None for one that is bound to a number.
  std::vector<Port> outputs;   // None for one that nothing will read.
  std::vector<int> nodes;      // In order.
};

// A refusal follows the op's name: "reduces only trailing axes".
OrRefusal<Fit> FitMatch(const Site& site, const Pattern& pattern, const Match& match);

}  // namespace fusewell
