#include "proto/onnx/op_pool.h"

#include <map>
#include <memory>
#include <set>
#include <string>

#include "dialects/onnx/dialect.h"
#include "ops/fused_node.h"
#include "proto/onnx/walk.h"

namespace fusewell::onnx_file {

void LimitToPool(const onnx::ModelProto& model, PassOptions& options) {
  auto programs = std::make_shared<std::map<std::string, std::set<std::string>>>();  // By op.
  ForEachNode(model.graph(), [&](const onnx::NodeProto& node) {
    if (node.domain() != kDomain) return;
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      if (attribute.name() != kProgramAttribute) continue;
      (*programs)[std::string(FusedOpOf(node.op_type()))].insert(attribute.s());
    }
  });
  options.accept = [programs](const HostNode& node, const Graph& body) -> std::optional<Refusal> {
    if (node.domain != kDomain) return std::nullopt;
    std::set<std::string>& taken = (*programs)[node.op];
    const std::string program = EncodeProgram(body);
    if (taken.size() < kOnnxOpPoolSize) taken.insert(program);
    if (taken.contains(program)) return std::nullopt;
    return Refuse("the model has used all ", kOnnxOpPoolSize, " op types of ", node.op);
  };
}

}  // namespace fusewell::onnx_file
