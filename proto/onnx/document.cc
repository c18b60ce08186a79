#include "proto/onnx/document.h"

#include "absl/strings/str_cat.h"
#include "proto/onnx/walk.h"

namespace fusewell::onnx_file {

std::string_view CanonicalDomain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

std::optional<int64_t> VersionOf(const OpsetImports& imports, std::string_view domain) {
  std::optional<int64_t> version;  // Runtimes take the last.
  for (const onnx::OperatorSetIdProto& entry : imports) {
    if (CanonicalDomain(entry.domain()) == CanonicalDomain(domain)) version = entry.version();
  }
  return version;
}

void Import(OpsetImports& imports, std::string_view domain, int64_t version) {
  if (VersionOf(imports, domain)) return;
  onnx::OperatorSetIdProto& entry = *imports.Add();
  entry.set_domain(CanonicalDomain(domain));
  entry.set_version(version);
}

void SetNodes(onnx::GraphProto& graph, const std::vector<onnx::NodeProto*>& nodes) {
  graph.mutable_node()->UnsafeArenaExtractSubrange(0, graph.node_size(), nullptr);
  for (onnx::NodeProto* node : nodes) graph.mutable_node()->UnsafeArenaAddAllocated(node);
}

std::string Document::UniqueName(const std::string& wanted) {
  if (names_.empty()) {
    ForEachGraph(*model_, [&](const onnx::GraphProto& graph) {
      names_.reserve(names_.size() + 2 * static_cast<size_t>(graph.node_size()));
      for (const auto& input : graph.input()) names_.insert(input.name());
      for (const auto& info : graph.value_info()) names_.insert(info.name());
      for (const auto& tensor : graph.initializer()) names_.insert(tensor.name());
      for (const auto& tensor : graph.sparse_initializer()) names_.insert(tensor.values().name());
      for (const onnx::NodeProto& node : graph.node()) {
        names_.insert(node.name());
        names_.insert(node.output().begin(), node.output().end());
      }
    });
  }
  if (names_.insert(wanted).second) return wanted;
  // Counting from the number of names finds a free one at once, however often `wanted` recurs.
  for (size_t number = names_.size();; ++number) {
    std::string name = absl::StrCat(wanted, "_", number);
    if (names_.insert(name).second) return name;
  }
}

void Document::RequireIrVersion(int64_t version) {
  if (model_->ir_version() >= version) return;
  if (listed_weights_are_constant()) {
    ForEachGraph(*model_, [](onnx::GraphProto& graph) {
      absl::flat_hash_set<std::string_view> weights;
      for (const auto& tensor : graph.initializer()) weights.insert(tensor.name());
      erase_if(*graph.mutable_input(),
               [&](const onnx::ValueInfoProto& input) { return weights.contains(input.name()); });
    });
  }
  model_->set_ir_version(version);
}

}  // namespace fusewell::onnx_file
