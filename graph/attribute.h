// The attributes of a host's node or of a registered op.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/tensor.h"

namespace fusewell {

using Attribute = std::variant<int64_t, double, bool, std::string, Ints, std::vector<double>,
                               std::vector<std::string>, std::shared_ptr<const Tensor>>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

// Null if there is none of that name and kind.
template <typename T>
const T* FindAttribute(const Attributes& attributes, std::string_view name) {
  const auto found = attributes.find(name);
  return found == attributes.end() ? nullptr : std::get_if<T>(&found->second);
}

template <typename T>
T AttributeOr(const Attributes& attributes, std::string_view name, const T& fallback) {
  const T* value = FindAttribute<T>(attributes, name);
  return value != nullptr ? *value : fallback;
}

// `given` as the kind that `like` is. An integer serves as a float, a bool or a list of one.
std::optional<Attribute> ConvertLike(const Attribute& given, const Attribute& like);

// 3, 1e-05, true, "text" or [1, 2]. Floats have the digits that tell any two fp32 apart.
std::string ToString(const Attribute& attribute);

}  // namespace fusewell
