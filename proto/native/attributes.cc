#include "proto/native/attributes.h"

#include "absl/functional/overload.h"
#include "graph/status.h"

namespace fusewell::native {
namespace {

absl::StatusOr<Attribute> ReadValue(const pb::Attribute& from) {
  std::vector<Attribute> given;
  if (from.has_int_()) given.emplace_back(from.int_());
  if (from.has_float_()) given.emplace_back(from.float_());
  if (from.has_bool_()) given.emplace_back(from.bool_());
  if (from.has_string()) given.emplace_back(from.string());
  if (!from.ints().empty()) given.emplace_back(Ints(from.ints().begin(), from.ints().end()));
  if (!from.floats().empty()) {
    given.emplace_back(std::vector<double>(from.floats().begin(), from.floats().end()));
  }
  if (!from.strings().empty()) {
    given.emplace_back(std::vector<std::string>(from.strings().begin(), from.strings().end()));
  }
  if (given.size() > 1) return Invalid("attribute '", from.name(), "' has two kinds of value");
  return given.empty() ? Attribute(Ints{}) : given[0];
}

absl::Status Insert(const std::string& name, Attribute value, Attributes& attributes) {
  if (name.empty()) return Invalid("an attribute has no name");
  if (attributes.emplace(name, std::move(value)).second) return absl::OkStatus();
  return Invalid("attribute '", name, "' is given twice");
}

bool WriteShortForm(const std::string& name, const Attribute& value, pb::Node& node) {
  if (const auto* axes = std::get_if<Ints>(&value); axes && name == "axes" && !axes->empty()) {
    node.mutable_axes()->Assign(axes->begin(), axes->end());
  } else if (const auto* keep = std::get_if<bool>(&value); keep && name == "keepdims") {
    node.set_keepdims(*keep);
  } else {
    return false;
  }
  return true;
}

}  // namespace

absl::StatusOr<Attributes> ReadAttributes(
    const google::protobuf::RepeatedPtrField<pb::Attribute>& messages) {
  Attributes attributes;
  for (const pb::Attribute& message : messages) {
    FW_ASSIGN_OR_RETURN(Attribute value, ReadValue(message));
    FW_RETURN_IF_ERROR(Insert(message.name(), std::move(value), attributes));
  }
  return attributes;
}

absl::StatusOr<Attributes> ReadAttributes(const pb::Node& node) {
  FW_ASSIGN_OR_RETURN(Attributes attributes, ReadAttributes(node.attribute()));
  if (!node.axes().empty()) {
    FW_RETURN_IF_ERROR(Insert("axes", Ints(node.axes().begin(), node.axes().end()), attributes));
  }
  if (node.has_keepdims()) FW_RETURN_IF_ERROR(Insert("keepdims", node.keepdims(), attributes));
  if (node.has_to()) FW_RETURN_IF_ERROR(Insert("to", node.to(), attributes));
  return attributes;
}

void WriteAttributes(const Attributes& attributes, pb::Node& node) {
  for (const auto& [name, value] : attributes) {
    if (WriteShortForm(name, value, node)) continue;
    pb::Attribute& to = *node.add_attribute();
    to.set_name(name);
    std::visit(absl::Overload{
                   [&](int64_t number) { to.set_int_(number); },
                   [&](double number) { to.set_float_(number); },
                   [&](bool flag) { to.set_bool_(flag); },
                   [&](const std::string& text) { to.set_string(text); },
                   [&](const Ints& list) { to.mutable_ints()->Assign(list.begin(), list.end()); },
                   [&](const std::vector<double>& list) {
                     to.mutable_floats()->Assign(list.begin(), list.end());
                   },
                   [&](const std::vector<std::string>& list) {
                     to.mutable_strings()->Assign(list.begin(), list.end());
                   },
                   // Neither a fused node nor a rules file has a tensor attribute.
                   [](const std::shared_ptr<const Tensor>&) { FW_ASSERT(false); },
               },
               value);
  }
}

}  // namespace fusewell::native
