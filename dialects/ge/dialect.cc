#include "dialects/ge/dialect.h"

#include "dialects/ge/op_table.h"

namespace fusewell {

Refusal InDeviceLayout(std::string_view format) {
  return Refuse("its tensors are in the device layout ", format,
                ", and its axes refer to the origin shape");
}

OrRefusal<std::vector<Val>> GeDialect::Expand(const HostGraph& /*graph*/, const HostNode& node,
                                              Operands operands, Builder& builder) const {
  if (!node.domain.empty()) return InDeviceLayout(node.domain);
  const GeOp* op = FindGeOp(node.op);
  if (op == nullptr) return Refuse("Fusewell has no formula for ", node.op);
  const bool reads_only_shape = node.op == "Shape" || node.op == "Size";
  for (const std::optional<Val>& operand : operands) {
    if (operand && operand->dtype() == DType::kOther && !reads_only_shape) {
      return Refuse(
          "the type of an input has not been inferred, or is one that Fusewell does not compute "
          "with");
    }
  }
  OrRefusal<Vals> results = ExpandGeOp(*op, node.attributes, operands, builder);
  if (results && results->size() != node.outputs.size()) {
    return Refuse("it has ", node.outputs.size(), " outputs, where ", node.op, " has ",
                  results->size());
  }
  return results;
}

bool GeDialect::Reduces(const HostNode& node) const { return IsGeReduction(node.op); }

}  // namespace fusewell
