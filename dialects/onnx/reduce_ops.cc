#include "dialects/onnx/ops.h"
#include "graph/axes.h"
#include "graph/formulas.h"

namespace fusewell::onnx_ops {
namespace {

// The reducing step of a Reduce op. Under noop_with_empty_axes only that step is left out, so that
// ReduceSumSquare still squares.
Val Reduce(Call& c, Val (*reduction)(Val, const Ints&, bool), Val x,
           int64_t axes_input_since = 18) {
  const Ints axes = c.Axes(axes_input_since).value_or(Ints());
  const bool keep = c.Flag("keepdims", true);
  const bool noop = c.opset() >= axes_input_since && c.Flag("noop_with_empty_axes", false);
  return axes.empty() && noop ? x : reduction(x, axes, keep);
}

Val ShapeProduct(Val v, const Ints& /*axes*/, bool keep) { return Product(v, keep); }

Val ReduceProd(Call& c) {
  const Val v = c[0];
  if (!v.node().is_static || !IsInteger(v.dtype()) || v.rank() != 1) {
    return c.Refuse("Fusewell has no kernel for a product");
  }
  return Reduce(c, ShapeProduct, v);
}

// Over every axis after the batch and the channel.
Val GlobalPool(Call& c, Val (*reduction)(Val, const Ints&, bool)) {
  const int64_t rank = c[0].rank().value_or(0);
  if (rank < 3) return c.Refuse("its input is not known to have a spatial axis");
  return reduction(c[0], AxesBetween(2, rank), /*keep=*/true);
}

}  // namespace

std::vector<Definition> ReduceOps() {
  return {
      {"ReduceSum", [](Call& c) { return Reduce(c, Sum, c[0], /*axes_input_since=*/13); }},
      {"ReduceMean", [](Call& c) { return Reduce(c, Mean, c[0]); }},
      {"ReduceMax", [](Call& c) { return Reduce(c, ReduceMax, c[0]); }},
      {"ReduceMin", [](Call& c) { return Reduce(c, ReduceMin, c[0]); }},
      {"ReduceL1", [](Call& c) { return Reduce(c, Sum, Abs(c[0])); }},
      {"ReduceL2", [](Call& c) { return Sqrt(Reduce(c, Sum, c[0] * c[0])); }},
      {"ReduceSumSquare", [](Call& c) { return Reduce(c, Sum, c[0] * c[0]); }},
      {"ReduceLogSum", [](Call& c) { return Log(Reduce(c, Sum, c[0])); }},
      {"ReduceLogSumExp", [](Call& c) { return Reduce(c, LogSumExp, c[0]); }},
      {"GlobalAveragePool", [](Call& c) { return GlobalPool(c, Mean); }},
      {"GlobalMaxPool", [](Call& c) { return GlobalPool(c, ReduceMax); }},
      {"ReduceProd", ReduceProd},
  };
}

}  // namespace fusewell::onnx_ops
