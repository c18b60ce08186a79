// Softmax and LogSoftmax along one axis.
#include <algorithm>

#include "ops/library/library.h"

namespace fusewell::library {
namespace {

absl::Status CheckTile(const Ints& tile, Val x) {
  if (tile.empty()) return absl::OkStatus();
  if (x.rank() && *x.rank() != std::ssize(tile)) {
    return Invalid("the tile has rank ", tile.size(), " and x has rank ", *x.rank());
  }
  if (std::ranges::min(tile) < 1) return Invalid("every extent of the tile must be at least 1");
  return absl::OkStatus();
}

template <Val (*Formula)(Val, const Ints&)>
Results SoftmaxBody(const OpCall& call) {
  const Val x = *call.inputs[0];
  FW_RETURN_IF_ERROR(CheckTile(call.Get<Ints>("tile"), x));
  return {{Cast(Formula(F32(x), AxesOf(x, {call.Get<int64_t>("axis")})), x.dtype())}};
}

// Rows are independent, so only their number in a tile matters, not which they are.
Tile Wish(const OpCall& call) {
  const Ints& tile = call.Get<Ints>("tile");
  const std::optional<Shape>& shape = call.inputs[0]->node().type.shape;
  if (tile.empty() || !shape) return {};
  const int64_t axis = (call.Get<int64_t>("axis") + std::ssize(tile)) % std::ssize(tile);
  Tile wish = {1, tile[axis]};
  for (int64_t i = 0; i < std::ssize(tile); ++i) {
    const int64_t extent = std::min(tile[i], (*shape)[i].constant().value_or(tile[i]));
    if (i != axis && __builtin_mul_overflow(wish.rows, extent, &wish.rows)) wish.rows = INT64_MAX;
  }
  return wish;
}

// GetSoftMaxMaxTmpSize: m rows of k, each with a block for its statistics and one repeat.
std::vector<TmpBuffer> SoftmaxTmp(const Type& x, Family family) {
  const Shape& shape = *x.shape;
  const Expr m = shape.empty() ? 1 : ElementCount({shape.begin(), shape.end() - 1});
  const Expr k = LastDim(x);
  Expr floats = m * (32 / SizeOf(x.dtype) + k + 64);
  if (family == Family::kAscend950) floats = Max(floats, m * (8 + k) + 256 + AlignUp(m, 8));
  return {{4 * floats}};
}

template <Val (*Formula)(Val, const Ints&)>
OpDef DefineSoftmax(std::string_view name, std::string_view summary) {
  return {.name = name,
          .summary = summary,
          .inputs = {{"x"}},
          .outputs = {{"y"}},
          .attributes = {{"axis", int64_t{-1}}, {"tile", Ints{}}},
          .body = SoftmaxBody<Formula>,
          .wish = Wish};
}

}  // namespace

OpDef SoftmaxOp() {
  OpDef op = DefineSoftmax<Softmax>("Softmax", "exp(x) / sum(exp(x))");
  op.ascend_tmp = SoftmaxTmp;
  return op;
}

OpDef LogSoftmaxOp() { return DefineSoftmax<LogSoftmax>("LogSoftmax", "x - log(sum(exp(x)))"); }

}  // namespace fusewell::library
