#include "proto/ge/listing.h"

#include <algorithm>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_join.h"

namespace fusewell::ge_file {
namespace {

// They repeat the op's prototype, or what the report says.
constexpr std::string_view kOmittedPrefixes[] = {"_input_name_", "_output_name_", "_ir_",
                                                 "_opt_input", "_datadump_"};

template <typename Range, typename Spell>
std::string Join(const Range& items, Spell spell) {
  return absl::StrJoin(items, ", ",
                       [&](std::string* out, const auto& item) { *out += spell(item); });
}

std::string SpellPort(const GePort& port) {
  if (port.node.empty()) return "_";
  return port.index == 0 ? port.node : absl::StrCat(port.node, ":", port.index);
}

std::string SpellDesc(const GeDesc& desc) {
  if (!desc.inferred) return "?";
  const std::string format = desc.format == kGeFormatNd ? "" : " " + GeFormatName(desc.format);
  return absl::StrCat(NameOf(DTypeOfCannNumber(desc.dtype)), "[", absl::StrJoin(desc.dims, ", "),
                      "]", format);
}

std::string Line(const GeNode& node, const HostValue* value) {
  std::vector<std::string> arguments;
  arguments.reserve(node.inputs.size());
  for (const GeInput& input : node.inputs) arguments.push_back(SpellPort(input.from));
  for (const std::string& source : node.after) arguments.push_back("^" + source);
  if (value != nullptr && value->constant) {
    arguments.push_back(ElementsText(*value->constant, kF32Digits));
  } else if (node.constant) {
    arguments.push_back(
        absl::StrCat("crc32c=", absl::ComputeCrc32c(node.constant->read().value_or(""))));
  }
  for (const auto& [name, attribute] : node.attributes) {
    const std::string_view key = name;
    if (std::ranges::any_of(kOmittedPrefixes,
                            [&](std::string_view prefix) { return key.starts_with(prefix); }))
      continue;
    arguments.push_back(absl::StrCat(name, "=", ToString(attribute)));
  }
  return absl::StrCat("  ", node.name, " = ", node.type, "(", absl::StrJoin(arguments, ", "), ")",
                      node.outputs.empty() ? "" : " -> ", Join(node.outputs, SpellDesc), "\n");
}

}  // namespace

std::string Listing(const GeGraph& graph, const HostGraph& host) {
  std::string text = absl::StrCat("graph ", graph.name, "\n");
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const std::vector<int>& outputs = host.nodes[i].outputs;
    text += Line(graph.nodes[i], outputs.empty() ? nullptr : &host.values[outputs[0]]);
  }
  if (!graph.outputs.empty())
    absl::StrAppend(&text, "  outputs ", Join(graph.outputs, SpellPort), "\n");
  return text;
}

}  // namespace fusewell::ge_file
