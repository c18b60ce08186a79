#include "proto/ge/op_writer.h"

#include "dialects/ge/op_table.h"
#include "proto/ge/attributes.h"
#include "proto/ge/descriptors.h"

namespace fusewell::ge_file {
namespace {

// GE keeps a prototype's ports and attributes in lists of its own, which have no val_type.
class Prototype {
 public:
  explicit Prototype(OpDef& op) : attributes_(*op.mutable_attr()) {}

  void AddPort(std::string_view side, std::string_view name, int64_t index, bool optional) {
    List(absl::StrCat("_", side, "_name_key")).add_s(name);
    List(absl::StrCat("_", side, "_name_value")).add_i(index);
    List(absl::StrCat("_ir_", side, "s_key")).add_s(name);
    List(absl::StrCat("_ir_", side, "s_value")).add_i(optional ? 1 : 0);
    if (optional) List("_opt_input").add_s(name);
  }
  void AddAttribute(std::string_view name) { List("_ir_attr_names").add_s(name); }

 private:
  AttrDef::List& List(std::string_view name) { return *attributes_[name].mutable_list(); }

  AttrMap& attributes_;
};

TensorDescriptor WriteOutput(const GeNewPort& output, const GraphDef& graph) {
  if (!output.peer) return WriteDesc(output.desc);
  const OpDef& old = graph.op(output.peer->node);
  TensorDescriptor descriptor = old.output_desc(output.peer->index);
  RecordOrigin({old.name(), output.peer->index}, descriptor);
  return descriptor;
}

}  // namespace

OpDef WriteOp(const GeNewNode& node, const GraphDef& graph) {
  OpDef op;
  op.set_name(node.name);
  op.set_type(node.type);
  op.set_id(graph.op(node.place).id());
  op.set_stream_id(graph.op(node.place).stream_id());
  for (const auto& [name, value] : node.attributes)
    (*op.mutable_attr())[name] = WriteAttribute(value);

  Prototype prototype(op);
  const GeOp* known = FindGeOp(node.type);
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    *op.add_input_desc() = WriteDesc(node.inputs[i].desc);
    prototype.AddPort("input", node.inputs[i].name, i,
                      known != nullptr && i >= static_cast<int>(known->arity));
  }
  for (int i = 0; i < std::ssize(node.outputs); ++i) {
    *op.add_output_desc() = WriteOutput(node.outputs[i], graph);
    prototype.AddPort("output", node.outputs[i].name, i, false);
  }
  if (node.type == "Const") prototype.AddAttribute(kValue);
  if (known != nullptr) {
    for (const GeAttribute& attribute : known->attributes) prototype.AddAttribute(attribute.name);
  }
  return op;
}

void RecordOriginals(const std::vector<int>& originals, const GraphDef& graph, OpDef& op) {
  std::vector<std::string> names;
  std::vector<std::string> types;
  for (const int index : originals) {
    names.push_back(graph.op(index).name());
    types.push_back(graph.op(index).type());
  }
  (*op.mutable_attr())["_datadump_original_op_names"] = WriteAttribute(names);
  (*op.mutable_attr())["_datadump_original_op_types"] = WriteAttribute(types);
}

}  // namespace fusewell::ge_file
