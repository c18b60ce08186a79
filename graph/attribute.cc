#include "graph/attribute.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace fusewell {
namespace {

struct AttributeText {
  std::string operator()(int64_t number) const { return absl::StrCat(number); }
  std::string operator()(double number) const {
    return absl::StrFormat("%.*g", kF32Digits, number);
  }
  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(const std::string& text) const {
    return absl::StrCat("\"", absl::Utf8SafeCEscape(text), "\"");
  }
  std::string operator()(const std::shared_ptr<const Tensor>& tensor) const {
    return ElementsText(*tensor, kF32Digits);
  }
  template <typename T>
  std::string operator()(const std::vector<T>& list) const {
    const auto append = [&](std::string* out, const T& item) { *out += (*this)(item); };
    return absl::StrCat("[", absl::StrJoin(list, ", ", append), "]");
  }
};

}  // namespace

std::optional<Attribute> ConvertLike(const Attribute& given, const Attribute& like) {
  if (given.index() == like.index()) return given;
  if (const auto* integer = std::get_if<int64_t>(&given)) {
    if (std::holds_alternative<double>(like)) return static_cast<double>(*integer);
    if (std::holds_alternative<bool>(like)) return *integer != 0;
    if (std::holds_alternative<Ints>(like)) return Ints{*integer};
  }
  return std::nullopt;
}

std::string ToString(const Attribute& attribute) { return std::visit(AttributeText{}, attribute); }

}  // namespace fusewell
