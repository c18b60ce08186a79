// Where the elements of a caller's tensor lie, and whether two tensors share any.
#pragma once

#include <array>
#include <cstdint>

#include "absl/status/statusor.h"
#include "graph/type.h"
#include "plugin/c_api/fusewell.h"

namespace fusewell::c_api {

// An fwTensor without its address. Tensors that lie alike have equal views.
struct View {
  DType dtype = DType::kOther;
  int rank = 0;
  std::array<int64_t, FW_MAX_RANK> dims = {};
  std::array<int64_t, FW_MAX_RANK> strides = {};  // Dense where they do not matter.
  // Every element lies in the bytes [low, high), counted from the element at index 0.
  int64_t low = 0;
  int64_t high = 0;

  // The type and the rank must be valid. An error is a clause that can follow the tensor's name.
  static absl::StatusOr<View> Of(const fwTensor& tensor);

  bool empty() const { return low == high; }
  Ints Dims() const { return {dims.begin(), dims.begin() + rank}; }
  Ints Strides() const { return {strides.begin(), strides.begin() + rank}; }
  bool operator==(const View&) const = default;
};

// Both are exact, except that strides too tangled for a short search count as overlapping.
bool Overlap(const View& a, const void* a_data, const View& b, const void* b_data);
bool OverlapsItself(const View& view);

}  // namespace fusewell::c_api
