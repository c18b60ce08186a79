// Element types and shapes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/expr.h"

namespace fusewell {

// kOther is any type that Fusewell does not compute with, or one that is not known.
enum class DType : uint8_t {
  kOther,
  kF32,
  kF16,
  kBF16,
  kF64,
  kBool,
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kU64,
};

// "f32", "bf16", "i64", "bool", ...
std::string_view NameOf(DType dtype);
// Reads those names and NumPy's ("float32", "bfloat16", "int64", ...).
std::optional<DType> ParseDType(std::string_view name);
int SizeOf(DType dtype);
inline bool IsFloat(DType dtype) { return dtype >= DType::kF32 && dtype <= DType::kF64; }
inline bool IsInteger(DType dtype) { return dtype >= DType::kI8; }
// The types whose arithmetic the kernels do, all of it in fp32.
inline bool ComputesInF32(DType dtype) { return dtype >= DType::kF32 && dtype <= DType::kBF16; }

using Ints = std::vector<int64_t>;
using Shape = std::vector<Expr>;

inline Shape ShapeOf(const Ints& dims) { return {dims.begin(), dims.end()}; }
// Nothing if a dimension is symbolic.
std::optional<Ints> StaticDims(const Shape& shape);
Expr ElementCount(const Shape& shape);

struct Type {
  DType dtype = DType::kOther;
  // Absent when the rank is unknown. A dimension that is not known has a symbol of its own.
  std::optional<Shape> shape;

  bool operator==(const Type&) const = default;
};

// Nothing if the rank is unknown or a dimension is symbolic.
inline std::optional<Ints> StaticDims(const Type& type) {
  return type.shape ? StaticDims(*type.shape) : std::nullopt;
}

// "[batch, 72]"
std::string ToString(const Shape& shape);
// "f32[batch, 72]"; "f32[]" is a scalar and "f32" has unknown rank.
std::string ToString(const Type& type);

}  // namespace fusewell
