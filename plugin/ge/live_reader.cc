#include "plugin/ge/live_reader.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "dialects/ge/import.h"
#include "graph/status.h"

namespace fusewell::ge_live {
namespace {

GeDesc ReadDesc(const FwGeDesc& desc) {
  return {.dtype = desc.dtype,
          .dims = {desc.dims, desc.dims + desc.rank},
          .inferred = true,
          .format = desc.format,
          .origin_format = desc.origin_format,
          .range = {desc.range, desc.range + desc.range_size}};
}

Attribute ReadAttribute(const FwGeAttribute& value) {
  switch (value.kind) {
    case kFwGeInt:
      return value.ints[0];
    case kFwGeBool:
      return value.ints[0] != 0;
    case kFwGeInts:
      return Ints(value.ints, value.ints + value.size);
    case kFwGeFloat:
      return double{value.floats[0]};
    case kFwGeString:
      return std::string(value.strings[0]);
    case kFwGeStrings:
      return std::vector<std::string>(value.strings, value.strings + value.size);
    default:
      return std::vector<std::string>();  // No op of the table takes this, so the node is left.
  }
}

// The pass reads only small constants, and each of those once.
std::optional<GeConstant> ReadConstant(const FwGeHost& host, int index) {
  FwGeAttribute value{};
  if (!host.read_attribute(host.self, index, "value", &value) || value.kind != kFwGeTensor)
    return std::nullopt;
  const auto read = [&host, index]() -> absl::StatusOr<std::string> {
    FwGeAttribute again{};
    if (!host.read_attribute(host.self, index, "value", &again))
      return Invalid("GE lost its value");
    return std::string(static_cast<const char*>(again.data), again.size);
  };
  return GeConstant{ReadDesc(value.desc), static_cast<int64_t>(value.size), read};
}

// The `output` fields of the first graph.
absl::StatusOr<std::vector<GePort>> ReadOutputList(std::string_view dump) {
  std::vector<GePort> outputs;
  for (std::string_view line : absl::StrSplit(dump, '\n')) {
    if (line == "  op {") return outputs;
    if (!absl::ConsumePrefix(&line, "  output: \"") || !absl::ConsumeSuffix(&line, "\"")) continue;
    std::string port;
    if (!absl::CUnescape(line, &port)) break;
    FW_ASSIGN_OR_RETURN(outputs.emplace_back(), ParseGePort(port));
  }
  return Invalid("GE did not show the graph's list of outputs");
}

struct Edge {
  GePort from;
  GePort to;
};

absl::Status Connect(const std::vector<Edge>& edges, GeGraph& graph) {
  absl::flat_hash_map<std::string_view, GeNode*> by_name;
  for (GeNode& node : graph.nodes) by_name.emplace(node.name, &node);
  for (const Edge& edge : edges) {
    const auto found = by_name.find(edge.to.node);
    if (found == by_name.end()) return Invalid("an edge leaves the graph for '", edge.to.node, "'");
    GeNode& reader = *found->second;
    if (edge.to.index == kGeControl) {
      reader.after.push_back(edge.from.node);
    } else {
      reader.inputs.resize(std::max<size_t>(reader.inputs.size(), edge.to.index + 1));
      reader.inputs[edge.to.index].from = edge.from;
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<GeGraph> ReadGraph(const FwGeHost& host) {
  GeGraph graph;
  std::vector<Edge> edges;
  const int count = host.list_nodes(host.self);
  for (int index = 0; index < count; ++index) {
    FwGeNode lent{};
    if (!host.read_node(host.self, index, &lent))
      return Invalid("GE did not describe node ", index);
    GeNode& node = graph.nodes.emplace_back(GeNode{.name = lent.name, .type = lent.type});
    for (const FwGePort& port : absl::MakeSpan(lent.outputs, lent.output_count))
      node.outputs.push_back(ReadDesc(port.desc));
    for (const FwGeEdge& edge : absl::MakeSpan(lent.edges, lent.edge_count)) {
      edges.push_back({{node.name, edge.from}, {edge.reader, edge.to}});
    }
    for (const std::string_view wanted : GeAttributesToRead(node.type)) {
      const std::string name(wanted);
      FwGeAttribute value{};
      if (host.read_attribute(host.self, index, name.c_str(), &value))
        node.attributes.emplace(name, ReadAttribute(value));
    }
    if (IsGeConstant(node.type)) node.constant = ReadConstant(host, index);
  }
  FW_RETURN_IF_ERROR(Connect(edges, graph));
  if (count > 0) {
    FW_ASSIGN_OR_RETURN(graph.outputs, ReadOutputList(host.dump(host.self)));
  }
  return graph;
}

}  // namespace fusewell::ge_live
