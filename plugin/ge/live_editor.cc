#include "plugin/ge/live_editor.h"

#include <algorithm>
#include <map>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/overload.h"
#include "dialects/ge/port_types.h"
#include "graph/status.h"

namespace fusewell::ge_live {
namespace {

FwGeDesc Lend(const GeDesc& desc) {
  return {desc.dtype,       desc.format,       desc.origin_format, desc.dims.data(),
          desc.dims.size(), desc.range.data(), desc.range.size()};
}

std::vector<FwGePort> Lend(const std::vector<GeNewPort>& ports) {
  std::vector<FwGePort> lent;
  lent.reserve(ports.size());
  for (const GeNewPort& port : ports) lent.push_back({port.name.c_str(), Lend(port.desc)});
  return lent;
}

bool SetAttribute(const FwGeHost& host, int node, const std::string& name,
                  const Attribute& attribute) {
  Ints ints;
  std::vector<float> floats;
  std::vector<const char*> strings;
  GeDesc desc;
  std::string_view bytes;
  const absl::Overload unpack{
      [&](int64_t value) {
        ints = {value};
        return kFwGeInt;
      },
      [&](bool value) {
        ints = {value ? 1 : 0};
        return kFwGeBool;
      },
      [&](const Ints& values) {
        ints = values;
        return kFwGeInts;
      },
      [&](double value) {
        floats = {static_cast<float>(value)};
        return kFwGeFloat;
      },
      [&](const std::vector<double>& values) {
        floats.assign(values.begin(), values.end());
        return kFwGeFloats;
      },
      [&](const std::string& value) {
        strings = {value.c_str()};
        return kFwGeString;
      },
      [&](const std::vector<std::string>& values) {
        for (const std::string& value : values) strings.push_back(value.c_str());
        return kFwGeStrings;
      },
      [&](const std::shared_ptr<const Tensor>& tensor) {
        desc = DescOf(tensor->type());
        bytes = tensor->bytes();
        return kFwGeTensor;
      },
  };
  const FwGeKind kind = std::visit(unpack, attribute);
  const size_t size = std::max({ints.size(), floats.size(), strings.size(), bytes.size()});
  // NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): `size` goes with the bytes.
  const FwGeAttribute lent = {kind,           size,       ints.data(), floats.data(),
                              strings.data(), Lend(desc), bytes.data()};
  // NOLINTEND(bugprone-suspicious-stringview-data-usage)
  return host.set_attribute(host.self, node, name.c_str(), &lent);
}

// The old nodes stay until every new edge is in place, so that all steps before can be undone.
class Editor {
 public:
  Editor(const GeEdit& edit, const GeImport& imported, const FwGeHost& host)
      : edit_(edit), imported_(imported), host_(host), next_(First()) {}

  absl::Status Run() {
    absl::Cleanup undo = [&] { Undo(); };
    for (const GeNewNode& node : edit_.added) {
      if (!Add(node)) return Invalid("GE refused the ", node.type, " node '", node.name, "'");
    }
    if (!ConnectNewNodes() || !MoveReaders()) return Invalid("GE refused an edge of a new node");
    std::move(undo).Cancel();
    for (const auto& [before, after] : edit_.fusions)
      host_.report(host_.self, before.data(), before.size(), after.data(), after.size());
    // Nothing reads them any more, so one that GE keeps changes no result.
    for (const int node : edit_.removed) host_.remove_node(host_.self, node);
    // GE strikes a removed node off the list of outputs by its name, which its heir may have.
    if (edit_.outputs && !MoveReaders()) return Invalid("GE refused the new list of outputs");
    return absl::OkStatus();
  }

 private:
  int First() const { return static_cast<int>(imported_.host.nodes.size()); }

  bool Add(const GeNewNode& node) {
    std::vector<FwGePort> inputs = Lend(node.inputs);
    // The prototype brings the optional inputs that are not used.
    while (!inputs.empty() && !node.inputs[inputs.size() - 1].peer) inputs.pop_back();
    const std::vector<FwGePort> outputs = Lend(node.outputs);
    const FwGeNode lent = {node.name.c_str(), node.type.c_str(), inputs.data(),
                           inputs.size(),     outputs.data(),    outputs.size()};
    if (!host_.add_node(host_.self, &lent)) return false;
    const int number = next_++;
    return std::ranges::all_of(node.attributes, [&](const auto& entry) {
      return SetAttribute(host_, number, entry.first, entry.second);
    });
  }

  bool Link(GeEnd from, GeEnd to) const {
    return host_.link(host_.self, {from.node, from.index}, {to.node, to.index});
  }

  bool SetOutputs(const std::vector<GeEnd>& outputs) const {
    std::vector<FwGeEnd> lent;
    lent.reserve(outputs.size());
    for (const GeEnd end : outputs) lent.push_back({end.node, end.index});
    return host_.set_outputs(host_.self, lent.data(), lent.size());
  }

  // The source of each input that the edit may touch, before it. Setting the list of outputs
  // touches all of NetOutput's.
  std::map<GeEnd, GeEnd> OldSources() const {
    std::map<GeEnd, GeEnd> sources;
    const std::vector<HostNode>& nodes = imported_.host.nodes;
    const auto note = [&](GeEnd to) {
      const int value = nodes[to.node].inputs[to.index];
      if (value != kAbsent) sources[to] = imported_.ends[value];
    };
    for (const GeLink& link : edit_.links) {
      if (link.to.index != kGeControl) note(link.to);
    }
    for (int node = 0; node < First(); ++node) {
      if (!edit_.outputs || nodes[node].op != kGeNetOutput) continue;
      for (int port = 0; port < std::ssize(nodes[node].inputs); ++port) note({node, port});
    }
    return sources;
  }

  bool ConnectNewNodes() const {
    std::vector<GeLink> links;
    for (int number = First(); number < next_; ++number) {
      const GeNewNode& node = edit_.added[number - First()];
      for (int port = 0; port < std::ssize(node.inputs); ++port) {
        if (const std::optional<GeEnd>& peer = node.inputs[port].peer)
          links.push_back({*peer, {number, port}});
      }
      for (const int source : node.after)
        links.push_back({{source, kGeControl}, {number, kGeControl}});
    }
    for (const GeLink& link : edit_.links) {
      if (link.to.index == kGeControl) links.push_back(link);
    }
    return std::ranges::all_of(links, [&](const GeLink& link) { return Link(link.from, link.to); });
  }

  bool MoveReaders() const {
    std::map<GeEnd, GeEnd> sources = OldSources();
    for (const GeLink& link : edit_.links) {
      if (link.to.index != kGeControl) sources[link.to] = link.from;
    }
    bool done = !edit_.outputs || SetOutputs(*edit_.outputs);
    for (const auto& [to, from] : sources) done = Link(from, to) && done;
    return done;
  }

  // A control edge between two old nodes may stay: the old graph implies it.
  void Undo() const {
    for (int node = First(); node < next_; ++node) host_.remove_node(host_.self, node);
    if (edit_.outputs) {
      std::vector<GeEnd> outputs;
      outputs.reserve(imported_.listed.size());
      for (const int value : imported_.listed) outputs.push_back(imported_.ends[value]);
      SetOutputs(outputs);
    }
    for (const auto& [to, from] : OldSources()) Link(from, to);
  }

  const GeEdit& edit_;
  const GeImport& imported_;
  const FwGeHost& host_;
  int next_;  // The number of the next node to be added.
};

}  // namespace

absl::Status ApplyEdit(const GeEdit& edit, const GeImport& imported, const FwGeHost& host) {
  return Editor(edit, imported, host).Run();
}

}  // namespace fusewell::ge_live
