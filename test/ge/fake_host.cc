#include "test/ge/fake_host.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "proto/ge/graph_reader.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

template <auto method, typename Result, typename... Args>
Result Call(void* self, Args... args) {
  return (static_cast<FakeHost*>(self)->*method)(args...);
}

FwGeDesc Lend(int dtype, const Ints& dims) {
  return {dtype, kGeFormatNd, kGeFormatNd, dims.data(), dims.size()};
}

}  // namespace

FakeHost::FakeHost(const Sketch& sketch) {
  WeightFiles no_weights("");
  const GeGraph graph = Must(ge_file::ReadGraph(sketch.model.graph(0), true, no_weights));
  const GeImport imported = Must(ImportGeGraph(graph));
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const GeNode& node = graph.nodes[index];
    const HostNode& linked = imported.host.nodes[index];
    nodes_.push_back({node.name, node.type, node.outputs, node.attributes});
    if (node.constant)
      nodes_.back().attributes["value"] = imported.host.values[linked.outputs[0]].constant;
    for (int port = 0; port < std::ssize(linked.inputs); ++port) {
      if (linked.inputs[port] != kAbsent)
        edges_.insert({imported.ends[linked.inputs[port]], {index, port}});
    }
    for (const int source : imported.after[index]) edges_.insert({{source, -1}, {index, -1}});
  }
  for (const int value : imported.listed) outputs_.push_back(imported.ends[value]);
}

bool FakeHost::Fuse() {
  const FwGeHost host = {this,
                         soc.c_str(),
                         Call<&FakeHost::OpTypes>,
                         Call<&FakeHost::ListNodes>,
                         Call<&FakeHost::ReadNode>,
                         Call<&FakeHost::ReadAttribute>,
                         Call<&FakeHost::Dump>,
                         Call<&FakeHost::AddNode>,
                         Call<&FakeHost::SetAttribute>,
                         Call<&FakeHost::Link>,
                         Call<&FakeHost::SetOutputs>,
                         Call<&FakeHost::Report>,
                         Call<&FakeHost::RemoveNode>};
  return fusewell_ge_fuse(&host);
}

std::string FakeHost::Spell(GeEnd end) const {
  return absl::StrCat(nodes_[end.node].name, "=", nodes_[end.node].type, ":", end.index);
}

std::set<std::string> FakeHost::Describe() const {
  std::set<std::string> lines;
  for (const auto& [from, to] : edges_) lines.insert(Spell(from) + " -> " + Spell(to));
  for (const Node& node : nodes_) {
    if (!node.removed) lines.insert(node.name + "=" + node.type);
  }
  for (size_t i = 0; i < outputs_.size(); ++i)
    lines.insert(absl::StrCat("output ", i, " ", Spell(outputs_[i])));
  return lines;
}

FwGeAttribute FakeHost::OpTypes() {
  return {.kind = kFwGeStrings, .size = op_types.size(), .strings = op_types.data()};
}

int FakeHost::ListNodes() {
  listed_.clear();
  for (int index = 0; index < std::ssize(nodes_); ++index) {
    if (!nodes_[index].removed) listed_.push_back(index);
  }
  return static_cast<int>(listed_.size());
}

bool FakeHost::ReadNode(int node, FwGeNode* out) {
  const Node& read = nodes_[listed_[node]];
  ports_.clear();
  lent_edges_.clear();
  for (const GeDesc& desc : read.outputs) ports_.push_back({"", Lend(desc.dtype, desc.dims)});
  for (const auto& [from, to] : edges_) {
    if (from.node == listed_[node])
      lent_edges_.push_back({from.index, nodes_[to.node].name.c_str(), to.index});
  }
  *out = {read.name.c_str(), read.type.c_str(),  nullptr,           0, ports_.data(),
          ports_.size(),     lent_edges_.data(), lent_edges_.size()};
  return true;
}

