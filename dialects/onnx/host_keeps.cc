#include "dialects/onnx/host_keeps.h"

#include <initializer_list>
#include <string_view>

#include "absl/algorithm/container.h"
#include "dialects/onnx/ops.h"

namespace fusewell::onnx_ops {
namespace {

using Ops = std::initializer_list<std::string_view>;

// Walks a host graph. Null stands for no node, and every step from null gives null.
class Keeper {
 public:
  explicit Keeper(const HostGraph& graph)
      : graph_(graph),
        producers_(graph.values.size()),
        readers_(graph.values.size()),
        reads_(graph.values.size()),
        reasons_(graph.nodes.size()) {
    for (const HostNode& node : graph.nodes) {
      for (const int value : node.outputs) {
        if (value != kAbsent) producers_[value] = &node;
      }
      for (const int value : node.inputs) {
        if (value == kAbsent) continue;
        readers_[value] = &node;
        ++reads_[value];
      }
      for (const int value : node.captures) ++reads_[value];
    }
  }

  std::vector<std::string> Run() && {
    for (const HostNode& node : graph_.nodes) {
      if (Is(&node, {"Conv"})) KeepConvEpilogue(&node);
      if (Is(&node, {"Gemm", "MatMul"})) KeepGemmEpilogue(&node);
      if (Is(&node, {"MatMulInteger"})) KeepRescaling(&node);
      if (IsQuantized(&node))
        Keep(&node, "it is part of a quantised pattern, which ONNX Runtime runs on integers");
    }
    return std::move(reasons_);
  }

 private:
  static bool Is(const HostNode* node, Ops ops) {
    return node != nullptr && absl::c_linear_search(ops, node->op) &&
           (IsDefaultDomain(node->domain) || node->domain == kRuntimeDomain);
  }
  static int Input(const HostNode* node, size_t index) {
    return node != nullptr && index < node->inputs.size() ? node->inputs[index] : kAbsent;
  }
  static int Output(const HostNode* node) {
    return node != nullptr && !node->outputs.empty() ? node->outputs[0] : kAbsent;
  }
  // The operand of a binary `node` that `previous` does not give.
  static int OtherInput(const HostNode* node, const HostNode* previous) {
    return Input(node, Input(node, 0) == Output(previous) ? 1 : 0);
  }

  const HostNode* Producer(int value, Ops ops) const {
    return value != kAbsent && Is(producers_[value], ops) ? producers_[value] : nullptr;
  }
  // The only reader of the node's result, if it is one of `ops`.
  const HostNode* Next(const HostNode* node, Ops ops) const {
    const int value = Output(node);
    if (value == kAbsent || reads_[value] != 1 || graph_.values[value].is_output) return nullptr;
    return Is(readers_[value], ops) ? readers_[value] : nullptr;
  }
  // The same, if its other operand is a weight.
  const HostNode* NextWithWeight(const HostNode* node, Ops ops) const {
    const HostNode* next = Next(node, ops);
    int weight = OtherInput(next, node);
    if (const HostNode* view = Producer(weight, {"Reshape", "Unsqueeze"})) weight = Input(view, 0);
    return weight != kAbsent && graph_.values[weight].is_constant ? next : nullptr;
  }
  const HostNode* NextActivation(const HostNode* node) const {
    return Next(node, {"Relu", "LeakyRelu", "Clip", "Sigmoid", "HardSigmoid", "Tanh"});
  }
  bool HasRank(int value, size_t rank) const {
    if (value == kAbsent) return false;
    const std::optional<Shape>& shape = graph_.values[value].type.shape;
    return shape && shape->size() == rank;
  }

  void Keep(const HostNode* node, std::string_view reason) {
    if (node != nullptr) reasons_[node - graph_.nodes.data()] = reason;
  }

  // Conv, then what folds into its weights, then a residual Add, then an activation.
  void KeepConvEpilogue(const HostNode* conv) {
    constexpr std::string_view kReason = "ONNX Runtime folds it into the Conv before it";
    const HostNode* last = conv;
    while (const HostNode* folded = NextWithWeight(last, {"BatchNormalization", "Mul", "Add"})) {
      if (folded == conv || !reasons_[folded - graph_.nodes.data()].empty()) break;
      Keep(last = folded, kReason);
    }
    // Only the kernels for images add into their output.
    const HostNode* residual = Next(last, {"Add", "Sum"});
    if (residual != nullptr && HasRank(Input(conv, 1), 4)) Keep(last = residual, kReason);
    Keep(NextActivation(last), kReason);
  }

  // A MatMul of matrices with its bias is a Gemm, and a Gemm takes an activation.
  void KeepGemmEpilogue(const HostNode* product) {
    constexpr std::string_view kReason = "ONNX Runtime folds it into the matrix product before it";
    if (product->op == "MatMul") {
      if (!HasRank(Input(product, 0), 2) || !HasRank(Input(product, 1), 2)) return;
      Keep(product = NextWithWeight(product, {"Add"}), kReason);
    }
    Keep(NextActivation(product), kReason);
  }

  // Cast(MatMulInteger(a, b)) * (a_scale * b_scale) + bias
  void KeepRescaling(const HostNode* product) {
    constexpr std::string_view kReason =
        "ONNX Runtime folds it into the quantised MatMul before it";
    const HostNode* cast = Next(product, {"Cast"});
    const HostNode* scaled = Next(cast, {"Mul"});
    if (scaled == nullptr) return;
    for (const HostNode* node : {cast, scaled, Producer(OtherInput(scaled, cast), {"Mul"}),
                                 NextWithWeight(scaled, {"Add"})}) {
      Keep(node, kReason);
    }
  }

  // DequantizeLinear, one op, QuantizeLinear. The quantiser does the work of a Relu or Clip.
  bool IsQuantized(const HostNode* node) const {
    const HostNode* clamp = Next(node, {"Relu", "Clip"});
    if (Next(clamp ? clamp : node, {"QuantizeLinear"}) == nullptr) return false;
    return Is(node, {"Relu", "Clip"}) || absl::c_any_of(node->inputs, [&](int value) {
             return Producer(value, {"DequantizeLinear"}) != nullptr;
           });
  }

  const HostGraph& graph_;
  std::vector<const HostNode*> producers_;
  std::vector<const HostNode*> readers_;  // Any one of them.
  std::vector<int> reads_;
  std::vector<std::string> reasons_;
};

}  // namespace

std::vector<std::string> HostKeeps(const HostGraph& graph) { return Keeper(graph).Run(); }

}  // namespace fusewell::onnx_ops
