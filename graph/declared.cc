#include "graph/declared.h"

#include <string>
#include <vector>

namespace fusewell {

bool IsAsDeclared(const std::optional<Shape>& declared, const Ints& dims, Bindings& bindings) {
  if (!declared) return true;
  if (declared->size() != dims.size()) return false;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const Expr& dim = (*declared)[axis];
    const int64_t extent = dims[axis];
    if (const std::optional<std::string> symbol = dim.symbol()) bindings.emplace(*symbol, extent);
    if (dim.Evaluate(bindings).value_or(extent) != extent) return false;
  }
  return true;
}

bool IsAsDeclared(const Graph& graph, absl::Span<const Ints> input_dims) {
  std::vector<std::optional<Shape>> shapes;
  for (const Ints& dims : input_dims) shapes.emplace_back(ShapeOf(dims));
  const absl::StatusOr<Graph> actual = graph.WithShapes(shapes);
  if (!actual.ok()) return false;
  Bindings bindings;
  for (ValueId id = 0; id < graph.size(); ++id) {
    const std::optional<Shape>& shape = (*actual)[id].type.shape;
    const std::optional<Ints> dims = shape ? StaticDims(*shape) : std::nullopt;
    if (!dims || !IsAsDeclared(graph[id].type.shape, *dims, bindings)) return false;
  }
  return true;
}

}  // namespace fusewell
