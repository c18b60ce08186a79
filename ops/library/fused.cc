// The ops that the pass writes. Each node carries its own body.
#include "ops/fused_node.h"
#include "ops/library/library.h"

namespace fusewell::library {
namespace {

Results FusedBody(const OpCall& call) {
  if (call.Get<std::string>(kProgramAttribute).empty()) {
    return Invalid("the attribute '", kProgramAttribute, "' is missing");
  }
  FW_ASSIGN_OR_RETURN(const Graph body, DecodeProgram(call.Get<std::string>(kProgramAttribute)));
  if (call.inputs.size() != body.inputs().size()) {
    return Invalid("the program takes ", body.inputs().size(), " inputs, not ", call.inputs.size());
  }
  std::vector<ValueId> args;
  for (const std::optional<Val>& input : call.inputs) {
    const DType dtype = body[body.inputs()[args.size()]].type.dtype;
    if (!input || input->dtype() != dtype) {
      return Invalid("input ", args.size(), " must be ", NameOf(dtype));
    }
    args.push_back(input->id());
  }
  FW_ASSIGN_OR_RETURN(const std::vector<ValueId> outputs, call.builder.graph().Inline(body, args));
  std::vector<Val> results;
  results.reserve(outputs.size());
  for (const ValueId output : outputs) results.push_back(call.builder[output]);
  return results;
}

OpDef DefineFused(std::string_view name, std::string_view summary) {
  return {.name = name,
          .summary = summary,
          .attributes = {{kProgramAttribute, std::string()},
                         {kTmpBuffersAttribute, std::vector<std::string>()}},
          .body = FusedBody};
}

}  // namespace

OpDef FusedSoftmaxOp() {
  return DefineFused(kFusedSoftmax, "A region around a softmax's maximum and sum");
}
OpDef FusedWelfordOp() {
  return DefineFused(kFusedWelford, "A region around a mean and a variance");
}
OpDef FusedRegionOp() { return DefineFused(kFusedRegion, "Any other region"); }

}  // namespace fusewell::library
