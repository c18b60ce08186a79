#include "plugin/ort/read_graph.h"

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "plugin/ort/types.h"

namespace fusewell::ort {
namespace {

template <typename T>
T One(const Ort::ConstOpAttr& attribute) {
  T value{};
  Ort::ThrowOnError(attribute.GetValue(value));
  return value;
}

template <typename T>
std::vector<T> Many(const Ort::ConstOpAttr& attribute) {
  std::vector<T> values;
  Ort::ThrowOnError(attribute.GetValueArray(values));
  return values;
}

// One that cannot be read becomes an empty string, which no formula takes for it. Left out, it
// would stand for its default.
Attribute ReadAttribute(const Ort::ConstOpAttr& attribute) {
  switch (attribute.GetType()) {
    case ORT_OP_ATTR_INT:
      return One<int64_t>(attribute);
    case ORT_OP_ATTR_FLOAT:
      return double{One<float>(attribute)};
    case ORT_OP_ATTR_STRING:
      return One<std::string>(attribute);
    case ORT_OP_ATTR_INTS:
      return Many<int64_t>(attribute);
    case ORT_OP_ATTR_FLOATS: {
      const std::vector<float> values = Many<float>(attribute);
      return std::vector<double>(values.begin(), values.end());
    }
    case ORT_OP_ATTR_STRINGS:
      return Many<std::string>(attribute);
    case ORT_OP_ATTR_TENSOR: {
      Ort::Value value;
      Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(value));
      if (auto tensor = Load(value.GetConst())) return tensor;
      return std::string();
    }
    default:
      return std::string();
  }
}

HostValue ReadValue(const Ort::ConstValueInfo& info) {
  HostValue value{.name = info.GetName()};
  value.type = TypeOf(info.TypeInfo());
  value.is_output = info.IsGraphOutput();
  // An initializer that is also a graph input has a value too, but a caller may override it.
  value.is_constant = info.IsConstantInitializer();
  if (value.is_constant && IsWorthLoading(value.type)) {
    Ort::ConstValue contents;
    Ort::ThrowOnError(info.GetInitializer(contents));
    if (contents != nullptr) value.constant = Load(contents);
  }
  return value;
}

class Reader {
 public:
  HostGraph Read(const Ort::ConstGraph& graph) && {
    host_.name = graph.GetName();
    host_.extents_may_be_stale = true;  // ONNX Runtime merges value_info into what it infers.
    for (const Ort::OperatorSet& set : graph.GetOperatorSets()) {
      if (set.domain.empty()) host_.opset = set.version;
    }
    for (const Ort::ConstNode& node : graph.GetNodes()) host_.nodes.push_back(ReadNode(node));
    return std::move(host_);
  }

 private:
  HostNode ReadNode(const Ort::ConstNode& node) {
    HostNode result{.name = node.GetName(),
                    .op = node.GetOperatorType(),
                    .domain = node.GetDomain(),
                    .inputs = Indices(node.GetInputs()),
                    .outputs = Indices(node.GetOutputs()),
                    .captures = Indices(node.GetImplicitInputs())};
    if (const std::string provider = node.GetEpName(); !provider.empty()) {
      result.pinned = absl::StrCat(provider, " has taken it");
    }
    try {
      for (const Ort::ConstOpAttr& attribute : node.GetAttributes()) {
        if (attribute.GetType() == ORT_OP_ATTR_GRAPH) result.pinned = "it has subgraphs";
        result.attributes.emplace(attribute.GetName(), ReadAttribute(attribute));
      }
    } catch (const Ort::Exception& error) {
      result.pinned = absl::StrCat("one of its attributes cannot be read (", error.what(), ")");
    }
    return result;
  }

  std::vector<int> Indices(const std::vector<Ort::ConstValueInfo>& infos) {
    std::vector<int> indices;
    for (const Ort::ConstValueInfo& info : infos) {
      if (info == nullptr) {
        indices.push_back(kAbsent);
        continue;
      }
      const auto [entry, is_new] = index_.try_emplace(info.GetName(), host_.values.size());
      if (is_new) host_.values.push_back(ReadValue(info));
      indices.push_back(entry->second);
    }
    return indices;
  }

  HostGraph host_;
  absl::flat_hash_map<std::string, int> index_;
};

}  // namespace

HostGraph ReadGraph(const Ort::ConstGraph& graph) { return Reader().Read(graph); }

}  // namespace fusewell::ort
