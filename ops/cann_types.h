// The numbers that CANN gives element types. Graph Engine and our C API use the same.
#pragma once

#include <cstdint>

#include "graph/type.h"

namespace fusewell {

inline constexpr int32_t kCannUndefined = 28;  // Stands for DType::kOther.

int32_t CannNumberOf(DType dtype);
DType DTypeOfCannNumber(int64_t number);

}  // namespace fusewell
