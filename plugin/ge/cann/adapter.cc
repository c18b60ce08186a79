// The pass that Graph Engine loads. It lends GE's graph to the core, call for call.
//
// This file is built against a CANN toolkit, with its string ABI: include nothing of Fusewell's
// but host.h.

#include <memory>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "ge/fusion/pass/pattern_fusion_pass.h"
#include "graph/operator_factory.h"
#include "host.h"
#if __has_include("ge/fusion/graph_fuse_inspector_utils.h")
#include "ge/fusion/graph_fuse_inspector_utils.h"
#define FUSEWELL_GE_TAKES_REPORTS
#endif

namespace {

bool Ok(ge::graphStatus status) { return status == ge::GRAPH_SUCCESS; }

ge::TensorDesc ToGe(const FwGeDesc& from) {
  const ge::Shape shape(std::vector<int64_t>(from.dims, from.dims + from.rank));
  ge::TensorDesc desc(shape, static_cast<ge::Format>(from.format),
                      static_cast<ge::DataType>(from.dtype));
  desc.SetOriginShape(shape);
  desc.SetOriginFormat(static_cast<ge::Format>(from.origin_format));
  std::vector<std::pair<int64_t, int64_t>> range;
  for (size_t i = 0; i < from.range_size; i += 2)
    range.emplace_back(from.range[i], from.range[i + 1]);
  desc.SetShapeRange(range);
  return desc;
}

// For a GE that has no operator library.
struct PlainOperator : ge::Operator {
  explicit PlainOperator(const FwGeNode& node) : ge::Operator(node.name, node.type) {
    for (size_t i = 0; i < node.input_count; ++i) InputRegister(node.inputs[i].name);
    for (size_t i = 0; i < node.output_count; ++i) OutputRegister(node.outputs[i].name);
  }
};

class Adapter {
 public:
  Adapter(ge::Graph& graph, ge::CustomPassContext& context) : graph_(graph), context_(context) {}

  FwGeAttribute OpTypes() {
    std::vector<ge::AscendString> types;
    ge::OperatorFactory::GetOpsTypeList(types);
    return {.kind = kFwGeStrings, .size = types.size(), .strings = KeepAll(types)};
  }

  int ListNodes() {
    nodes_ = graph_.GetDirectNode();
    return static_cast<int>(nodes_.size());
  }

  bool ReadNode(int index, FwGeNode* out) {
    kept_.clear();
    const ge::GNode& node = nodes_[index];
    auto& outputs = Keep(std::vector<FwGePort>());
    auto& edges = Keep(std::vector<FwGeEdge>());
    for (int port = 0; port < static_cast<int>(node.GetOutputsSize()); ++port) {
      ge::TensorDesc desc;
      if (!Ok(node.GetOutputDesc(port, desc))) return false;
      outputs.push_back({"", Lend(desc)});
      for (const auto& [reader, to] : node.GetOutDataNodesAndPortIndexs(port))
        edges.push_back({port, NameOf(*reader), to});
    }
    for (const ge::GNodePtr& reader : node.GetOutControlNodes())
      edges.push_back({-1, NameOf(*reader), -1});
    ge::AscendString& type = Keep(ge::AscendString());
    if (!Ok(node.GetType(type))) return false;
    *out = {NameOf(node),   type.GetString(), nullptr,      0,
            outputs.data(), outputs.size(),   edges.data(), edges.size()};
    return true;
  }

