#include "ops/registry.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "graph/status.h"
#include "ops/fused_node.h"
#include "ops/library/library.h"

namespace fusewell {
namespace {

// In the order of Attribute's alternatives.
constexpr std::string_view kAttributeKinds[] = {
    "an integer",         "a number",          "true or false",     "a string",
    "a list of integers", "a list of numbers", "a list of strings", "a tensor"};

absl::StatusOr<Attributes> BindAttributes(const OpDef& op, const Attributes& given) {
  Attributes bound;
  for (const AttributeDef& attribute : op.attributes) {
    bound.emplace(attribute.name, attribute.fallback);
  }
  for (const auto& [name, value] : given) {
    const auto slot = bound.find(name);
    if (slot == bound.end()) {
      const std::string names = absl::StrJoin(
          bound, ", ", [](std::string* out, const auto& known) { *out += known.first; });
      return Invalid("there is no attribute '", name, "'; it has ", bound.empty() ? "none" : names);
    }
    std::optional<Attribute> converted = ConvertLike(value, slot->second);
    if (!converted) return Invalid(name, " must be ", kAttributeKinds[slot->second.index()]);
    slot->second = *std::move(converted);
  }
  return bound;
}

absl::Status CheckOperands(const OpDef& op, std::vector<std::optional<Val>>& operands) {
  if (operands.size() > op.inputs.size()) {
    return Invalid("it has ", operands.size(), " inputs and takes at most ", op.inputs.size());
  }
  operands.resize(op.inputs.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    const InputDef& input = op.inputs[i];
    const std::optional<Val>& operand = operands[i];
    if (!operand) {
      if (input.optional) continue;
      return Invalid("the input ", input.name, " is missing");
    }
    FW_RETURN_IF_ERROR(input.CheckType(operand->dtype()));
  }
  return absl::OkStatus();
}

// Checks the call, and runs the op's body.
absl::StatusOr<std::vector<Val>> Expand(const OpDef& op, OpCall& call) {
  FW_RETURN_IF_ERROR(call.builder.status());
  for (std::optional<Val>& operand : call.inputs) {
    if (operand && operand->is_number()) {
      operand = call.builder.Scalar(DType::kF32, operand->number());
    }
  }
  if (!op.is_fused()) FW_RETURN_IF_ERROR(CheckOperands(op, call.inputs));
  FW_ASSIGN_OR_RETURN(call.attributes, BindAttributes(op, call.attributes));
  absl::StatusOr<std::vector<Val>> results = op.body(call);
  // Whatever the body found after the builder's first error only follows from that.
  FW_RETURN_IF_ERROR(call.builder.status());
  return results;
}

absl::Status Named(const OpDef& op, const absl::Status& status) {
  return {status.code(), absl::StrCat(op.name, ": ", status.message())};
}

}  // namespace

absl::Status InputDef::CheckType(DType dtype) const {
  if (takes == Takes::kFloat && !ComputesInF32(dtype)) {
    return Invalid(name, " must be f32, f16 or bf16, not ", NameOf(dtype));
  }
  if (dtype == DType::kOther) return Invalid(name, " must be a float, an integer or bool");
  return absl::OkStatus();
}

Val OpCall::Number(std::string_view name) const {
  const auto found = late.find(name);
  return found != late.end() ? found->second : Val(Get<double>(name));
}

absl::Span<const OpDef> AllOps() {
  using namespace library;  // NOLINT(google-build-using-namespace)
  static const auto* const kOps = new std::vector<OpDef>{
      SoftmaxOp(),         LogSoftmaxOp(), LogSumExpOp(),    WelfordOp(),   WelfordUpdateOp(),
      WelfordFinalizeOp(), LayerNormOp(),  AddLayerNormOp(), RmsNormOp(),   GroupNormOp(),
      L2NormOp(),          AcosOp(),       AtanGradOp(),     LogAddExpOp(), FusedSoftmaxOp(),
      FusedWelfordOp(),    FusedRegionOp()};
  return *kOps;
}

const OpDef* FindOp(std::string_view name) {
  for (const OpDef& op : AllOps()) {
    if (op.name == (op.is_fused() ? FusedOpOf(name) : name)) return &op;
  }
  return nullptr;
}

bool Reduces(const OpDef& op) {
  if (op.is_fused()) return true;
  const absl::StatusOr<OpBody> body = BodyOf(op, TypicalInputs(op, {DType::kF32, ShapeOf({2, 2})}));
  FW_ASSERT(body.ok());
  for (ValueId value = 0; value < body->graph.size(); ++value) {
    if (KindOf(body->graph[value].op) == OpKind::kReduce) return true;
  }
  return false;
}

absl::StatusOr<std::vector<Val>> ExpandOp(const OpDef& op, Builder& builder,
                                          absl::Span<const std::optional<Val>> operands,
                                          const Attributes& attributes, LateAttributes late) {
  OpCall call{builder, {operands.begin(), operands.end()}, attributes, std::move(late)};
  absl::StatusOr<std::vector<Val>> results = Expand(op, call);
  return results.ok() ? results : Named(op, results.status());
}

absl::StatusOr<OpBody> BodyOf(const OpDef& op, absl::Span<const std::optional<Type>> inputs,
                              const Attributes& attributes, const std::vector<bool>& wanted) {
  Graph graph;
  Builder builder(graph);
  OpCall call{builder, {}, attributes};
  for (const std::optional<Type>& type : inputs) {
    call.inputs.push_back(type ? std::optional(builder.Input(*type)) : std::nullopt);
  }
  const absl::StatusOr<std::vector<Val>> results = Expand(op, call);
  if (!results.ok()) return Named(op, results.status());

  std::vector<ValueId> outputs;
  for (size_t i = 0; i < results->size(); ++i) {
    if (i < wanted.size() ? wanted[i] : op.is_fused() || !op.outputs[i].optional) {
      outputs.push_back((*results)[i].id());
    }
  }
  return OpBody{graph.Extract(graph.inputs(), outputs), op.wish ? op.wish(call) : Tile{}};
}

std::vector<std::optional<Type>> TypicalInputs(const OpDef& op, const Type& x) {
  if (op.typical_inputs) {
    const std::vector<Type> types = op.typical_inputs(x);
    return {types.begin(), types.end()};
  }
  std::vector<std::optional<Type>> types;
  for (const InputDef& input : op.inputs) {
    if (!input.optional) types.emplace_back(x);
  }
  return types;
}

}  // namespace fusewell
