// One rewrite as two small graphs to draw: the host's nodes before it, and after it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fusion_rules/dialect.h"
#include "fusion_rules/patch.h"

namespace fusewell::cli {

struct Diagram {
  enum class Kind : uint8_t { kValue, kConstant, kOp, kReduction, kFused };
  struct Box {
    Kind kind;
    std::string label;
    std::string detail;  // A second, smaller line.
    std::string tooltip;
  };
  struct Edge {
    int from;
    int to;

    auto operator<=>(const Edge&) const = default;
  };

  bool sideways = false;  // Left to right, which suits one node with many operands.
  std::vector<Box> boxes;
  std::vector<Edge> edges;
};

struct BeforeAndAfter {
  Diagram before;
  Diagram after;
};

BeforeAndAfter DiagramsOf(const Dialect& dialect, const HostGraph& graph, const Patch& patch,
                          const Replacement& replacement);

}  // namespace fusewell::cli
