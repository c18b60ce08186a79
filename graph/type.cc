#include "graph/type.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace fusewell {
namespace {

struct DTypeInfo {
  std::string_view name;
  std::string_view numpy_name;
  int size;
};

// In the order of DType.
constexpr DTypeInfo kDTypes[] = {
    {"other", "other", 1}, {"f32", "float32", 4}, {"f16", "float16", 2}, {"bf16", "bfloat16", 2},
    {"f64", "float64", 8}, {"bool", "bool", 1},   {"i8", "int8", 1},     {"i16", "int16", 2},
    {"i32", "int32", 4},   {"i64", "int64", 8},   {"u8", "uint8", 1},    {"u16", "uint16", 2},
    {"u32", "uint32", 4},  {"u64", "uint64", 8},
};

}  // namespace

std::string_view NameOf(DType dtype) { return kDTypes[static_cast<int>(dtype)].name; }
int SizeOf(DType dtype) { return kDTypes[static_cast<int>(dtype)].size; }

std::optional<DType> ParseDType(std::string_view name) {
  for (size_t i = 0; i < std::size(kDTypes); ++i) {
    if (name == kDTypes[i].name || name == kDTypes[i].numpy_name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::optional<Ints> StaticDims(const Shape& shape) {
  Ints dims;
  dims.reserve(shape.size());
  for (const Expr& dim : shape) {
    const std::optional<int64_t> extent = dim.constant();
    if (!extent) return std::nullopt;
    dims.push_back(*extent);
  }
  return dims;
}

Expr ElementCount(const Shape& shape) {
  Expr count = 1;
  for (const Expr& dim : shape) count = count * dim;
  return count;
}

std::string ToString(const Shape& shape) {
  const auto append = [](std::string* out, const Expr& dim) { *out += dim.ToString(); };
  return absl::StrCat("[", absl::StrJoin(shape, ", ", append), "]");
}

std::string ToString(const Type& type) {
  return absl::StrCat(NameOf(type.dtype), type.shape ? ToString(*type.shape) : "");
}

}  // namespace fusewell
