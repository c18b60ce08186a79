#include "dialects/ge/import.h"

#include <algorithm>
#include <climits>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "dialects/ge/dialect.h"
#include "dialects/ge/op_table.h"
#include "dialects/ge/port_types.h"
#include "dialects/ge/scopes.h"
#include "fusion_rules/order.h"
#include "ops/ascend/op_type.h"
#include "ops/check_fused_nodes.h"
#include "ops/fused_node.h"

namespace fusewell {
namespace {

constexpr std::string_view kStripped =
    "the constants were stripped from this dump, so axes and epsilons cannot be read (dump the "
    "graph with DUMP_GE_GRAPH=1)";
constexpr std::string_view kInputIndex = "index";
constexpr std::string_view kReturnIndex = "retval_index";

bool IsInput(std::string_view type) {
  return type == "Data" || type == "RefData" || type == "AippData" || type == "PlaceHolder";
}

bool IsSink(const GeNode& node) {
  return node.type == kGeNetOutput || node.type == "End" || node.attributes.contains(kReturnIndex);
}

// Its edge closes a loop of TensorFlow 1's control flow.
bool IsBackEdge(std::string_view from) {
  return from == "NextIteration" || from == "RefNextIteration";
}

std::string_view FusedStem(std::string_view type) { return type.substr(0, type.find('X')); }

std::string ValueName(std::string_view node, int port) {
  return port == 0 ? std::string(node) : absl::StrCat(node, ":", port);
}

// The first layout among the node's ports that is a device's.
std::optional<int> DeviceFormat(const GeNode& node) {
  for (const GeInput& input : node.inputs) {
    if (!input.from.node.empty() && IsInDeviceLayout(input.desc)) return input.desc.format;
  }
  for (const GeDesc& output : node.outputs) {
    if (IsInDeviceLayout(output)) return output.format;
  }
  return std::nullopt;
}

// GE finds the kernel by the type alone, so a program that does not hash to it is not what runs.
absl::Status CheckFusedType(const GeNode& node) {
  if (!IsGeFusedType(node.type)) return absl::OkStatus();
  const std::string* program = ProgramOf(node.attributes);
  if (program == nullptr) return Invalid("it has no program attribute");
  if (ascend::OpTypeOf(FusedStem(node.type), *program) == node.type) return absl::OkStatus();
  return Invalid("the program attribute is damaged: it is not that of the type ", node.type);
}

class Importer {
 public:
  Importer(const GeGraph& graph, GeConstants load) : graph_(graph), load_(load) {}

  absl::StatusOr<GeImport> Run() && {
    host_.name = graph_.name;
    FW_RETURN_IF_ERROR(ForEachNode([&](int index) { return AddNode(index); }));
    FW_RETURN_IF_ERROR(ForEachNode([&](int index) { return Connect(index); }));
    FW_RETURN_IF_ERROR(CheckFusedNodes(host_));
    FW_RETURN_IF_ERROR(ForEachNode([&](int index) { return CheckFusedType(graph_.nodes[index]); }));
    FW_ASSIGN_OR_RETURN(const std::vector<int> order, TopologicalOrder(host_));
    AssignGeScopes(host_, order);
    MoveControlEdgesOffConstants(order);
    FindInputs();
    FW_RETURN_IF_ERROR(FindOutputs());
    RestoreOutputNames();
    for (int index = 0; index < std::ssize(graph_.nodes); ++index) Pin(index);
    return std::move(result_);
  }

 private:
  absl::Status ForEachNode(absl::FunctionRef<absl::Status(int)> step) const {
    for (int index = 0; index < std::ssize(graph_.nodes); ++index) {
      const absl::Status status = step(index);
      if (!status.ok()) return Invalid("node '", graph_.nodes[index].name, "': ", status.message());
    }
    return absl::OkStatus();
  }

  absl::Status AddNode(int index) {
    const GeNode& node = graph_.nodes[index];
    if (node.name.empty()) return Invalid("a ", node.type, " node has no name");
    if (!by_name_.emplace(node.name, index).second) return Invalid("two nodes have this name");
    HostNode& added = host_.nodes.emplace_back(
        HostNode{.name = node.name, .op = node.type, .attributes = node.attributes});
    if (IsGeFusedType(node.type)) {
      added.op = FusedStem(node.type);
      added.domain = kDomain;
    } else if (const std::optional<int> format = DeviceFormat(node)) {
      added.domain = GeFormatName(*format);  // The same name then stands for another op.
    }
    for (int port = 0; port < std::ssize(node.outputs); ++port) {
      FW_ASSIGN_OR_RETURN(Type type, TypeOf(node.outputs[port]));
      added.outputs.push_back(static_cast<int>(host_.values.size()));
      host_.values.push_back({ValueName(node.name, port), std::move(type)});
      result_.ends.push_back({index, port});
      is_read_.push_back(false);
    }
    if (!IsGeConstant(node.type) || node.outputs.size() != 1) return absl::OkStatus();
    if (node.constant) return Load(*node.constant, host_.values.back());
    return load_ == GeConstants::kAll ? Invalid(kStripped) : absl::OkStatus();
  }