  // GE does not tell an attribute's type, and gives its value only as that type.
  bool ReadAttribute(int index, const char* name, FwGeAttribute* out) {
    ge::GNode& node = nodes_[index];
    if (!node.HasAttr(name)) return false;
    const auto get = [&](auto& value) { return Ok(node.GetAttr(name, value)); };
    if (ge::Tensor tensor; std::string(name) == "value" && get(tensor)) {
      *out = {.kind = kFwGeTensor,
              .size = tensor.GetSize(),
              .desc = Lend(tensor.GetTensorDesc()),
              .data = Keep(tensor).GetData()};
    } else if (int64_t number = 0; get(number)) {
      *out = {.kind = kFwGeInt, .size = 1, .ints = &Keep(number)};
    } else if (bool flag = false; get(flag)) {
      *out = {.kind = kFwGeBool, .size = 1, .ints = &Keep(int64_t{flag})};
    } else if (float real = 0; get(real)) {
      *out = {.kind = kFwGeFloat, .size = 1, .floats = &Keep(real)};
    } else if (std::vector<int64_t> list; get(list)) {
      *out = {.kind = kFwGeInts, .size = list.size(), .ints = Keep(list).data()};
    } else if (ge::AscendString text; get(text)) {
      *out = {.kind = kFwGeString, .size = 1, .strings = KeepAll({text})};
    } else if (std::vector<ge::AscendString> texts; get(texts)) {
      *out = {.kind = kFwGeStrings, .size = texts.size(), .strings = KeepAll(texts)};
    } else if (ge::DataType type{}; get(type)) {
      *out = {.kind = kFwGeInt, .size = 1, .ints = &Keep(int64_t{type})};
    } else {
      *out = {.kind = kFwGeOther};
    }
    return true;
  }

  const char* Dump() {
    std::ostringstream text;
    graph_.Dump(ge::Graph::DumpFormat::kTxt, text);
    return Keep(text.str()).c_str();
  }

  bool AddNode(const FwGeNode* node) {
    ge::Operator op = ge::OperatorFactory::IsExistOp(node->type)
                          ? ge::OperatorFactory::CreateOperator(node->name, node->type)
                          : PlainOperator(*node);
    for (size_t i = 0; i < node->input_count; ++i) {
      if (!Ok(op.UpdateInputDesc(node->inputs[i].name, ToGe(node->inputs[i].desc)))) return false;
    }
    for (size_t i = 0; i < node->output_count; ++i) {
      if (!Ok(op.UpdateOutputDesc(node->outputs[i].name, ToGe(node->outputs[i].desc))))
        return false;
    }
    ge::AscendString name;
    return Ok(nodes_.emplace_back(graph_.AddNodeByOp(op)).GetName(name));
  }

  bool SetAttribute(int index, const char* name, const FwGeAttribute* from) {
    const auto set = [&](auto value) { return Ok(nodes_[index].SetAttr(name, value)); };
    switch (from->kind) {
      case kFwGeInt:
        return set(from->ints[0]);
      case kFwGeBool:
        return set(from->ints[0] != 0);
      case kFwGeInts:
        return set(std::vector<int64_t>(from->ints, from->ints + from->size));
      case kFwGeFloat:
        return set(from->floats[0]);
      case kFwGeFloats:
        return set(std::vector<float>(from->floats, from->floats + from->size));
      case kFwGeString:
        return set(ge::AscendString(from->strings[0]));
      case kFwGeStrings:
        return set(std::vector<ge::AscendString>(from->strings, from->strings + from->size));
      case kFwGeTensor:
        return set(
            ge::Tensor(ToGe(from->desc), static_cast<const uint8_t*>(from->data), from->size));
      default:
        return false;
    }
  }

  bool Link(FwGeEnd from, FwGeEnd to) {
    if (to.index < 0) return Ok(graph_.AddControlEdge(nodes_[from.node], nodes_[to.node]));
    const auto [old, port] = nodes_[to.node].GetInDataNodesAndPortIndexs(to.index);
    return (old == nullptr || Ok(graph_.RemoveEdge(*old, port, nodes_[to.node], to.index))) &&
           Ok(graph_.AddDataEdge(nodes_[from.node], from.index, nodes_[to.node], to.index));
  }

  bool SetOutputs(const FwGeEnd* ends, size_t count) {
    std::vector<std::pair<ge::GNode, int32_t>> outputs;
    for (size_t i = 0; i < count; ++i) outputs.emplace_back(nodes_[ends[i].node], ends[i].index);
    return Ok(graph_.SetOutputs(outputs));
  }

