#include <algorithm>
#include <array>

#include "dialects/onnx/dialect.h"

namespace fusewell {
namespace {

// Indexed by TensorProto.DataType.
constexpr std::array kTypes = {
    DType::kOther, DType::kF32, DType::kU8,    DType::kI8,    DType::kU16,  DType::kI16,
    DType::kI32,   DType::kI64, DType::kOther, DType::kBool,  DType::kF16,  DType::kF64,
    DType::kU32,   DType::kU64, DType::kOther, DType::kOther, DType::kBF16,
};

}  // namespace

DType FromOnnxType(int64_t data_type) {
  return data_type >= 0 && data_type < std::ssize(kTypes) ? kTypes[data_type] : DType::kOther;
}

int ToOnnxType(DType dtype) {
  return static_cast<int>(std::ranges::find(kTypes, dtype) - kTypes.begin());
}

}  // namespace fusewell
