#include "proto/ge/attributes.h"

#include <google/protobuf/text_format.h>

#include "absl/functional/overload.h"
#include "graph/status.h"
#include "proto/ge/descriptors.h"

namespace fusewell::ge_file {

const AttrDef& Get(const AttrMap& attributes, std::string_view name) {
  const auto found = attributes.find(name);
  return found == attributes.end() ? AttrDef::default_instance() : found->second;
}

Attribute ReadAttribute(const AttrDef& attribute) {
  if (attribute.has_s()) return attribute.s();
  if (attribute.has_i()) return attribute.i();
  if (attribute.has_dt()) return attribute.dt();
  if (attribute.has_f()) return double{attribute.f()};
  if (attribute.has_b()) return attribute.b();
  const AttrDef::List& list = attribute.list();
  if (list.val_type() == AttrDef::List::VT_LIST_INT) return Ints(list.i().begin(), list.i().end());
  if (list.val_type() == AttrDef::List::VT_LIST_FLOAT)
    return std::vector<double>(list.f().begin(), list.f().end());
  if (list.val_type() == AttrDef::List::VT_LIST_STRING)
    return std::vector<std::string>(list.s().begin(), list.s().end());
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string text;
  FW_ASSERT(printer.PrintToString(attribute, &text));
  return text;
}

AttrDef WriteAttribute(const Attribute& attribute) {
  AttrDef def;
  const auto list = [&](AttrDef::List::Type type) {
    def.mutable_list()->set_val_type(type);
    return def.mutable_list();
  };
  std::visit(
      absl::Overload{
          [&](int64_t value) { def.set_i(value); },
          [&](double value) { def.set_f(static_cast<float>(value)); },
          [&](bool value) { def.set_b(value); },
          [&](const std::string& value) { def.set_s(value); },
          [&](const Ints& values) {
            list(AttrDef::List::VT_LIST_INT)->mutable_i()->Add(values.begin(), values.end());
          },
          [&](const std::vector<double>& values) {
            list(AttrDef::List::VT_LIST_FLOAT)->mutable_f()->Add(values.begin(), values.end());
          },
          [&](const std::vector<std::string>& values) {
            list(AttrDef::List::VT_LIST_STRING)->mutable_s()->Add(values.begin(), values.end());
          },
          [&](const std::shared_ptr<const Tensor>& tensor) {
            *def.mutable_t() = WriteTensor(*tensor);
          },
      },
      attribute);
  return def;
}

}  // namespace fusewell::ge_file
