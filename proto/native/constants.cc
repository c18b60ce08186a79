#include "proto/native/constants.h"

#include <cmath>

#include "absl/strings/numbers.h"
#include "graph/status.h"

namespace fusewell::native {
namespace {

// From here on, a double may have been rounded on its way in.
constexpr double kInexactInteger = 0x1p53;

absl::Status CheckElement(double value, DType dtype) {
  if (IsFloat(dtype)) return absl::OkStatus();
  if (RoundTo(dtype, value) != value) return Invalid(NameOf(dtype), " cannot hold ", value);
  if (std::abs(value) >= kInexactInteger) return Invalid("integers from 2^53 on need 'data'");
  return absl::OkStatus();
}

// 1e-05 rather than 9.9999997473787516e-06, if both round to the element.
double ShortElement(const Tensor& tensor, int64_t index) {
  const double exact = tensor.Get(index);
  double rounded = 0;
  const bool fits = absl::SimpleAtod(absl::StrCat(exact), &rounded);
  return fits && RoundTo(tensor.dtype(), rounded) == exact ? rounded : exact;
}

}  // namespace

absl::Status CheckConstant(const pb::Constant& constant, const Type& type) {
  const std::optional<Ints> dims = StaticDims(type);
  if (!dims) return Invalid("its type needs a shape of numbers, as in f32[] or f32[2, 3]");
  FW_ASSIGN_OR_RETURN(const int64_t bytes, ByteSize(type.dtype, *dims));
  const int64_t count = bytes / SizeOf(type.dtype);

  if (int{constant.has_fill()} + int{constant.has_data()} + int{!constant.values().empty()} > 1) {
    return Invalid("give only one of 'values', 'fill' and 'data'");
  }
  if (constant.has_fill()) return CheckElement(constant.fill(), type.dtype);
  if (constant.has_data()) {
    if (std::ssize(constant.data()) == bytes) return absl::OkStatus();
    return Invalid(ToString(type), " needs ", bytes, " bytes, not ", constant.data().size());
  }
  if (constant.values_size() != count) {
    return Invalid(ToString(type), " needs ", count, " values, not ", constant.values_size());
  }
  for (const double value : constant.values()) FW_RETURN_IF_ERROR(CheckElement(value, type.dtype));
  return absl::OkStatus();
}

Tensor LoadConstant(const pb::Constant& constant, const Type& type) {
  const Ints dims = StaticDims(type.shape.value()).value();
  if (constant.has_data()) return Tensor::FromBytes(type.dtype, dims, constant.data()).value();
  if (constant.has_fill()) return Tensor::Of(type.dtype, dims, {constant.fill()});
  return Tensor::Of(type.dtype, dims, constant.values());
}

void WriteConstant(const std::string& name, const Tensor& tensor, pb::Constant& constant) {
  constant.set_name(name);
  constant.set_type(ToString(tensor.type()));
  // The most readable form that gives the tensor back, bit for bit.
  const auto is_faithful = [&] {
    return CheckConstant(constant, tensor.type()).ok() &&
           LoadConstant(constant, tensor.type()) == tensor;
  };
  if (tensor.size() > 1) {
    constant.set_fill(ShortElement(tensor, 0));
    if (is_faithful()) return;
    constant.clear_fill();
  }
  for (int64_t i = 0; i < tensor.size(); ++i) constant.add_values(ShortElement(tensor, i));
  if (is_faithful()) return;
  constant.clear_values();
  constant.set_data(tensor.bytes());
}

}  // namespace fusewell::native
