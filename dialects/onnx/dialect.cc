#include "dialects/onnx/dialect.h"

#include "absl/container/flat_hash_map.h"
#include "dialects/onnx/builtin_rules.h"
#include "dialects/onnx/host_keeps.h"
#include "dialects/onnx/ops.h"

namespace fusewell {
namespace onnx_ops {
namespace {

enum class Part : uint8_t { kElementwise, kReduce, kNormalization, kShape };

class Onnx final : public Dialect {
 public:
  Onnx() {
    Add(Part::kElementwise, ElementwiseOps());
    Add(Part::kReduce, ReduceOps());
    Add(Part::kNormalization, NormalizationOps());
    Add(Part::kShape, ShapeOps());
  }

  OrRefusal<std::vector<Val>> Expand(const HostGraph& graph, const HostNode& node,
                                     Operands operands, Builder& builder) const override {
    const Entry* entry = Find(node);
    if (entry == nullptr) return Refuse("Fusewell has no formula for ", node.op);
    if (graph.opset < kOldestOpset) {
      return Refuse("opset ", graph.opset, " is older than ", kOldestOpset,
                    " (--opset converts the model)");
    }
    // A basic op has only ever changed by its inputs and attributes, which Call notices. Softmax
    // and GroupNormalization have changed their meaning without either.
    if (graph.opset > kNewestOpset && entry->part == Part::kNormalization) {
      return Refuse(node.op, " may have changed since opset ", kNewestOpset,
                    ", the newest that Fusewell knows");
    }
    const bool reads_only_shape = node.op == "Shape" || node.op == "Size";
    for (const std::optional<Val>& operand : operands) {
      if (operand && operand->dtype() == DType::kOther && !reads_only_shape) {
        return Refuse(
            "the type of an input is unknown, or one that Fusewell does not compute with");
      }
    }
    Call call(graph, node, operands, builder);
    return call.Finish(entry->definition.formula(call));
  }

  bool Reduces(const HostNode& node) const override {
    const Entry* entry = Find(node);
    if (entry == nullptr || node.op == "ReduceProd") return false;  // Models use it on shapes.
    if (node.op == "BatchNormalization") {
      const auto mode = node.attributes.find("training_mode");
      return mode == node.attributes.end() ? node.outputs.size() > 1
                                           : mode->second != Attribute(int64_t{0});
    }
    return entry->part == Part::kReduce || entry->part == Part::kNormalization;
  }

  std::vector<Rule> BuiltinRules(const HostGraph& graph) const override {
    return onnx_ops::BuiltinRules(graph.opset);
  }

  std::vector<std::string> HostKeeps(const HostGraph& graph) const override {
    return onnx_ops::HostKeeps(graph);
  }

 private:
  struct Entry {
    Definition definition;
    Part part;
  };

  void Add(Part part, const std::vector<Definition>& definitions) {
    for (const Definition& definition : definitions) table_[definition.op] = {definition, part};
  }

  const Entry* Find(const HostNode& node) const {
    const auto found = table_.find(node.op);
    if (found == table_.end()) return nullptr;
    const std::string_view domain = found->second.definition.domain;
    const bool matches = domain.empty() ? IsDefaultDomain(node.domain) : node.domain == domain;
    return matches ? &found->second : nullptr;
  }

  absl::flat_hash_map<std::string_view, Entry> table_;
};

}  // namespace
}  // namespace onnx_ops

const Dialect& OnnxDialect() {
  static const onnx_ops::Onnx dialect;
  return dialect;
}

}  // namespace fusewell
