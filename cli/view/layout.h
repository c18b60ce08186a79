// Places boxes and routes edges with Graphviz's `dot` engine, which is linked in. Graphviz sees
// only sizes and numbers, never a name from a model, and needs no fonts or files.
#pragma once

#include <vector>

#include "cli/view/diagram.h"

namespace fusewell::cli {

// In pixels, from the top left.
struct Point {
  double x = 0;
  double y = 0;
};

struct Layout {
  Point size;
  std::vector<Point> centres;
  std::vector<std::vector<Point>> curves;  // A start, then three points per cubic Bezier segment.
};

// `sizes` has one entry per box.
Layout LayOut(const Diagram& diagram, const std::vector<Point>& sizes);

}  // namespace fusewell::cli
