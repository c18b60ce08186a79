// The value of a `--json` report:
//
//   PrintJson(Json::Object{{"name", name}, {"sizes", sizes}, {"fits", true}});
//
// nlohmann's header takes seconds to compile, so only json.cc includes it.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace fusewell::cli {

struct Json {
  using Array = std::vector<Json>;
  using Object = std::vector<std::pair<std::string, Json>>;  // Printed in this order.

  Json() = default;  // null
  // NOLINTBEGIN(*-explicit-constructor)
  Json(bool flag) : value(flag) {}
  template <std::integral T>
  Json(T number) : value(static_cast<int64_t>(number)) {}
  Json(double number) : value(number) {}  // NaN and infinity print as null.
  Json(const char* text) : value(std::string(text)) {}
  Json(std::string_view text) : value(std::string(text)) {}
  Json(std::string text) : value(std::move(text)) {}
  Json(Array items) : value(std::move(items)) {}
  Json(Object members) : value(std::move(members)) {}
  template <typename T>
  Json(const std::vector<T>& items) : value(Array(items.begin(), items.end())) {}
  template <typename T>
  Json(const std::optional<T>& item) : Json(item ? Json(*item) : Json()) {}
  // NOLINTEND(*-explicit-constructor)

  std::variant<std::nullptr_t, bool, int64_t, double, std::string, Array, Object> value;
};

void PrintJson(const Json& json);

}  // namespace fusewell::cli
