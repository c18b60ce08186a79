#include "dialects/ge/port_types.h"

#include "absl/strings/numbers.h"
#include "graph/infer.h"
#include "graph/status.h"

namespace fusewell {
namespace {

// Extents that are spelled alike are equal, whatever the spelling means.
Expr Extent(const std::string& text) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(text, &number)) return Expr::Symbol(text);
  return number < 0 ? UnknownDim() : number;
}

std::optional<Shape> ShapeIn(const GeDesc& desc) {
  const bool has_rank = desc.inferred && desc.dims != Ints{kGeUnknownRank};
  if (!has_rank && !desc.extents) return std::nullopt;
  const size_t rank = has_rank ? desc.dims.size() : desc.extents->size();
  const bool has_extents = desc.extents && desc.extents->size() == rank;
  Shape shape;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (has_rank && desc.dims[axis] != kGeUnknownDim) {
      shape.emplace_back(desc.dims[axis]);
    } else {
      shape.push_back(has_extents ? Extent((*desc.extents)[axis]) : UnknownDim());
    }
  }
  return shape;
}

}  // namespace

absl::StatusOr<Type> TypeOf(const GeDesc& desc) {
  const bool has_dtype = desc.inferred || desc.extents || desc.dtype != kGeFloat;
  Type type = {has_dtype ? DTypeOfCannNumber(desc.dtype) : DType::kOther, ShapeIn(desc)};
  FW_RETURN_IF_ERROR(CheckSize(type));
  return type;
}

GeDesc DescOf(const Type& type) {
  GeDesc desc = {.dtype = CannNumberOf(type.dtype), .dims = {kGeUnknownRank}, .inferred = true};
  if (!type.shape) return desc;
  desc.dims.clear();
  for (const Expr& dim : *type.shape) {
    desc.dims.push_back(dim.constant().value_or(kGeUnknownDim));
    desc.range.insert(desc.range.end(), {dim.constant().value_or(0), desc.dims.back()});
  }
  if (StaticDims(*type.shape)) desc.range.clear();
  return desc;
}

}  // namespace fusewell
