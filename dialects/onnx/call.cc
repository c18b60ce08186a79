#include "dialects/onnx/call.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"

namespace fusewell::onnx_ops {
namespace {

// Whether shape arithmetic reads more of a tensor than its rank.
bool ReadsExtents(const Graph& graph, ValueId value) {
  absl::flat_hash_set<ValueId> seen;
  for (std::vector<ValueId> stack = {value}; !stack.empty();) {
    const Node& node = graph[stack.back()];
    stack.pop_back();
    if (!node.is_static) return true;
    if (node.op == Op::kShape && graph[node.args[0]].op == Op::kShape) continue;
    for (const ValueId arg : node.args) {
      if (seen.insert(arg).second) stack.push_back(arg);
    }
  }
  return false;
}

}  // namespace

std::optional<Val> Call::Optional(size_t index) {
  inputs_read_ = std::max(inputs_read_, index + 1);
  return index < operands_.size() ? operands_[index] : std::nullopt;
}

Val Call::operator[](size_t index) {
  const std::optional<Val> operand = Optional(index);
  return operand ? *operand : Refuse("its input ", index, " is missing");
}

std::optional<Ints> Call::CertainInts(Val value) const {
  std::optional<Ints> numbers = value.ints();
  if (numbers && extents_may_be_stale() && ReadsExtents(builder_.graph(), value.id())) {
    return std::nullopt;
  }
  return numbers;
}

std::optional<Ints> Call::KnownInts(size_t index, std::string_view what) {
  const std::optional<Val> operand = Optional(index);
  if (!operand) return std::nullopt;
  std::optional<Ints> values = CertainInts(*operand);
  if (!values) Refuse("its ", what, " are not known until the model runs");
  return values;
}

bool Call::IsFixed(size_t index) {
  return !Optional(index) || graph_.values[node_.inputs[index]].is_constant;
}

std::optional<Ints> Call::Axes(int64_t input_since) {
  if (opset() >= input_since) return KnownInts(1, "axes");
  const Ints* axes = Find<Ints>("axes");
  return axes ? std::optional(*axes) : std::nullopt;
}

// Runtimes disagree on whether any other number is true.
bool Call::Flag(std::string_view name, bool absent) {
  const int64_t value = Int(name, absent ? 1 : 0);
  if (value != 0 && value != 1) Refuse("its attribute ", name, " is neither 0 nor 1");
  return value == 1;
}

const Attribute* Call::Use(std::string_view name) {
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end()) return nullptr;
  attributes_read_.push_back(&found->second);
  return &found->second;
}

bool Call::HasOutput(size_t index) const {
  return index < node_.outputs.size() && node_.outputs[index] != kAbsent;
}

bool Call::IsOutputRead(size_t index) const {
  if (!HasOutput(index)) return false;
  const int value = node_.outputs[index];
  return graph_.values[value].is_output || absl::c_any_of(graph_.nodes, [&](const HostNode& node) {
           return absl::c_linear_search(node.inputs, value) ||
                  absl::c_linear_search(node.captures, value);
         });
}

void Call::SetOutput(size_t index, Val value) {
  if (later_outputs_.size() <= index) later_outputs_.resize(index + 1);
  later_outputs_[index] = value;
}

Val Call::Stop(Refusal refusal) {
  const absl::Status status = Invalid(refusal.reason);
  if (!refusal_ && builder_.status().ok()) refusal_ = std::move(refusal);
  return builder_.Fail(status);
}

OrRefusal<std::vector<Val>> Call::Finish(Val first_output) {
  for (const auto& [name, attribute] : node_.attributes) {
    if (!absl::c_linear_search(attributes_read_, &attribute)) {
      Refuse("Fusewell does not know what its attribute ", name, " means at opset ", opset());
    }
  }
  for (size_t i = inputs_read_; i < operands_.size(); ++i) {
    if (operands_[i]) Refuse("Fusewell does not know what its input ", i, " means");
  }
  std::vector<Val> outputs(node_.outputs.size(), first_output);
  for (size_t i = 1; i < outputs.size(); ++i) {
    if (!HasOutput(i)) continue;
    const std::optional<Val> value = i < later_outputs_.size() ? later_outputs_[i] : std::nullopt;
    outputs[i] = value ? *value : Refuse("Fusewell does not know what its output ", i, " means");
  }
  if (refusal_) return *refusal_;
  return outputs;
}

}  // namespace fusewell::onnx_ops
