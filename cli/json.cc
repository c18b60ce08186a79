#include "cli/json.h"

#include <cstdio>
#include <nlohmann/json.hpp>

namespace fusewell::cli {
namespace {

using Document = nlohmann::ordered_json;

struct ToDocument {
  Document operator()(const Json::Array& items) const {
    Document array = Document::array();
    for (const Json& item : items) array.push_back(std::visit(*this, item.value));
    return array;
  }
  Document operator()(const Json::Object& members) const {
    Document object = Document::object();
    for (const auto& [key, member] : members) object[key] = std::visit(*this, member.value);
    return object;
  }
  template <typename Scalar>
  Document operator()(const Scalar& scalar) const {
    return scalar;
  }
};

}  // namespace

void PrintJson(const Json& json) {
  // Names come from models, which may hold bytes that are not UTF-8.
  const std::string text =
      std::visit(ToDocument{}, json.value).dump(2, ' ', false, Document::error_handler_t::replace);
  std::puts(text.c_str());
}

}  // namespace fusewell::cli
