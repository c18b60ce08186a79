#include "fusion_rules/execution.h"

#include <algorithm>

#include "fusion_rules/expansion.h"
#include "fusion_rules/order.h"
#include "graph/declared.h"
#include "ops/reference.h"

namespace fusewell {
namespace {

absl::Status CheckInputs(const HostGraph& host, const std::vector<Tensor>& inputs) {
  FW_ASSERT(inputs.size() == host.inputs.size());
  Bindings bindings;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const HostValue& input = host.values[host.inputs[i]];
    if (input.type.dtype == inputs[i].dtype() &&
        IsAsDeclared(input.type.shape, inputs[i].dims(), bindings)) {
      continue;
    }
    std::string where;
    for (const Expr& dim : input.type.shape.value_or(Shape{})) {
      const auto bound = bindings.find(dim.symbol().value_or(""));
      if (bound == bindings.end()) continue;
      absl::StrAppend(&where, where.empty() ? " with " : ", ", bound->first, " = ", bound->second);
    }
    return Invalid("input '", input.name, "' must be ", ToString(input.type), where, ", not ",
                   ToString(inputs[i].type()));
  }
  return absl::OkStatus();
}

// The nodes that the outputs need, in an order that can be run.
absl::StatusOr<std::vector<int>> Schedule(const HostGraph& host) {
  FW_ASSIGN_OR_RETURN(const std::vector<int> order, TopologicalOrder(host));
  std::vector<bool> needed(host.values.size());
  for (const int output : host.outputs) needed[output] = true;
  // An input's placeholder node, where the host has one, is not run.
  std::vector<bool> given(host.values.size());
  for (const int input : host.inputs) given[input] = true;
  const auto is_wanted = [&](int value) {
    return value != kAbsent && needed[value] && !given[value] && !host.values[value].constant;
  };

  std::vector<int> schedule;
  for (auto index = order.rbegin(); index != order.rend(); ++index) {
    const HostNode& node = host.nodes[*index];
    if (std::ranges::none_of(node.outputs, is_wanted) || IsConstantNode(host, node)) continue;
    schedule.push_back(*index);
    for (const int value : node.inputs) {
      if (value != kAbsent) needed[value] = true;
    }
    for (const int value : node.outputs) {
      if (value != kAbsent) given[value] = true;
    }
  }
  for (int value = 0; value < std::ssize(host.values); ++value) {
    if (is_wanted(value)) {
      return Invalid("'", host.values[value].name, "' has no value that Fusewell can compute with");
    }
  }
  std::ranges::reverse(schedule);
  return schedule;
}

// Axes and shapes must be constants when a node is expanded, even if they arrive at run time.
bool MayBeShape(const Tensor& tensor) {
  return IsInteger(tensor.dtype()) && tensor.dims().size() <= 1 &&
         tensor.size() <= kMaxLoadedElements;
}

absl::Status CannotRun(const HostNode& node, std::string_view reason) {
  return Invalid("cannot run ", Describe(node), ": ", reason);
}

// The outputs of `body`, if inference alone has found them all.
std::optional<std::vector<Tensor>> Folded(const Graph& body) {
  std::vector<Tensor> results;
  for (const ValueId output : body.outputs()) {
    const Node& node = body[output];
    const std::optional<Ints> elements = node.contents ? StaticDims(*node.contents) : std::nullopt;
    const std::optional<Ints> dims = node.type.shape ? StaticDims(*node.type.shape) : std::nullopt;
    if (!elements || !dims) return std::nullopt;
    Tensor& result = results.emplace_back(node.type.dtype, *dims);
    for (int64_t i = 0; i < result.size(); ++i) result.SetInt(i, (*elements)[i]);
  }
  return results;
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> RunInFloat64(const HostGraph& host, const Dialect& dialect,
                                                 std::vector<Tensor> inputs) {
  FW_RETURN_IF_ERROR(CheckInputs(host, inputs));
  FW_ASSIGN_OR_RETURN(const std::vector<int> schedule, Schedule(host));
  Expansion whole(host, dialect);
  std::vector<Tensor> data;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (MayBeShape(inputs[i])) {
      whole.BindConstant(host.inputs[i], std::move(inputs[i]));
    } else {
      whole.BindInput(host.inputs[i], inputs[i].type());
      data.push_back(std::move(inputs[i]));
    }
  }
  for (const int index : schedule) {
    const HostNode& node = host.nodes[index];
    if (const auto refusal = whole.Expand(node)) return CannotRun(node, refusal->reason);
  }
  for (const int output : host.outputs) whole.graph().AddOutput(whole.IdOf(output));
  return RunReference(whole.graph(), data, Precision::kFloat64);
}

absl::StatusOr<Execution> Execution::Run(HostGraph host, const Dialect& dialect,
                                         std::vector<Tensor> inputs, int threads) {
  FW_RETURN_IF_ERROR(CheckInputs(host, inputs));
  FW_ASSIGN_OR_RETURN(const std::vector<int> schedule, Schedule(host));
  Execution execution(std::move(host), threads);
  for (size_t i = 0; i < inputs.size(); ++i) {
    execution.Store(execution.host_.inputs[i], std::move(inputs[i]));
  }
  for (const int node : schedule) {
    FW_RETURN_IF_ERROR(execution.RunNode(execution.host_.nodes[node], dialect));
  }
  return execution;
}

void Execution::Store(int value, Tensor tensor) {
  host_.values[value].type = tensor.type();
  host_.values[value].constant = std::make_shared<const Tensor>(std::move(tensor));
}

absl::Status Execution::RunNode(const HostNode& node, const Dialect& dialect) {
  Expansion body(host_, dialect);
  std::vector<const Tensor*> operands;
  for (const int value : node.inputs) {
    if (value == kAbsent || body.IsBound(value)) continue;
    const Tensor& tensor = *host_.values[value].constant;
    if (MayBeShape(tensor) ||
        (host_.values[value].is_constant && tensor.size() <= kMaxLoadedElements)) {
      body.BindConstant(value, tensor);
    } else {
      body.BindInput(value, tensor.type());
      operands.push_back(&tensor);
    }
  }
  if (const auto refusal = body.Expand(node)) return CannotRun(node, refusal->reason);

  std::vector<int> outputs = node.outputs;
  std::erase(outputs, kAbsent);
  for (const int value : outputs) body.graph().AddOutput(body.IdOf(value));
  absl::StatusOr<std::vector<Tensor>> results = Evaluate(body.graph(), operands);
  if (!results.ok()) return CannotRun(node, results.status().message());
  // Moving a tensor leaves its elements where the launch points.
  for (size_t i = 0; i < outputs.size(); ++i) Store(outputs[i], std::move((*results)[i]));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Tensor>> Execution::Evaluate(
    const Graph& body, const std::vector<const Tensor*>& operands) {
  if (std::optional<std::vector<Tensor>> folded = Folded(body)) return *std::move(folded);

  std::vector<cpu::TensorLayout> layouts;
  layouts.reserve(operands.size());
  for (const Tensor* operand : operands) layouts.push_back({operand->dims()});
  absl::StatusOr<cpu::Kernel> kernel =
      cpu::Kernel::Plan(body, layouts, {.threads = pool_->threads()});
  if (!kernel.ok()) {
    ++interpreted_;
    std::vector<Tensor> copies;
    copies.reserve(operands.size());
    for (const Tensor* operand : operands) copies.push_back(*operand);
    return RunReference(body, copies, Precision::kOwn);
  }

  Launch launch{*std::move(kernel)};
  for (const Tensor* operand : operands) launch.inputs.push_back(operand->data());
  std::vector<Tensor> results;
  results.reserve(body.outputs().size());
  for (size_t i = 0; i < body.outputs().size(); ++i) {
    const DType dtype = body[body.outputs()[i]].type.dtype;
    const Ints& dims = launch.kernel.output_dims()[i];
    FW_RETURN_IF_ERROR(ByteSize(dtype, dims).status());
    launch.outputs.push_back(results.emplace_back(dtype, dims).data());
  }
  workspace_.resize(std::max(workspace_.size(), launch.kernel.workspace_bytes()));
  Start(launch);
  launches_.push_back(std::move(launch));
  return results;
}

void Execution::Start(const Launch& launch) {
  launch.kernel.Run(launch.inputs, launch.outputs, workspace_.data(), pool_.get());
}

void Execution::Repeat() {
  for (const Launch& launch : launches_) Start(launch);
}

std::vector<Tensor> Execution::outputs() const {
  std::vector<Tensor> tensors;
  tensors.reserve(host_.outputs.size());
  for (const int value : host_.outputs) tensors.push_back(*host_.values[value].constant);
  return tensors;
}

}  // namespace fusewell
