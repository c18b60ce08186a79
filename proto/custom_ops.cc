#include "proto/custom_ops.h"

#include <algorithm>
#include <map>
#include <utility>

#include "fusion_rules/import.h"
#include "ops/fused_node.h"

namespace fusewell {
namespace {

class Collector {
 public:
  Collector(const Dialect& dialect, std::vector<ascend::CustomOp>& ops)
      : dialect_(dialect), ops_(ops) {}

  absl::StatusOr<Coverage> Collect(const Model& model) {
    Coverage coverage;
    FW_ASSIGN_OR_RETURN(const std::vector<ModelGraph> graphs, model.Graphs());
    for (const ModelGraph& each : graphs) {
      const HostGraph& host = each.graph;
      if (std::ranges::none_of(host.nodes, ProgramOf)) continue;
      FW_ASSIGN_OR_RETURN(const Imported imported, Import(host, dialect_));
      for (const int index : imported.order) {
        if (ProgramOf(host.nodes[index]) == nullptr) continue;
        ++coverage.fused_nodes;
        if (std::optional<Refusal> refusal = Add(imported, host.nodes[index])) {
          coverage.unserved.push_back({NameOf(host, index), std::move(refusal->reason)});
        }
      }
    }
    return coverage;
  }

 private:
  static const std::string* ProgramOf(const HostNode& node) {
    const auto found = node.attributes.find(kProgramAttribute);
    return IsFusedOp(node.op) && found != node.attributes.end()
               ? std::get_if<std::string>(&found->second)
               : nullptr;
  }

  std::optional<Refusal> Add(const Imported& imported, const HostNode& node) {
    const std::string& program = *ProgramOf(node);
    // Repeated layers are looked at once.
    std::string key = absl::StrCat(node.op, program);
    std::vector<std::optional<Shape>> shapes;
    for (const int input : node.inputs) {
      if (input == kAbsent) return Refuse("one of its inputs is not connected");
      const ValueId primitive = imported.values[input].primitive;
      const Type& type =
          primitive >= 0 ? imported.graph[primitive].type : imported.host->values[input].type;
      shapes.push_back(type.shape);
      key += ToString(type);
    }
    const auto [answer, is_new] = answers_.try_emplace(key);
    if (!is_new) return answer->second;
    absl::StatusOr<Graph> body = DecodeProgram(program);
    if (body.ok()) body = body->WithShapes(shapes);
    return answer->second = body.ok() ? ascend::AddFusedNode(node.op, program, *body, ops_)
                                      : Refuse(body.status().message());
  }

  const Dialect& dialect_;
  std::vector<ascend::CustomOp>& ops_;
  std::map<std::string, std::optional<Refusal>> answers_;
};

}  // namespace

absl::StatusOr<Coverage> AddCustomOps(const Model& model, std::vector<ascend::CustomOp>& ops) {
  return Collector(model.dialect(), ops).Collect(model);
}

}  // namespace fusewell