  absl::Status Load(const GeConstant& constant, HostValue& value) const {
    FW_ASSIGN_OR_RETURN(value.type, TypeOf(constant.desc));
    const std::optional<Ints> dims = StaticDims(value.type);
    value.is_constant = true;
    if (!dims || value.type.dtype == DType::kOther) return absl::OkStatus();
    FW_ASSIGN_OR_RETURN(const int64_t size, ByteSize(value.type.dtype, *dims));
    if (constant.bytes < size) {
      return Invalid("its value has ", constant.bytes, " bytes, and ", ToString(value.type),
                     " takes ", size);
    }
    if (constant.bytes > size) {
      value.type = {};  // Padded for a device, or not described at all.
    } else if (load_ == GeConstants::kAll ||
               size <= kMaxLoadedElements * SizeOf(value.type.dtype)) {
      FW_ASSIGN_OR_RETURN(const std::string bytes, constant.read());
      FW_ASSIGN_OR_RETURN(Tensor tensor, Tensor::FromBytes(value.type.dtype, *dims, bytes));
      value.constant = std::make_shared<const Tensor>(std::move(tensor));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<int> NodeNamed(std::string_view name) const {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) return Invalid("there is no node '", name, "'");
    return found->second;
  }

  absl::StatusOr<int> ValueAt(const GePort& port) const {
    FW_ASSIGN_OR_RETURN(const int node, NodeNamed(port.node));
    const std::vector<int>& outputs = host_.nodes[node].outputs;
    if (port.index >= 0 && port.index < std::ssize(outputs)) return outputs[port.index];
    return Invalid("'", port.node, "' has no output ", port.index);
  }

  absl::Status Connect(int index) {
    HostNode& node = host_.nodes[index];
    for (const GeInput& input : graph_.nodes[index].inputs) {
      node.inputs.push_back(kAbsent);
      if (input.from.node.empty()) continue;
      FW_ASSIGN_OR_RETURN(const int value, ValueAt(input.from));
      is_read_[value] = true;
      const GeNode& source = graph_.nodes[result_.ends[value].node];
      if (IsBackEdge(source.type)) continue;
      node.inputs.back() = value;
      const GeDesc& given = source.outputs[input.from.index];
      if (node.domain.empty() && IsInDeviceLayout(given)) node.domain = GeFormatName(given.format);
      const Type& type = host_.values[value].type;
      if (input.desc.inferred && type.dtype != DType::kOther &&
          DTypeOfCannNumber(input.desc.dtype) != type.dtype) {
        node.pinned = "GE has chosen another type for one of its inputs than the producer gives";
      }
      if (IsGeConstant(source.type) && !source.constant && FindGeOp(node.op) != nullptr)
        NoteStripped(type);
    }
    std::vector<int>& after = result_.after.emplace_back();
    for (const std::string& name : graph_.nodes[index].after) {
      FW_ASSIGN_OR_RETURN(const int source, NodeNamed(name));
      if (!IsBackEdge(graph_.nodes[source].type)) after.push_back(source);
    }
    node.after = after;
    return absl::OkStatus();
  }

  void MoveControlEdgesOffConstants(const std::vector<int>& order) {
    const auto is_constant = [&](int index) { return graph_.nodes[index].constant.has_value(); };
    for (const int index : order) {
      HostNode& node = host_.nodes[index];
      std::vector<int> sources = node.after;
      for (const int value : node.inputs) {
        if (value != kAbsent) sources.push_back(result_.ends[value].node);
      }
      for (const int source : sources) {
        const std::vector<int>& inherited = host_.nodes[source].after;
        if (is_constant(source))
          node.after.insert(node.after.end(), inherited.begin(), inherited.end());
      }
      std::erase_if(node.after, is_constant);
      std::ranges::sort(node.after);
      node.after.erase(std::unique(node.after.begin(), node.after.end()), node.after.end());
    }
    for (const int index : order) {
      if (is_constant(index)) host_.nodes[index].after.clear();
    }
  }

  // A weight without its elements does no harm.
  void NoteStripped(const Type& type) {
    const int64_t elements = type.shape ? ElementCount(*type.shape).constant().value_or(0) : 0;
    stripped_ = stripped_ || elements <= kMaxLoadedElements;
  }

  // The nodes that `wanted` accepts, by an attribute and then as they come.
  template <typename Predicate>
  std::vector<int> Sorted(Predicate wanted, std::string_view attribute) const {
    std::vector<int> nodes;
    for (int index = 0; index < std::ssize(graph_.nodes); ++index) {
      if (wanted(graph_.nodes[index])) nodes.push_back(index);
    }
    std::ranges::stable_sort(nodes, {}, [&](int index) {
      return AttributeOr(graph_.nodes[index].attributes, attribute, INT64_MAX);
    });
    return nodes;
  }

  void FindInputs() {
    const auto is_input = [](const GeNode& node) {
      return IsInput(node.type) && !node.outputs.empty();
    };
    for (const int index : Sorted(is_input, kInputIndex))
      host_.inputs.push_back(host_.nodes[index].outputs[0]);
  }

  absl::Status FindOutputs() {
    for (const GePort& port : graph_.outputs) {
      const absl::StatusOr<int> value = ValueAt(port);
      if (!value.ok()) return Invalid("the list of outputs: ", value.status().message());
      result_.listed.push_back(*value);
      host_.values[*value].is_output = is_read_[*value] = true;
    }
    const std::vector<int> sinks = Sorted(IsSink, kReturnIndex);
    for (const int index : sinks) {
      for (const int value : host_.nodes[index].inputs) {
        if (value != kAbsent) host_.outputs.push_back(value);
      }
    }
    if (host_.outputs.empty()) host_.outputs = result_.listed;
    result_.outputs_are_implied = host_.outputs.empty() && sinks.empty();
    for (const HostNode& node : host_.nodes) {
      if (IsGeConstant(node.op) || IsInput(node.op)) continue;
      if (std::ranges::any_of(node.outputs, [&](int value) { return is_read_[value]; })) continue;
      for (const int value : node.outputs) {
        host_.values[value].is_output = true;
        if (result_.outputs_are_implied) host_.outputs.push_back(value);
      }
    }
    for (const int value : host_.outputs) host_.values[value].is_output = true;
    return absl::OkStatus();
  }

  // A result is named after its node, so fusing would otherwise rename some outputs.
  void RestoreOutputNames() {
    absl::flat_hash_set<std::string> taken;
    for (const HostValue& value : host_.values) taken.insert(value.name);
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      const std::vector<GeDesc>& descs = graph_.nodes[index].outputs;
      for (size_t port = 0; port < descs.size(); ++port) {
        HostValue& value = host_.values[host_.nodes[index].outputs[port]];
        const std::optional<GePort>& origin = descs[port].origin;
        if (!value.is_output || !origin) continue;
        std::string name = ValueName(origin->node, origin->index);
        if (taken.insert(name).second) value.name = std::move(name);
      }
    }
  }

