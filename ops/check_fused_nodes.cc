#include "ops/check_fused_nodes.h"

#include <map>
#include <set>

#include "graph/status.h"
#include "ops/fused_node.h"
#include "ops/tmp_buffers.h"

namespace fusewell {
namespace {

// Repeated layers share their texts, so each is parsed once.
class Checker {
 public:
  absl::Status CheckProgram(const HostNode& node) {
    const std::string* text = ProgramOf(node.attributes);
    if (text == nullptr) return Invalid("the program attribute is missing");
    const auto [entry, is_new] = bodies_.try_emplace(*text);
    if (is_new) {
      FW_ASSIGN_OR_RETURN(entry->second, DecodeProgram(*text));
    }
    const Graph& body = entry->second;
    if (body.inputs().size() == node.inputs.size() &&
        body.outputs().size() == node.outputs.size()) {
      return absl::OkStatus();
    }
    return Invalid("the program attribute is damaged: its inputs or outputs are not the node's");
  }

  absl::Status CheckTmpBuffers(const HostNode& node) {
    // Not every format records the type of an empty list.
    const auto* entries =
        FindAttribute<std::vector<std::string>>(node.attributes, kTmpBuffersAttribute);
    if (entries == nullptr) return absl::OkStatus();
    for (const std::string& entry : *entries) {
      if (buffers_.insert(entry).second) FW_RETURN_IF_ERROR(ParseTmpBuffer(entry).status());
    }
    return absl::OkStatus();
  }

 private:
  std::map<std::string_view, Graph> bodies_;
  std::set<std::string_view> buffers_;
};

}  // namespace

absl::Status CheckFusedNodes(const HostGraph& graph) {
  Checker checker;
  for (const HostNode& node : graph.nodes) {
    if (!IsFusedOp(node.op)) continue;
    if (node.domain != kDomain && !node.attributes.contains(kProgramAttribute)) continue;
    absl::Status status = checker.CheckProgram(node);
    status.Update(checker.CheckTmpBuffers(node));
    if (!status.ok()) return Invalid("the node '", node.name, "': ", status.message());
  }
  return absl::OkStatus();
}

}  // namespace fusewell
