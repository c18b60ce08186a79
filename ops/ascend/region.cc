#include "ops/ascend/region.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "graph/axes.h"
#include "graph/infer.h"
#include "ops/ascend/op_type.h"
#include "ops/ascend/spelling.h"
#include "ops/ascend/stage_tiling.h"
#include "ops/lower.h"

namespace fusewell::ascend {
namespace {

// Stands in for a dimension that the graph leaves open.
constexpr int64_t kSampleDim = 4;

struct Shapes {
  std::vector<std::optional<Shape>> inputs;
  Bindings sample;
};

// A size for a dimension of an input. One that the graph leaves open may meet a fixed one.
int64_t SampleOf(const Graph& body, const Stage& stage, const Expr& dim) {
  if (dim.constant()) return *dim.constant();
  int64_t sample = 0;
  for (const Access& input : stage.inputs) {
    for (size_t axis = 0; axis < input.dims.size() && input.value < body.size(); ++axis) {
      if ((*body[input.value].type.shape)[axis] != dim) continue;
      int64_t size = 1;
      for (const int loop : input.dims[axis]) {
        size *= stage.loops[loop].extent.constant().value_or(kSampleDim);
      }
      if (sample == 0 || sample == kSampleDim) sample = size;
    }
  }
  return sample == 0 ? kSampleDim : sample;
}

// The inputs' shapes in generated symbols. If `loose`, each dimension that is not 1 has its own.
// Else numbers stay, equal dimensions stay equal, and batch * length stays a product if both its
// factors are dimensions too.
Shapes Rename(const Graph& body, const Stage& stage, bool loose) {
  Shapes shapes;
  for (const ValueId input : body.inputs()) shapes.inputs.push_back(body[input].type.shape);
  std::map<std::string, Expr> symbols;
  const auto renamed = [&](const std::string& name) {
    return symbols.at(Expr::Symbol(name).ToString());
  };
  const auto is_named = [&](const std::string& name) {
    return symbols.contains(Expr::Symbol(name).ToString());
  };
  for (const bool bare : {true, false}) {
    for (size_t input = 0; input < shapes.inputs.size(); ++input) {
      const Shape& shape = *body[body.inputs()[input]].type.shape;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        const Expr& dim = shape[axis];
        if (dim.symbol().has_value() != bare || dim == 1) continue;
        Expr& result = (*shapes.inputs[input])[axis];
        if (!loose && !bare && std::ranges::all_of(dim.Symbols(), is_named)) {
          result = dim.Substitute(renamed);
          continue;
        }
        const std::string name = absl::StrCat(InputPort(input), "_", axis);
        result = symbols.emplace(loose ? name : dim.ToString(), Expr::Symbol(name)).first->second;
        shapes.sample[name] = SampleOf(body, stage, dim);
      }
    }
  }
  return shapes;
}

// Inference gives up on a dimension where many symbols meet in a broadcast, and invents a symbol
// that no call could bind. This spells those out.
class Broadcasts {
 public:
  explicit Broadcasts(const Graph& body) {
    for (ValueId id = 0; id < body.size(); ++id) {
      const Node& node = body[id];
      if (KindOf(node.op) != OpKind::kElementwise) continue;
      const Shape& shape = *node.type.shape;
      for (size_t back = 1; back <= shape.size(); ++back) {
        if (IsUnknownDim(shape.end()[-back])) Define(body, node, back);
      }
    }
  }

  void SpellOut(Expr& expr) const {
    expr = expr.Substitute([&](const std::string& name) {
      const auto found = meanings_.find(name);
      return found != meanings_.end() ? found->second : Expr::Symbol(name);
    });
  }

 private:
  void Define(const Graph& body, const Node& node, size_t back) {
    std::optional<Expr> largest;
    for (const ValueId arg : node.args) {
      const Shape& shape = *body[arg].type.shape;
      if (shape.size() < back || shape.end()[-back] == 1) continue;
      Expr dim = shape.end()[-back];
      SpellOut(dim);
      largest = largest ? Max(*largest, dim) : dim;
    }
    meanings_.emplace(*node.type.shape->end()[-back].symbol(), largest.value_or(1));
  }

