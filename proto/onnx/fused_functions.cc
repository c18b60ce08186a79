#include "proto/onnx/fused_functions.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "dialects/onnx/dialect.h"
#include "graph/status.h"
#include "ops/fused_node.h"
#include "proto/onnx/attributes.h"
#include "proto/onnx/schemas.h"

namespace fusewell::onnx_file {
namespace {

// Writes a replacement's nodes under generated names, so that repeated layers share a function.
class BodyWriter {
 public:
  BodyWriter(const Scope& scope, const OpsetImports& imports, onnx::FunctionProto& function)
      : scope_(scope), imports_(imports), function_(function) {}

  void Write(const Replacement& replacement) {
    const HostNode& fused = replacement.emitted.front();
    for (const int value : fused.inputs) {
      function_.add_input(absl::StrCat("x", function_.input_size()));
      names_.emplace(value, *function_.input().rbegin());
    }
    for (const int value : fused.outputs) {
      function_.add_output(absl::StrCat("y", function_.output_size()));
      names_.emplace(value, *function_.output().rbegin());
    }
    for (const int node : Needed(replacement)) Copy(node);
  }

 private:
  // In order: the nodes between the fused node's inputs and outputs, without the constants.
  std::vector<int> Needed(const Replacement& replacement) const {
    const HostNode& fused = replacement.emitted.front();
    absl::flat_hash_set<int> seen(fused.inputs.begin(), fused.inputs.end());
    absl::flat_hash_set<int> written;
    std::vector<int> order;
    std::vector<std::pair<int, size_t>> stack;
    const auto visit = [&](int value) {
      if (value == kAbsent || !seen.insert(value).second || scope_.host.values[value].constant) {
        return;
      }
      const int node = scope_.values[value].producer;
      FW_ASSERT(std::ranges::count(replacement.nodes, node) +
                    std::ranges::count(replacement.support, node) >
                0);
      if (written.insert(node).second) stack.emplace_back(node, 0);
    };
    for (const int output : fused.outputs) {
      for (visit(output); !stack.empty();) {
        const auto [node, next] = stack.back();
        if (next < DataInputCount(node)) {
          ++stack.back().second;
          visit(scope_.host.nodes[node].inputs[next]);
        } else {
          order.push_back(node);
          stack.pop_back();
        }
      }
    }
    return order;
  }

  // CastLike reads only the type of its second input, which the fused node therefore lacks.
  bool IsCastLike(int node) const { return scope_.host.nodes[node].op == "CastLike"; }
  size_t DataInputCount(int node) const {
    return IsCastLike(node) ? 1 : scope_.host.nodes[node].inputs.size();
  }

  std::string Read(int value) {
    if (value == kAbsent) return "";
    const auto [entry, is_new] = names_.try_emplace(value, absl::StrCat("c", names_.size()));
    if (is_new) {
      MakeConstant(entry->second, *scope_.host.values[value].constant, *function_.add_node());
    }
    return entry->second;
  }

  void Copy(int index) {
    const HostNode& node = scope_.host.nodes[index];
    onnx::NodeProto copy;
    for (size_t i = 0; i < DataInputCount(index); ++i) copy.add_input(Read(node.inputs[i]));
    for (const int value : node.outputs) {
      const std::string fresh = absl::StrCat("t", results_++);
      const std::string& name = names_.try_emplace(value, fresh).first->second;
      // One of several results may also come in as an input.
      copy.add_output(value == kAbsent ? "" : name[0] == 'x' ? fresh : name);
    }
    copy.set_op_type(IsCastLike(index) ? "Cast" : node.op);
    if (IsCastLike(index)) {
      AddAttribute("to", int64_t{ToOnnxType(scope_.host.values[node.outputs[0]].type.dtype)}, copy);
    }
    for (const auto& [name, value] : node.attributes) AddAttribute(name, value, copy);
    if (!CanonicalDomain(node.domain).empty()) copy.set_domain(node.domain);
    Import(*function_.mutable_opset_import(), node.domain,
           VersionOf(imports_, node.domain).value_or(1));
    if (const auto* schema = SchemaOf(copy, scope_.host.opset)) AddDefaults(*schema, copy);
    *function_.add_node() = copy;
  }

  const Scope& scope_;
  const OpsetImports& imports_;
  onnx::FunctionProto& function_;
  absl::flat_hash_map<int, std::string> names_;
  int results_ = 0;
};

}  // namespace

FusedFunctions::FusedFunctions(Document& document, const OpsetImports& imports)
    : document_(document), imports_(imports) {
  for (const onnx::FunctionProto& function : document.model().functions()) {
    const auto [op, suffix] =
        std::pair<std::string, std::string>(absl::StrSplit(function.name(), '_'));
    int number = 0;
    if (function.domain() != kDomain || !absl::SimpleAtoi(suffix, &number)) continue;
    next_numbers_[op] = std::max(next_numbers_[op], int64_t{number} + 1);
    onnx::FunctionProto key = function;
    key.set_name(op);
    op_types_.emplace(key.SerializeAsString(), function.name());
  }
}

std::string FusedFunctions::Add(const Scope& scope, const Replacement& replacement) {
  const HostNode& fused = replacement.emitted.front();
  onnx::FunctionProto function;
  function.set_domain(kDomain);
  function.set_name(fused.op);
  for (const auto& [name, value] : fused.attributes) function.add_attribute(name);
  Import(*function.mutable_opset_import(), "", scope.host.opset);
  BodyWriter(scope, imports_, function).Write(replacement);

  const auto [entry, is_new] = op_types_.try_emplace(function.SerializeAsString());
  if (is_new) {
    entry->second = absl::StrCat(fused.op, "_", next_numbers_[fused.op]++);
    function.set_name(entry->second);
    *document_.model().add_functions() = function;
  }
  return entry->second;
}

}  // namespace fusewell::onnx_file
