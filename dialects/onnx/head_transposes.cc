#include "dialects/onnx/head_transposes.h"

#include "graph/attribute.h"

namespace fusewell::onnx_ops {
namespace {

// Shorter runs of neighbours leave most of a vector idle.
constexpr int64_t kNarrowestHead = 16;

bool MayHoldHeads(const Type& type) {
  if (type.dtype != DType::kF32) return false;
  return !type.shape || type.shape->empty() ||
         type.shape->back().constant().value_or(kNarrowestHead) >= kNarrowestHead;
}

}  // namespace

std::vector<int> HeadTransposes(const HostGraph& graph) {
  // After anything else, such as a Conv, the runtime may have a better way.
  std::vector<bool> holds_heads(graph.values.size());
  for (const HostNode& node : graph.nodes) {
    if ((node.op != "Reshape" && node.op != "MatMul") || node.outputs.empty()) continue;
    const int value = node.outputs[0];
    if (value != kAbsent) holds_heads[value] = MayHoldHeads(graph.values[value].type);
  }
  std::vector<int> found;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const HostNode& node = graph.nodes[index];
    if (node.op != "Transpose" || node.inputs.empty() || node.inputs[0] == kAbsent) continue;
    const Ints order = AttributeOr(node.attributes, "perm", Ints());
    if (holds_heads[node.inputs[0]] && (order == Ints{0, 2, 1, 3} || order == Ints{0, 2, 3, 1})) {
      found.push_back(index);
    }
  }
  return found;
}

}  // namespace fusewell::onnx_ops
