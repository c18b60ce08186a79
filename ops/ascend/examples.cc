#include "ops/ascend/examples.h"

#include <utility>

namespace fusewell::ascend {
namespace {

constexpr int64_t kMaxElements = 1 << 20;

// The innermost open loop of each kind takes the size that was asked for.
Ints LoopSizes(const host::Form& form, bool reduces, int64_t rows, int64_t cols) {
  Ints sizes(form.loops.size());
  for (size_t i = sizes.size(); i-- > 0;) {
    int64_t& asked = (reduces ? form.loops[i].reduced : i + 1 == sizes.size()) ? cols : rows;
    const std::optional<int64_t> fixed = form.loops[i].extent.constant();
    sizes[i] = fixed ? *fixed : std::exchange(asked, asked > 1 ? 2 : 1);
  }
  return sizes;
}

absl::Span<const host::Form::Port> InputsOf(const Region& region) {
  return {region.form.ports.data(), region.body.inputs().size()};
}

Bindings Resized(const Region& region, int64_t rows, int64_t cols) {
  const Ints sizes = LoopSizes(region.form, region.kernel.reduces, rows, cols);
  Bindings bindings = region.sample;
  for (const host::Form::Port& port : InputsOf(region)) {
    for (size_t axis = 0; axis < port.axes.size(); ++axis) {
      const std::optional<std::string> symbol = port.shape[axis].symbol();
      if (!symbol) continue;
      int64_t& size = bindings[*symbol] = 1;
      for (const int loop : port.axes[axis]) size *= sizes[loop];
    }
  }
  return bindings;
}

std::optional<Example> Bound(const CustomOp& op, const Region& region, const Bindings& bindings) {
  std::vector<std::optional<Shape>> shapes;
  for (const host::Form::Port& port : InputsOf(region)) {
    Shape& shape = shapes.emplace_back().emplace();
    for (const Expr& dim : port.shape) shape.emplace_back(dim.Evaluate(bindings).value_or(0));
  }
  absl::StatusOr<Graph> body = region.body.WithShapes(shapes);
  if (!body.ok()) return std::nullopt;
  for (ValueId id = 0; id < body->size(); ++id) {
    const std::optional<Shape>& shape = (*body)[id].type.shape;
    if (!shape || ElementCount(*shape).constant().value_or(INT64_MAX) > kMaxElements)
      return std::nullopt;
  }
  Example example = {*std::move(body)};
  std::string error;
  if (!host::InferShapes(op.host, CallOf(op, example), &error)) return std::nullopt;
  return example;
}

}  // namespace

size_t VariantsOf(const CustomOp& op) {
  return op.library != nullptr ? op.ports[0].types.size() : op.regions.size();
}

std::optional<Example> ExampleOf(const CustomOp& op, size_t variant, int64_t rows, int64_t cols) {
  if (op.library != nullptr) {
    absl::StatusOr<Graph> body =
        LibraryBody(*op.library, {op.ports[0].types[variant], ShapeOf({rows, cols})});
    return body.ok() ? std::optional(Example{*std::move(body)}) : std::nullopt;
  }
  const Region& region = op.regions[variant];
  std::optional<Example> example = Bound(op, region, Resized(region, rows, cols));
  return example ? example : Bound(op, region, region.sample);
}

absl::StatusOr<Graph> LibraryBody(const OpDef& op, const Type& x, const Attributes& attributes) {
  FW_ASSIGN_OR_RETURN(OpBody body, BodyOf(op, TypicalInputs(op, x), attributes,
                                          std::vector<bool>(op.outputs.size(), true)));
  return std::move(body.graph);
}

host::Call CallOf(const CustomOp& op, const Example& example) {
  host::Call call;
  for (const ValueId input : example.body.inputs()) {
    call.shapes.push_back(StaticDims(*example.body[input].type.shape).value());
  }
  for (const AttributeDef& def : op.attributes) {
    const auto given = example.attributes.find(def.name);
    const Attribute& value = given != example.attributes.end() ? given->second : def.fallback;
    host::Call::Attribute& attribute = call.attributes.emplace_back();
    if (const auto* number = std::get_if<double>(&value)) {
      attribute.number = static_cast<float>(*number);
    }
    if (const auto* integer = std::get_if<int64_t>(&value)) attribute.integers.push_back(*integer);
    if (const auto* flag = std::get_if<bool>(&value)) attribute.integers.push_back(*flag ? 1 : 0);
    if (const auto* list = std::get_if<Ints>(&value)) attribute.integers = *list;
  }
  return call;
}

}  // namespace fusewell::ascend