  void Pin(int index) {
    HostNode& node = host_.nodes[index];
    if (graph_.nodes[index].constant || node.domain == kDomain) return;
    if (!node.domain.empty()) {
      node.pinned = InDeviceLayout(node.domain).reason;
    } else if (FindGeOp(node.op) == nullptr) {
      node.pinned = absl::StrCat("Fusewell has no formula for ", node.op);
    } else if (stripped_) {
      node.pinned = kStripped;
    } else if (IsSink(graph_.nodes[index])) {
      node.pinned = "it marks an output of the model";
    }
  }

  const GeGraph& graph_;
  GeConstants load_;
  GeImport result_;
  HostGraph& host_ = result_.host;
  absl::flat_hash_map<std::string_view, int> by_name_;
  std::vector<bool> is_read_;
  bool stripped_ = false;
};

}  // namespace

absl::StatusOr<GeImport> ImportGeGraph(const GeGraph& graph, GeConstants load) {
  return Importer(graph, load).Run();
}

bool IsGeFusedType(std::string_view type) {
  return FusedStem(type) != type && IsFusedOp(FusedStem(type));
}

std::vector<std::string_view> GeAttributesToRead(std::string_view type) {
  std::vector<std::string_view> names = {kReturnIndex};
  if (IsInput(type)) names.push_back(kInputIndex);
  if (IsGeFusedType(type)) names.insert(names.end(), {kProgramAttribute, kTmpBuffersAttribute});
  names.insert(names.end(), std::begin(kGeScopeAttributes), std::end(kGeScopeAttributes));
  if (const GeOp* op = FindGeOp(type)) {
    for (const GeAttribute& attribute : op->attributes) names.push_back(attribute.name);
  }
  return names;
}

}  // namespace fusewell
