// The registered ops as custom ops. Each is lowered once, on a matrix of symbolic size, and its
// host code maps the shapes of a call onto that kernel.
#include <algorithm>
#include <utility>

#include "ops/ascend/custom_op.h"
#include "ops/ascend/examples.h"
#include "ops/lower.h"

namespace fusewell::ascend {
namespace {

using host::Role;

std::optional<Role> RoleOf(const AttributeDef& attribute, Role axis) {
  if (attribute.name == "axis") return axis;
  if (attribute.name == "axes") return Role::kAxes;
  if (attribute.name == "groups") return Role::kGroups;
  if (attribute.name == "keepdims") return Role::kKeepDims;
  if (attribute.name == "base") return Role::kBase;
  if (std::holds_alternative<double>(attribute.fallback)) return Role::kNumber;
  return std::nullopt;
}

bool AddPorts(const OpDef& def, CustomOp& op) {
  for (const DType dtype : {DType::kF32, DType::kF16, DType::kBF16}) {
    const absl::StatusOr<Graph> body = LibraryBody(def, {dtype, ShapeOf({2, 2})});
    if (!body.ok()) return false;
    op.host.inputs = body->inputs().size();
    op.host.outputs = body->outputs().size();
    op.ports.resize(op.host.inputs + op.host.outputs);
    for (size_t i = 0; i < op.ports.size(); ++i) {
      const bool is_input = i < op.host.inputs;
      const size_t index = is_input ? i : i - op.host.inputs;
      op.ports[i].name = is_input ? def.inputs[index].name : def.outputs[index].name;
      op.ports[i].types.push_back(
          (*body)[(is_input ? body->inputs() : body->outputs())[index]].type.dtype);
    }
  }
  return true;
}

bool AddKernel(const OpDef& def, CustomOp& op) {
  const Type x = {DType::kF32, Shape{Expr::Symbol(kRows), Expr::Symbol(kCols)}};
  Graph graph;
  Builder builder(graph);
  std::vector<std::optional<Val>> operands;
  for (std::optional<Type>& type : TypicalInputs(def, x)) {
    // What is usually a scalar may vary too. The kernel broadcasts it if it does not.
    if (type->shape->empty()) type->shape = x.shape;
    operands.emplace_back(builder.Input(*type, op.ports[operands.size()].name));
  }
  Naming naming;
  LateAttributes late;
  for (size_t i = 0; i < op.attributes.size(); ++i) {
    if (op.host.attributes[i] < Role::kNumber) continue;
    const std::string& name = naming.attributes.emplace_back(op.attributes[i].name);
    late.emplace(name, builder.Input({DType::kF32, Shape{}}, name));
  }
  const absl::StatusOr<std::vector<Val>> results = ExpandOp(def, builder, operands, {}, late);
  if (!results.ok()) return false;
  std::vector<ValueId> outputs;
  for (const Val& result : *results) outputs.push_back(result.id());
  const Graph body = graph.Extract(graph.inputs(), outputs);
  const absl::StatusOr<std::vector<Stage>> stages = Lower(body);
  if (!stages.ok() || stages->size() != 1) return false;
  const Stage& stage = stages->front();
  if (stage.outputs.size() != op.host.outputs) return false;

  std::vector<int> ports;
  for (const Access& input : stage.inputs) {
    const auto port = std::ranges::find(body.inputs(), input.value) - body.inputs().begin();
    if (port == std::ssize(body.inputs())) return false;
    ports.push_back(static_cast<int>(port));
    naming.inputs.push_back(graph[graph.inputs()[port]].name);
  }
  for (size_t port = op.host.inputs; port < op.ports.size(); ++port) {
    ports.push_back(static_cast<int>(port));
    naming.outputs.push_back(op.ports[port].name);
  }
  op.schedules = {ScheduleOf(stage, naming)};
  op.host.kernels = {KernelOf(stage, op.schedules[0], ports)};
  return true;
}

// Whether the host code reads the op's attributes as its body does. The dimensions are primes, so
// the length of a row tells which of them are reduced.
bool Agrees(const CustomOp& op) {
  Attributes attributes;
  if (std::ranges::count(op.attributes, "axis", &AttributeDef::name) != 0) {
    attributes["axis"] = int64_t{1};
  }
  const absl::StatusOr<Graph> body =
      LibraryBody(*op.library, {DType::kF32, ShapeOf({2, 3, 5})}, attributes);
  const absl::StatusOr<std::vector<Stage>> stages = body.ok() ? Lower(*body) : body.status();
  if (!stages.ok() || stages->size() != 1) return false;
  Expr length = 1;
  for (const Loop& loop : stages->front().loops) length = length * (loop.reduced ? loop.extent : 1);
  std::vector<Ints> shapes;
  for (const ValueId id : body->outputs()) shapes.push_back(*StaticDims(*(*body)[id].type.shape));

  std::string error;
  const std::optional<host::Plan> plan =
      host::PlanCall(op.host, CallOf(op, {*body, attributes}), host::Dims(op.ports.size(), 4),
                     *FindPlatform("Ascend910B"), &error);
  return plan && plan->output_shapes == shapes && length == plan->launch.data.row_length;
}

std::optional<CustomOp> Define(const OpDef& def, Role axis) {
  CustomOp op = {.host = {.type = absl::StrCat("Fusewell", def.name)},
                 .formula = std::string(def.summary),
                 .library = &def};
  for (const AttributeDef& attribute : def.attributes) {
    if (const std::optional<Role> role = RoleOf(attribute, axis)) {
      op.attributes.push_back(attribute);
      op.host.attributes.push_back(*role);
    }
  }
  if (AddPorts(def, op) && AddKernel(def, op) && Agrees(op)) return op;
  return std::nullopt;
}

}  // namespace

std::vector<CustomOp> LibraryOps() {
  std::vector<CustomOp> ops;
  for (const OpDef& def : AllOps()) {
    if (def.is_fused()) continue;
    std::optional<CustomOp> op = Define(def, Role::kAxis);
    if (!op) op = Define(def, Role::kFromAxis);
    if (op) ops.push_back(*std::move(op));
  }
  return ops;
}

}  // namespace fusewell::ascend
