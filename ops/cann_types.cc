#include "ops/cann_types.h"

#include <algorithm>

namespace fusewell {
namespace {

struct CannType {
  DType dtype;
  int32_t number;
};

constexpr CannType kCannTypes[] = {
    {DType::kF32, 0},  {DType::kF16, 1},   {DType::kI8, 2},   {DType::kI32, 3}, {DType::kU8, 4},
    {DType::kI16, 6},  {DType::kU16, 7},   {DType::kU32, 8},  {DType::kI64, 9}, {DType::kU64, 10},
    {DType::kF64, 11}, {DType::kBool, 12}, {DType::kBF16, 27}};

}  // namespace

int32_t CannNumberOf(DType dtype) {
  const auto* found = std::ranges::find(kCannTypes, dtype, &CannType::dtype);
  return found != std::end(kCannTypes) ? found->number : kCannUndefined;
}

DType DTypeOfCannNumber(int64_t number) {
  const auto* found = std::ranges::find(kCannTypes, number, &CannType::number);
  return found != std::end(kCannTypes) ? found->dtype : DType::kOther;
}

}  // namespace fusewell
