#include "dialects/onnx/host_keeps.h"

#include <initializer_list>
#include <ranges>
#include <string_view>

#include "absl/algorithm/container.h"
#include "dialects/onnx/ops.h"
#include "fusion_rules/order.h"

namespace fusewell::onnx_ops {
namespace {

using Ops = std::initializer_list<std::string_view>;
using Chain = std::vector<const HostNode*>;

constexpr int64_t kNewestOpsetWithAttention = 12;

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
      if (Is(&node, {"Softmax"})) KeepAttention(&node);
      if (IsQuantized(&node))
        Keep(&node, "it is part of a quantised pattern, which ONNX Runtime runs on integers");
    }
    KeepBlockedLayout();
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

  // Between Convs on images the runtime holds tensors in blocks of channels. These ops work on that
  // layout as it is, and any other would cost a copy out of it and a copy back.
  void KeepBlockedLayout() {
    constexpr std::string_view kReason =
        "ONNX Runtime runs it in the memory layout of the Convs around it";
    const auto is_conv = [&](const HostNode& node) {
      return Is(&node, {"Conv"}) && HasRank(Input(&node, 1), 4);
    };
    if (!absl::c_any_of(graph_.nodes, is_conv)) return;
    const std::vector<int> order = StableOrder(graph_).value_or(std::vector<int>());
    std::vector<bool> blocked(graph_.values.size());
    for (const int index : order) {
      const HostNode& node = graph_.nodes[index];
      const auto is_blocked = [&](int value) { return value != kAbsent && blocked[value]; };
      const bool unary = Is(&node, {"Relu", "Sigmoid", "HardSigmoid", "Tanh", "Clip", "LeakyRelu",
                                    "BatchNormalization", "MaxPool", "AveragePool", "Resize",
                                    "GlobalAveragePool", "GlobalMaxPool"});
      const bool stays = unary ? is_blocked(Input(&node, 0))
                               : Is(&node, {"Add", "Sum", "Mul", "Concat"}) &&
                                     absl::c_all_of(node.inputs, is_blocked);
      if (Output(&node) != kAbsent) blocked[Output(&node)] = stays || is_conv(node);
    }
    std::vector<bool> wanted(graph_.values.size());
    for (const int index : std::views::reverse(order)) {
      const HostNode& node = graph_.nodes[index];
      if (Output(&node) == kAbsent || !blocked[Output(&node)]) continue;
      const bool pools_last = Is(&node, {"GlobalAveragePool", "GlobalMaxPool"}) &&
                              Next(&node, {"Flatten", "Reshape", "Squeeze"}) != nullptr;
      if (!is_conv(node) && !pools_last && !wanted[Output(&node)]) continue;
      if (!is_conv(node) && reasons_[index].empty()) Keep(&node, kReason);
      for (const int value : node.inputs) {
        if (value != kAbsent) wanted[value] = true;
      }
    }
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

  // The nodes that lead to an input of `node`, each through the first input of the one before.
  // Empty unless their ops are these.
  Chain Path(const HostNode* node, size_t input, Ops ops) const {
    Chain path;
    for (const std::string_view op : ops) {
      node = Producer(Input(node, path.empty() ? input : 0), {op});
      if (node == nullptr) return {};
      path.push_back(node);
    }
    return path;
  }

  // A LayerNorm that gives the first input of `reader`, as one op or as the runtime's own chain.
  Chain LayerNormBefore(const HostNode* reader) const {
    Chain nodes = Path(reader, 0, {"Add", "Mul", "Div", "Sub"});
    if (nodes.empty()) return Path(reader, 0, {"LayerNormalization"});
    const Chain mean = Path(nodes[3], 1, {"ReduceMean"});
    const Chain deviation = Path(nodes[2], 1, {"Sqrt", "Add", "ReduceMean", "Pow", "Sub"});
    if (mean.empty() || deviation.empty()) return {};
    nodes.insert(nodes.begin(), deviation.begin(), deviation.end());
    nodes.push_back(mean[0]);
    return nodes;
  }

  // BERT's self-attention, in the one spelling that the runtime turns into its Attention op. Each
  // bias must be a second operand, which is so only in old exports.
  void KeepAttention(const HostNode* softmax) {
    const Chain scores = Path(softmax, 0, {"Add", "Div", "MatMul"});
    if (scores.empty() || graph_.opset > kNewestOpsetWithAttention) return;
    const Ops head = {"Transpose", "Reshape", "Add", "MatMul"};
    const HostNode* context = Next(softmax, {"MatMul"});
    const HostNode* joined = Next(Next(context, {"Transpose"}), {"Reshape"});
    const HostNode* residual = Next(Next(Next(joined, {"MatMul"}), {"Add"}), {"Add"});
    const Chain query = Path(scores[2], 0, head);
    const Chain mask = Path(scores[0], 1, {"Mul", "Sub"});
    if (query.empty() || mask.empty()) return;
    const std::vector<Chain> parts = {scores,
                                      query,
                                      Path(scores[2], 1, head),
                                      Path(context, 1, head),
                                      mask,
                                      Path(mask[1], 1, {"Cast", "Unsqueeze", "Unsqueeze"}),
                                      Path(residual, 0, {"Add", "MatMul", "Reshape", "Transpose"}),
                                      LayerNormBefore(query.back()),
                                      {softmax, residual}};
    if (absl::c_any_of(parts, [](const Chain& part) { return part.empty(); })) return;
    for (const Chain& part : parts) {
      for (const HostNode* node : part) Keep(node, "ONNX Runtime fuses it into its Attention op");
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
