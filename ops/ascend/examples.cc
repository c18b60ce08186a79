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

std::optional<Graph> Resized(const Region& region, int64_t rows, int64_t cols) {
  const Ints sizes = LoopSizes(region.form, region.kernel.reduces, rows, cols);
  if (ByteSize(DType::kU8, sizes).value_or(INT64_MAX) > kMaxElements) return std::nullopt;
  Bindings bindings = region.sample;
  const absl::Span<const host::Form::Port> inputs(region.form.ports.data(),
                                                  region.body.inputs().size());
  for (const host::Form::Port& port : inputs) {
    for (size_t axis = 0; axis < port.axes.size(); ++axis) {
      const std::optional<std::string> symbol = port.shape[axis].symbol();
      if (!symbol) continue;
      int64_t& size = bindings[*symbol] = 1;
      for (const int loop : port.axes[axis]) size *= sizes[loop];
    }
  }
  std::vector<std::optional<Shape>> shapes;
  for (const host::Form::Port& port : inputs) {
    Ints dims;
    for (const Expr& dim : port.shape) dims.push_back(dim.Evaluate(bindings).value_or(0));
    if (ByteSize(DType::kU8, dims).value_or(INT64_MAX) > kMaxElements) return std::nullopt;
    shapes.emplace_back(ShapeOf(dims));
  }
  absl::StatusOr<Graph> body = region.body.WithShapes(shapes);
  return body.ok() ? std::optional(*std::move(body)) : std::nullopt;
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
  std::optional<Graph> body = Resized(op.regions[variant], rows, cols);
  return body ? std::optional(Example{*std::move(body)}) : std::nullopt;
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
    if (const auto* integer = std::get_if<int64_t>(&value)) attribute.integers = {*integer};
    if (const auto* flag = std::get_if<bool>(&value)) attribute.integers = {*flag ? 1 : 0};
    if (const auto* list = std::get_if<Ints>(&value)) attribute.integers = *list;
  }
  return call;
}

}  // namespace fusewell::ascend
