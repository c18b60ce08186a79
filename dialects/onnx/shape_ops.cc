#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>

#include "dialects/onnx/ops.h"

namespace fusewell::onnx_ops {
namespace {

bool IsFirstAxis(int64_t axis) { return axis == 0 || axis == -1; }

// Gather, Slice and Concat are primitives only for shapes.
Val ShapeVector(Call& c, size_t index) {
  const Val v = c[index];
  if (v.node().is_static && IsInteger(v.dtype()) && v.rank() == 1) return v;
  return c.Refuse("it rearranges data, which Fusewell leaves to the host");
}

Val ShapeOp(Call& c) {
  constexpr int64_t kEnd = std::numeric_limits<int64_t>::max();
  const int64_t start = c.Int("start", 0);
  const int64_t end = c.Int("end", kEnd);
  return start == 0 && end == kEnd ? ShapeOf(c[0]) : Slice(ShapeOf(c[0]), start, end);
}

Val GatherOp(Call& c) {
  const Val v = ShapeVector(c, 0);
  if (!IsFirstAxis(c.Int("axis", 0))) return c.Refuse("its axis is out of range");
  return Gather(v, c[1]);
}

Val SliceOp(Call& c) {
  const Val v = ShapeVector(c, 0);
  const Ints starts = c.KnownInts(1, "starts").value_or(Ints());
  const Ints ends = c.KnownInts(2, "ends").value_or(Ints());
  const Ints axes = c.KnownInts(3, "axes").value_or(Ints{0});
  const Ints steps = c.KnownInts(4, "steps").value_or(Ints{1});
  if (starts.size() != 1 || ends.size() != 1 || axes.size() != 1 || !IsFirstAxis(axes[0]) ||
      steps != Ints{1}) {
    return c.Refuse("it is not one run of a shape's dimensions");
  }
  return Slice(v, starts[0], ends[0]);
}

Val Split(Call& c) {
  const Val v = ShapeVector(c, 0);
  if (!IsFirstAxis(c.Int("axis", 0))) return c.Refuse("its axis is out of range");
  c.Ignore("num_outputs");
  const Ints given =
      c.opset() >= 13 ? c.KnownInts(1, "sizes").value_or(Ints()) : c.Get("split", Ints());
  const std::optional<Shape> contents = v.node().contents;
  if (!contents || c.output_count() == 0) return c.Refuse("the length of its input is not known");
  const int64_t length = std::ssize(*contents);
  const auto parts = static_cast<int64_t>(c.output_count());
  const Ints sizes = given.empty() ? Ints(parts, (length + parts - 1) / parts) : given;
  const auto fits = [&](int64_t size) { return size >= 0 && size <= length; };
  if (std::ssize(sizes) != parts || !std::ranges::all_of(sizes, fits)) {
    return c.Refuse("its sizes do not fit");
  }
  int64_t start = sizes[0];
  for (int64_t i = 1; i < parts; start += sizes[i++])
    c.SetOutput(i, Slice(v, start, start + sizes[i]));
  return Slice(v, 0, sizes[0]);
}

// Exporters count an axis from the front this way.
Val Mod(Call& c) {
  std::optional<Ints> values = c[0].dtype() == DType::kI64 ? c.CertainInts(c[0]) : std::nullopt;
  const std::optional<Ints> divisor = c.CertainInts(c[1]);
  if (!values || !divisor || divisor->size() != 1 || divisor->front() <= 0 ||
      c.Flag("fmod", false)) {
    return c.Refuse("Fusewell has no kernel for a remainder");
  }
  for (int64_t& value : *values) {
    value %= divisor->front();
    if (value < 0) value += divisor->front();
  }
  const Val result = c.builder().Vector(*values);
  return c[0].rank() == 0 && c[1].rank() == 0 ? Squeeze(result, {0}) : result;
}

Val ConcatOp(Call& c) {
  if (c.input_count() == 1) {
    c.Ignore("axis");
    return c[0];
  }
  std::vector<Val> parts = {ShapeVector(c, 0)};
  for (size_t i = 1; i < c.input_count(); ++i) parts.push_back(ShapeVector(c, i));
  if (!IsFirstAxis(c.Int("axis", 0))) return c.Refuse("its axis is out of range");
  return Concat(parts);
}

// Exporters spell a list of axes this way.
Val Range(Call& c) {
  c.Ignore("stash_type");  // For 16-bit floats.
  const auto bound = [&](size_t index) -> int64_t {
    const std::optional<Ints> v =
        IsInteger(c[index].dtype()) ? c.CertainInts(c[index]) : std::nullopt;
    if (v && v->size() == 1 && std::fabs(v->front()) < 1e9) return v->front();
    c.Refuse("its bounds are not small integers that are known before the model runs");
    return 0;
  };
  const int64_t start = bound(0);
  const int64_t limit = bound(1);
  const int64_t step = bound(2);
  if (step == 0 || (limit - start) / step >= kMaxLoadedElements) {
    return c.Refuse("it is too long to be a list of axes");
  }
  Ints values;
  for (int64_t i = start; step > 0 ? i < limit : i > limit; i += step) values.push_back(i);
  return Cast(c.builder().Vector(values), c[0].dtype());
}

Val ConstantOfShape(Call& c) {
  const auto* value = c.Find<std::shared_ptr<const Tensor>>("value");
  if (value == nullptr) return Broadcast(c.builder().Scalar(DType::kF32, 0), c[0]);
  absl::StatusOr<Tensor> scalar = Tensor::FromBytes((*value)->dtype(), {}, (*value)->bytes());
  if (!scalar.ok()) return c.Refuse("its value is not one number");
  return Broadcast(c.builder().Constant(*std::move(scalar)), c[0]);
}

Val Flatten(Call& c) {
  const int64_t axis = c.Int("axis", 1);
  return Reshape(c[0], Concat({Extent(c[0], 0, axis), Extent(c[0], axis)}), /*zero_copies=*/false);
}

// Tile at any extents: each axis as [times, extent], merged again.
Val Repeat(Val x, Val repeats, int64_t rank) {
  const Val one = x.builder().Vector({1});
  Ints outer;
  std::vector<Val> times;
  for (int64_t axis = 0; axis < rank; ++axis) {
    outer.push_back(2 * axis);
    times.insert(times.end(), {Slice(repeats, axis, axis + 1), one});
  }
  const Val split = Unsqueeze(x, outer);
  const Val spread = Broadcast(split, Concat(times));
  return Reshape(spread, ShapeOf(x) * repeats, /*zero_copies=*/false);
}

// Repeating only axes of extent 1 is a broadcast.
Val Tile(Call& c) {
  const std::optional<Shape> shape = c[0].node().type.shape;
  const std::optional<Shape> repeats = c[1].node().contents;
  const auto broadcasts = [](const Expr& dim, const Expr& times) { return dim == 1 || times == 1; };
  if (!shape || !repeats || !std::ranges::equal(*shape, *repeats, broadcasts)) {
    return c.Refuse("it may repeat an axis that is longer than 1");
  }
  if (c.extents_may_be_stale() && !shape->empty()) return Repeat(c[0], c[1], std::ssize(*shape));
  return Broadcast(c[0], c[1]);
}

Val SqueezeOp(Call& c) {
  const std::optional<Ints> axes = c.Axes(/*input_since=*/13);
  if (axes && axes->empty()) return c.Refuse("runtimes disagree about its empty list of axes");
  return Squeeze(c[0], axes.value_or(Ints()));
}

Val UnsqueezeOp(Call& c) {
  const Ints axes = c.Axes(/*input_since=*/13).value_or(Ints());
  return axes.empty() ? c[0] : Unsqueeze(c[0], axes);
}

}  // namespace

std::vector<Definition> ShapeOps() {
  return {
      {"Reshape", [](Call& c) { return Reshape(c[0], c[1], !c.Flag("allowzero", false)); }},
      {"Flatten", Flatten},
      {"Expand", [](Call& c) { return Broadcast(c[0], c[1]); }},
      {"Tile", Tile},
      {"Squeeze", SqueezeOp},
      {"Unsqueeze", UnsqueezeOp},
      {"Transpose", [](Call& c) { return Transpose(c[0], c.Get("perm", Ints())); }},

      {"Shape", ShapeOp},
      {"Size", [](Call& c) { return Product(ShapeOf(c[0]), /*keep=*/false); }},
      {"Gather", GatherOp},
      {"Slice", SliceOp},
      {"Concat", ConcatOp},
      {"Split", Split},
      {"Mod", Mod},
      {"Range", Range},
      {"ConstantOfShape", ConstantOfShape},
  };
}

}  // namespace fusewell::onnx_ops
