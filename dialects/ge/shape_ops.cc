// GE's views and its arithmetic on shapes, as primitives.

#include <algorithm>
#include <limits>

#include "dialects/ge/ge_graph.h"
#include "dialects/ge/op_table.h"

namespace fusewell {
namespace {

// Ops such as Gather and Pack are primitives only when they compute a shape.
Val Extents(GeCall& c, size_t input) {
  const Val v = c[input];
  if (v.node().is_static && IsInteger(v.dtype())) return Cast(v, DType::kI64);
  return c.Decline(Refuse("its input ", input, " is not made of shapes and constants alone"));
}

Vals LikeFirstInput(GeCall& c, Val extents) { return {Cast(extents, c[0].dtype())}; }

Vals ReshapeOp(GeCall& c) {
  if (c.Int("axis") != 0 || c.Int("num_axes") != -1) {
    return {c.Decline(Refuse("it reshapes only some of the axes"))};
  }
  return {Reshape(c[0], Extents(c, 1), c.Int("allowzero") == 0)};
}

// An extent of -1 keeps the input's, and so does 1.
Val BroadcastTo(Val x, Val shape) {
  const std::optional<Shape> extents = shape.node().contents;
  const bool keeps = extents && std::ranges::count(*extents, Expr(-1)) > 0;
  return Broadcast(x, keeps ? Abs(shape) : shape);
}

Vals BroadcastOp(GeCall& c) { return {BroadcastTo(c[0], Extents(c, 1))}; }

Val InsertAxes(Val x, const Ints& axes) { return axes.empty() ? x : Unsqueeze(x, axes); }

Vals TransposeBy(GeCall& c, const Ints& order) {
  return {order.empty() ? c.Decline(Refuse("its permutation is empty")) : Transpose(c[0], order)};
}

void RequireFirstAxis(GeCall& c, const Ints& axis) {
  if (axis != Ints{0} && axis != Ints{-1}) c.Decline(Refuse("it does not work along a vector"));
}

Vals Pack(GeCall& c) {
  RequireFirstAxis(c, {c.Int("axis")});
  Vals parts;
  for (size_t i = 0; i < c.size(); ++i) {
    if (c[i].rank() != 0) c.Decline(Refuse("it packs more than scalars"));
    parts.push_back(Unsqueeze(Extents(c, i), {0}));
  }
  return LikeFirstInput(c, Concat(parts));
}

Vals ConcatOf(GeCall& c, size_t count, const Ints& axis) {
  RequireFirstAxis(c, axis);
  Vals parts;
  for (size_t i = 0; i < count; ++i) parts.push_back(Extents(c, i));
  return LikeFirstInput(c, Concat(parts));
}

Vals GatherOp(GeCall& c) {
  if (c.Has(2)) RequireFirstAxis(c, c.Known(2, "axis"));
  const Val from = Extents(c, 0);
  return LikeFirstInput(c, Gather(from, Extents(c, 1)));
}

// shape[i] and shape[i:j], as TensorFlow writes them.
Vals StridedSlice(GeCall& c) {
  const Val from = Extents(c, 0);
  const Ints begin = c.Known(1, "start");
  const Ints end = c.Known(2, "end");
  if (begin.size() != 1 || end.size() != 1 || c.Known(3, "stride") != Ints{1} ||
      c.Int("ellipsis_mask") != 0 || c.Int("new_axis_mask") != 0) {
    return {c.Decline(Refuse("it is not a plain slice of a vector"))};
  }
  const int64_t first = (c.Int("begin_mask") & 1) != 0 ? 0 : begin[0];
  const int64_t last = (c.Int("end_mask") & 1) != 0 ? std::numeric_limits<int64_t>::max() : end[0];
  if ((c.Int("shrink_axis_mask") & 1) == 0) return LikeFirstInput(c, Slice(from, first, last));
  return LikeFirstInput(c, Squeeze(Gather(from, c.builder().Vector({first})), {0}));
}

}  // namespace

std::vector<GeOp> GeShapeOps() {
  const auto zero = [](std::string_view name) { return GeAttribute{name, int64_t{0}}; };
  const GeAttribute dtype = {"dtype", int64_t{kGeInt32}};
  return {
      {"Reshape",
       2,
       {zero("axis"), {"num_axes", int64_t{-1}}, zero("allowzero")},
       ReshapeOp,
       {"x", "shape"},
       {"y"}},
      {"BroadcastTo", 2, {}, BroadcastOp, {"x", "shape"}, {"y"}},
      {"Expand", 2, {}, BroadcastOp},
      {"BroadcastToD",
       1,
       {{"shape", Ints{}, true}},
       [](GeCall& c) -> Vals { return {BroadcastTo(c[0], c.builder().Vector(c.List("shape")))}; }},
      {"Fill",
       2,
       {},
       [](GeCall& c) -> Vals { return {Broadcast(Squeeze(c[1], {}), Extents(c, 0))}; }},
      {"ExpandDims",
       2,
       {},
       [](GeCall& c) -> Vals { return {InsertAxes(c[0], c.Known(1, "axis"))}; }},
      {"Unsqueeze",
       1,
       {{"axes", Ints{}}},
       [](GeCall& c) -> Vals { return {InsertAxes(c[0], c.List("axes"))}; }},
      {"UnsqueezeV3",
       2,
       {},
       [](GeCall& c) -> Vals { return {InsertAxes(c[0], c.Known(1, "axes"))}; }},
      {"Squeeze",
       1,
       {{"axis", Ints{}}},
       [](GeCall& c) -> Vals { return {Squeeze(c[0], c.List("axis"))}; }},
      {"SqueezeV3",
       1,
       {},
       [](GeCall& c) -> Vals { return {Squeeze(c[0], c.Has(1) ? c.Known(1, "axes") : Ints{})}; }},
      {"Transpose", 2, {}, [](GeCall& c) { return TransposeBy(c, c.Known(1, "permutation")); }},
      {"TransposeD",
       1,
       {{"perm", Ints{}, true}},
       [](GeCall& c) { return TransposeBy(c, c.List("perm")); }},

      {"Shape",
       1,
       {dtype},
       [](GeCall& c) -> Vals { return {Cast(ShapeOf(c[0]), DTypeOfCannNumber(c.Int("dtype")))}; }},
      {"Size",
       1,
       {dtype},
       [](GeCall& c) -> Vals {
         return {Cast(Product(ShapeOf(c[0]), false), DTypeOfCannNumber(c.Int("dtype")))};
       }},
      {"Pack", 1, {zero("axis")}, Pack},
      {"ConcatV2",
       2,
       {},
       [](GeCall& c) { return ConcatOf(c, c.size() - 1, c.Known(c.size() - 1, "axis")); }},
      {"ConcatD",
       1,
       {{"concat_dim", int64_t{0}, true}},
       [](GeCall& c) { return ConcatOf(c, c.size(), {c.Int("concat_dim")}); }},
      {"Gather", 2, {}, GatherOp},
      {"GatherV2", 3, {}, GatherOp},
      {"StridedSlice",
       4,
       {zero("begin_mask"), zero("end_mask"), zero("ellipsis_mask"), zero("new_axis_mask"),
        zero("shrink_axis_mask")},
       StridedSlice},
      {"ReduceProd",
       2,
       {{"keep_dims", false}},
       [](GeCall& c) {
         const Val extents = Extents(c, 0);
         RequireFirstAxis(c, c.Known(1, "axes"));
         return LikeFirstInput(c, Product(extents, c.Flag("keep_dims")));
       }},
  };
}

}  // namespace fusewell
