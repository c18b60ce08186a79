#include "proto/ge/graph_reader.h"

#include <algorithm>

#include "graph/status.h"
#include "proto/ge/attributes.h"
#include "proto/ge/descriptors.h"
#include "proto/ge/external_weights.h"

namespace fusewell::ge_file {
namespace {

// Nothing if a dump has stripped it.
absl::StatusOr<std::optional<GeConstant>> ReadConstant(const OpDef& op, WeightFiles& weights) {
  const AttrDef& value = Get(op.attr(), kValue);
  if (!value.has_t()) return std::nullopt;
  GeConstant constant = {.desc = ReadDesc(value.t().desc())};
  constant.desc.inferred = true;
  if (IsExternal(op)) {
    FW_ASSIGN_OR_RETURN(const Extent extent, Locate(op, weights));
    constant.bytes = extent.length;
    constant.read = [extent] { return ReadExtent(extent); };
    return constant;
  }
  const std::string& data = value.t().data();
  if (data.empty() && std::ranges::count(constant.desc.dims, 0) == 0) return std::nullopt;
  constant.bytes = std::ssize(data);
  constant.read = [&data] { return data; };
  return constant;
}

absl::Status ReadEdges(const OpDef& op, GeNode& node) {
  for (const std::string& input : op.input()) {
    GePort from;
    if (!input.empty()) {
      FW_ASSIGN_OR_RETURN(from, ParseGePort(input));
    }
    if (from.index == kGeControl) {
      node.after.push_back(std::move(from.node));
      continue;
    }
    const int port = static_cast<int>(node.inputs.size());
    node.inputs.push_back(
        {std::move(from), port < op.input_desc_size() ? ReadDesc(op.input_desc(port)) : GeDesc()});
  }
  return absl::OkStatus();
}

absl::StatusOr<GeNode> ReadNode(const OpDef& op, bool is_main, WeightFiles& weights) {
  GeNode node = {.name = op.name(), .type = op.type()};
  FW_RETURN_IF_ERROR(ReadEdges(op, node));
  for (const TensorDescriptor& descriptor : op.output_desc()) {
    node.outputs.push_back(ReadDesc(descriptor));
    // The model's inputs are declared, so here no dimensions do mean a scalar.
    if (is_main && op.type() == "Data" && !node.outputs.back().extents)
      node.outputs.back().inferred = true;
  }
  const bool is_constant = IsGeConstant(op.type());
  if (is_constant) {
    FW_ASSIGN_OR_RETURN(node.constant, ReadConstant(op, weights));
  }
  // All of them, so that comparing two files sees every change to an op that has no formula.
  for (const auto& [name, value] : op.attr()) {
    const bool is_storage = (is_constant && name == kValue) || name == kReaderPositions ||
                            (is_constant && name == kLocation);
    if (is_storage || value.value_case() == AttrDef::VALUE_NOT_SET) continue;
    node.attributes.emplace(name, ReadAttribute(value));
  }
  if (op.subgraph_name_size() > 0) {
    node.attributes["subgraph_name"] =
        std::vector<std::string>(op.subgraph_name().begin(), op.subgraph_name().end());
  }
  return node;
}

}  // namespace

absl::StatusOr<GeGraph> ReadGraph(const GraphDef& def, bool is_main, WeightFiles& weights) {
  GeGraph graph = {.name = def.name()};
  for (const OpDef& op : def.op()) {
    absl::StatusOr<GeNode> node = ReadNode(op, is_main, weights);
    if (!node.ok()) return Invalid("node '", op.name(), "': ", node.status().message());
    graph.nodes.push_back(*std::move(node));
  }
  for (const std::string& output : def.output()) {
    FW_ASSIGN_OR_RETURN(graph.outputs.emplace_back(), ParseGePort(output));
  }
  return graph;
}

}  // namespace fusewell::ge_file
