#include "ops/computable.h"

#include "ops/loop_nest.h"

namespace fusewell {
namespace {

bool PicksElements(Op op) {
  return KindOf(op) == OpKind::kView || op == Op::kMax || op == Op::kMin;
}

// Whether an integer holds only 0 and 1, as where an exporter spells all() with min.
bool IsFlag(const Graph& graph, ValueId value) {
  for (int steps = 0; steps < 8; ++steps, value = graph[value].args[0]) {
    if (graph[value].type.dtype == DType::kBool) return true;
    if (graph[value].op != Op::kCast && !PicksElements(graph[value].op)) break;
  }
  return false;
}

Refusal NotInF32(DType dtype) {
  if (dtype == DType::kOther)
    return Refuse("its element type is not known to be one that Fusewell computes with");
  return Refuse("it computes in ", NameOf(dtype), ", and fp32 would change the result");
}

}  // namespace

std::optional<Refusal> WhyNotComputable(const Graph& graph, ValueId value) {
  const Node& node = graph[value];
  const DType result = node.type.dtype;
  if (KindOf(node.op) == OpKind::kSource) return std::nullopt;
  if (node.is_static && !IsFloat(result) && result != DType::kOther) return std::nullopt;
  if (KindOf(node.op) == OpKind::kShape) return Refuse("it is not plain shape arithmetic");

  const absl::Span<const ValueId> operands = DataOperands(node);
  for (size_t i = 0; i < operands.size(); ++i) {
    const Node& operand = graph[operands[i]];
    const DType dtype = operand.type.dtype;
    if (operand.is_static && !IsFloat(dtype) && operand.op != Op::kConstant &&
        !IsUniform(operand)) {
      return Refuse("it uses a shape as tensor data");
    }
    if (dtype == DType::kOther) return NotInF32(dtype);
    // Loading converts any type, with one rounding to fp32.
    const bool converts =
        node.op == Op::kCast &&
        (result == DType::kF32 || (IsStorable(result) && (IsInteger(dtype) || IsUniform(operand))));
    const bool exponent = node.op == Op::kPow && i == 1 && IsUniform(operand);
    const bool flag = IsInteger(result) && IsFlag(graph, value);
    if (!IsStorable(dtype) && !converts && !exponent && !flag && KindOf(node.op) != OpKind::kView)
      return NotInF32(dtype);
    if (dtype == DType::kBool && KindOf(node.op) == OpKind::kReduce && !PicksElements(node.op))
      return NotInF32(dtype);
  }
  if (IsStorable(result) || KindOf(node.op) == OpKind::kView ||
      (IsInteger(result) && IsFlag(graph, value)))
    return std::nullopt;
  return NotInF32(result);
}

}  // namespace fusewell