  std::map<std::string, Expr> meanings_;
};

void SpellOutBroadcasts(Region& region) {
  const Broadcasts broadcasts(region.body);
  for (host::Form::Loop& loop : region.form.loops) broadcasts.SpellOut(loop.extent);
  std::vector<std::vector<Expr>*> lists = {&region.form.row_lengths, &region.kernel.scalars,
                                           &region.schedule.extents};
  for (host::Form::Port& port : region.form.ports) lists.push_back(&port.shape);
  for (std::vector<Expr>* list : lists) {
    for (Expr& expr : *list) broadcasts.SpellOut(expr);
  }
}

OrRefusal<Stage> OneStage(const Graph& body) {
  absl::StatusOr<std::vector<Stage>> stages = Lower(body);
  if (!stages.ok()) return Refuse(stages.status().message());
  if (stages->size() != 1) return Refuse("its shapes do not share one nest of loops");
  return std::move(stages->front());
}

int IndexOf(const std::vector<ValueId>& values, ValueId value) {
  const auto found = std::ranges::find(values, value);
  return found == values.end() ? -1 : static_cast<int>(found - values.begin());
}

// The port of each of the stage's inputs and outputs.
OrRefusal<std::vector<int>> PortsOf(const Graph& body, const Stage& stage) {
  std::vector<int> ports;
  for (const Access& input : stage.inputs) {
    ports.push_back(IndexOf(body.inputs(), input.value));
    if (ports.back() < 0) return Refuse("it holds a constant of more than one element");
  }
  if (stage.outputs.size() != body.outputs().size()) {
    return Refuse("one of its results is empty or is returned twice");
  }
  for (const Access& output : stage.outputs) {
    ports.push_back(static_cast<int>(body.inputs().size()) + IndexOf(body.outputs(), output.value));
  }
  return ports;
}

host::Form FormOf(const Graph& body, const Stage& stage, const std::vector<int>& ports) {
  host::Form form;
  for (const Loop& loop : stage.loops) form.loops.push_back({loop.extent, loop.reduced});
  for (const std::vector<ValueId>* side : {&body.inputs(), &body.outputs()}) {
    for (const ValueId value : *side) form.ports.push_back({*body[value].type.shape});
  }
  auto port = ports.begin();
  for (const std::vector<Access>* side : {&stage.inputs, &stage.outputs}) {
    for (const Access& access : *side) form.ports[*port++].axes = access.dims;
  }
  for (ValueId id = 0; id < body.size(); ++id) {
    const Expr length = body[id].is_static ? 1 : RowLength(body, id).value_or(1);
    if (length != 1 && std::ranges::count(form.row_lengths, length) == 0) {
      form.row_lengths.push_back(length);
    }
  }
  return form;
}

// Tiles the sample as a package would, which also shows that the inputs bind every symbol.
std::optional<Refusal> TrySample(const Region& region) {
  const Graph& body = region.body;
  const host::Operator op = {.inputs = body.inputs().size(),
                             .outputs = body.outputs().size(),
                             .kernels = {region.kernel},
                             .forms = {region.form}};
  host::Call call;
  for (const ValueId input : body.inputs()) {
    host::Dims& dims = call.shapes.emplace_back();
    for (const Expr& dim : *body[input].type.shape) dims.push_back(*dim.Evaluate(region.sample));
  }
  host::Dims bytes;
  for (const std::vector<ValueId>* side : {&body.inputs(), &body.outputs()}) {
    for (const ValueId value : *side) bytes.push_back(SizeOf(body[value].type.dtype));
  }
  std::string error;
  const bool bound = std::ranges::all_of(region.kernel.scalars, [&](const Expr& scalar) {
    return scalar.Evaluate(region.sample).has_value();
  });
  if (!bound || !host::InferShapes(op, call, &error)) {
    return Refuse("the lengths of its loops do not follow from the shapes of its inputs");
  }
  const std::optional<host::Plan> plan =
      host::PlanCall(op, call, bytes, *FindPlatform("Ascend910B"), &error);
  if (!plan) return Refuse(error);
  if (plan->launch.data.extents[device::kLaneLoop] == 1 &&
      plan->launch.data.extents[device::kLineLoop] > 1) {
    return Refuse("no axis is contiguous in all its operands, so each copy would move one element");
  }
  return std::nullopt;
}

// `promised` is the stage that the node's `tmp_buffers` describes.
OrRefusal<Region> Express(const Graph& original, const Stage& promised, bool loose) {
  Shapes shapes = Rename(original, promised, loose);
  absl::StatusOr<Graph> body = original.WithShapes(shapes.inputs);
  if (!body.ok()) return Refuse(body.status().message());
  const OrRefusal<Stage> stage = OneStage(*body);
  if (!stage) return stage.refusal();
  if (!std::ranges::equal(TmpBuffers(*stage), TmpBuffers(promised), {}, &TmpBuffer::size,
                          &TmpBuffer::size)) {
    return Refuse("its tmp buffers depend on shapes that its inputs do not show");
  }
  const OrRefusal<std::vector<int>> ports = PortsOf(*body, *stage);
  if (!ports) return ports.refusal();

  Naming naming;
  const size_t inputs = body->inputs().size();
  for (const size_t port : *ports) {
    if (port < inputs) naming.inputs.push_back(InputPort(port));
    if (port >= inputs) naming.outputs.push_back(OutputPort(port - inputs));
  }
  Region region{.schedule = ScheduleOf(*stage, naming), .sample = std::move(shapes.sample)};
  if (region.schedule.extents.size() > device::kMaxScalars) {
    return Refuse("it uses more than ", device::kMaxScalars, " numbers that depend on shapes");
  }
  region.kernel = KernelOf(*stage, region.schedule, *ports);
  region.form = FormOf(*body, *stage, *ports);
  region.body = *std::move(body);
  SpellOutBroadcasts(region);
  if (std::optional<Refusal> refusal = TrySample(region)) return *std::move(refusal);
  return region;
}

}  // namespace

host::Kernel KernelOf(const Stage& stage, const Schedule& schedule, const std::vector<int>& ports) {
  host::Kernel kernel = {schedule.reduces, schedule.slots, {}, schedule.extents};
  for (const Schedule::Operand& operand : schedule.operands) {
    const size_t first = operand.is_output ? stage.inputs.size() : 0;
    kernel.operands.push_back({ports[first + operand.index], operand.per_row});
  }
  return kernel;
}

OrRefusal<Region> RegionOf(const Graph& body) {
  if (body.inputs().empty()) return Refuse("it has no inputs");
  for (const ValueId input : body.inputs()) {
    if (!body[input].type.shape) return Refuse("the rank of an input is not known");
    if (const DType dtype = body[input].type.dtype; DeviceTypeOf(dtype).empty()) {
      return Refuse("the vector unit cannot convert ", NameOf(dtype));
    }
  }
  const OrRefusal<Stage> stage = OneStage(body);
  if (!stage) return stage.refusal();
  OrRefusal<Region> loose = Express(body, *stage, true);
  return loose ? std::move(loose) : Express(body, *stage, false);
}

std::optional<Refusal> Refuses(const Graph& body) {
  const OrRefusal<Region> region = RegionOf(body);
  if (region) return std::nullopt;
  return Refuse("it can have no Ascend kernel: ", region.refusal().reason);
}

}  // namespace fusewell::ascend