bool FakeHost::ReadAttribute(int node, const char* name, FwGeAttribute* out) {
  const Attributes& attributes = nodes_[listed_[node]].attributes;
  const auto found = attributes.find(name);
  if (found == attributes.end()) return false;
  const Attribute* value = &found->second;
  *out = {.kind = kFwGeOther};
  if (const auto* flag = std::get_if<bool>(value)) {
    *out = {.kind = kFwGeBool, .ints = (ints_ = {*flag ? 1 : 0}).data()};
  } else if (const auto* real = std::get_if<double>(value)) {
    *out = {.kind = kFwGeFloat, .floats = &(real_ = static_cast<float>(*real))};
  } else if (const auto* text = std::get_if<std::string>(value)) {
    *out = {.kind = kFwGeString, .strings = (strings_ = {text->c_str()}).data()};
  } else if (const auto* texts = std::get_if<std::vector<std::string>>(value)) {
    strings_.clear();
    for (const std::string& entry : *texts) strings_.push_back(entry.c_str());
    *out = {.kind = kFwGeStrings, .size = strings_.size(), .strings = strings_.data()};
  } else if (const auto* held = std::get_if<std::shared_ptr<const Tensor>>(value)) {
    const Tensor& tensor = **held;
    *out = {.kind = kFwGeTensor,
            .size = tensor.bytes().size(),
            .desc = Lend(CannNumberOf(tensor.dtype()), tensor.dims()),
            .data = tensor.data()};
  }
  return true;
}

const char* FakeHost::Dump() {
  dump_ = "graph {\n";
  for (const GeEnd end : outputs_)
    absl::StrAppend(&dump_, "  output: \"", absl::CEscape(nodes_[end.node].name), ":", end.index,
                    "\"\n");
  dump_ += "  op {\n  }\n}\n";
  return dump_.c_str();
}

bool FakeHost::AddNode(const FwGeNode* node) {
  if (!Step()) return false;
  listed_.push_back(static_cast<int>(nodes_.size()));
  Node& added = nodes_.emplace_back(Node{node->name, node->type});
  for (const FwGePort& port : absl::MakeSpan(node->outputs, node->output_count)) {
    added.outputs.push_back({port.desc.dtype, {port.desc.dims, port.desc.dims + port.desc.rank}});
  }
  return true;
}

bool FakeHost::SetAttribute(int node, const char* name, const FwGeAttribute* value) {
  Attributes& attributes = nodes_[listed_[node]].attributes;
  if (value->kind == kFwGeString) attributes[name] = value->strings[0];
  if (value->kind == kFwGeStrings)
    attributes[name] = std::vector<std::string>(value->strings, value->strings + value->size);
  return Step();
}

bool FakeHost::Link(FwGeEnd from, FwGeEnd to) {
  if (to.index >= 0)
    std::erase_if(edges_, [&](const auto& edge) { return edge.second == End(to); });
  if (!Step()) return false;
  edges_.insert({End(from), End(to)});
  return true;
}

bool FakeHost::SetOutputs(const FwGeEnd* outputs, size_t count) {
  const int sink =
      static_cast<int>(std::ranges::find(nodes_, kGeNetOutput, &Node::type) - nodes_.begin());
  std::erase_if(
      edges_, [&](const auto& edge) { return edge.second.node == sink && edge.second.index >= 0; });
  outputs_.clear();
  for (int i = 0; i < static_cast<int>(count); ++i) {
    outputs_.push_back(End(outputs[i]));
    edges_.insert({outputs_.back(), {sink, i}});
  }
  return Step();
}

void FakeHost::Report(const int* /*before*/, size_t before_count, const int* /*after*/,
                      size_t /*after_count*/) {
  reported.push_back(before_count);
}

bool FakeHost::RemoveNode(int node) {
  const int index = listed_[node];
  nodes_[index].removed = true;
  std::erase_if(edges_, [&](const auto& edge) {
    return edge.first.node == index || edge.second.node == index;
  });
  std::erase_if(outputs_, [&](GeEnd end) { return nodes_[end.node].name == nodes_[index].name; });
  return true;
}

}  // namespace fusewell::test