  void Report(const int* before, size_t before_count, const int* after, size_t after_count) {
    [[maybe_unused]] const std::vector<ge::GNode> old_nodes = Nodes(before, before_count);
    [[maybe_unused]] const std::vector<ge::GNode> new_nodes = Nodes(after, after_count);
#ifdef FUSEWELL_GE_TAKES_REPORTS
    ge::fusion::GraphFuseInspectorUtils::ReportFuse(old_nodes, new_nodes, context_);
#endif
  }

  bool RemoveNode(int index) { return Ok(graph_.RemoveNode(nodes_[index])); }

 private:
  // Holds what the core has been lent.
  template <typename T>
  T& Keep(T value) {
    const auto held = std::make_shared<T>(std::move(value));
    kept_.push_back(held);
    return *held;
  }

  const char* const* KeepAll(const std::vector<ge::AscendString>& texts) {
    auto& pointers = Keep(std::vector<const char*>());
    for (const ge::AscendString& text : texts) pointers.push_back(Keep(text).GetString());
    return pointers.data();
  }

  const char* NameOf(const ge::GNode& node) {
    ge::AscendString& name = Keep(ge::AscendString(""));
    node.GetName(name);
    return name.GetString();
  }

  FwGeDesc Lend(const ge::TensorDesc& desc) {
    const auto& dims = Keep(desc.GetShape().GetDims());
    auto& bounds = Keep(std::vector<int64_t>());
    std::vector<std::pair<int64_t, int64_t>> range;
    desc.GetShapeRange(range);
    for (const auto& [least, greatest] : range) bounds.insert(bounds.end(), {least, greatest});
    return {desc.GetDataType(), desc.GetFormat(), desc.GetOriginFormat(), dims.data(),
            dims.size(),        bounds.data(),    bounds.size()};
  }

  std::vector<ge::GNode> Nodes(const int* indices, size_t count) const {
    std::vector<ge::GNode> nodes;
    for (size_t i = 0; i < count; ++i) nodes.push_back(nodes_[indices[i]]);
    return nodes;
  }

  ge::Graph& graph_;
  [[maybe_unused]] ge::CustomPassContext& context_;
  std::vector<ge::GNode> nodes_;
  std::vector<std::shared_ptr<void>> kept_;
};

template <auto method, typename Result, typename... Args>
Result Call(void* self, Args... args) {
  return (static_cast<Adapter*>(self)->*method)(args...);
}

// CANN 8.5 has no way to ask.
template <typename Context>
ge::AscendString SocOf(const Context& context) {
  ge::AscendString soc("");
  if constexpr (requires { context.GetOptionValue(soc, soc); })
    context.GetOptionValue("ge.socVersion", soc);
  return soc;
}

// Its name is the key in the fusion switch file and in fusion_result.json.
class FusewellPass : public ge::fusion::FusionBasePass {
 public:
  ge::Status Run(ge::GraphPtr& graph, ge::CustomPassContext& context) override {
    Adapter adapter(*graph, context);
    const ge::AscendString soc = SocOf(context);
    const FwGeHost host = {.self = &adapter,
                           .soc = soc.GetString(),
                           .op_types = Call<&Adapter::OpTypes>,
                           .list_nodes = Call<&Adapter::ListNodes>,
                           .read_node = Call<&Adapter::ReadNode>,
                           .read_attribute = Call<&Adapter::ReadAttribute>,
                           .dump = Call<&Adapter::Dump>,
                           .add_node = Call<&Adapter::AddNode>,
                           .set_attribute = Call<&Adapter::SetAttribute>,
                           .link = Call<&Adapter::Link>,
                           .set_outputs = Call<&Adapter::SetOutputs>,
                           .report = Call<&Adapter::Report>,
                           .remove_node = Call<&Adapter::RemoveNode>};
    return fusewell_ge_fuse(&host) ? ge::SUCCESS : ge::GRAPH_NOT_CHANGED;
  }
};

REG_FUSION_PASS(FusewellPass).Stage(ge::CustomPassStage::kAfterInferShape);

}  // namespace
