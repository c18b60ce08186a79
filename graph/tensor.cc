#include "graph/tensor.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "graph/status.h"

namespace fusewell {
namespace {

// A 16-bit float format.
template <int kMantissaBits>
struct Float16 {
  static constexpr int kBias = (1 << (14 - kMantissaBits)) - 1;
  static constexpr int kOne = 1 << kMantissaBits;
  static constexpr int kInfinity = 0x8000 - kOne;

  Float16() = default;
  // Rounds once, straight from the double.
  explicit Float16(double value) {
    int magnitude = std::isnan(value) ? kInfinity + kOne / 2 : std::isinf(value) ? kInfinity : 0;
    if (magnitude == 0 && value != 0) {
      const int exponent = std::max(std::ilogb(value), 1 - kBias);
      const double scaled = std::ldexp(std::abs(value), kMantissaBits - exponent);
      const int mantissa = static_cast<int>(scaled - std::remainder(scaled, 1.0));  // Ties to even.
      magnitude = std::min(kInfinity, (exponent + kBias - 1) * kOne + mantissa);
    }
    bits = static_cast<uint16_t>(magnitude | (std::signbit(value) ? 0x8000 : 0));
  }

  explicit operator double() const {
    const int magnitude = bits & 0x7fff;
    const int exponent = std::max(magnitude / kOne, 1);
    const double value = magnitude > kInfinity    ? std::numeric_limits<double>::quiet_NaN()
                         : magnitude == kInfinity ? std::numeric_limits<double>::infinity()
                                                  : std::ldexp(magnitude - (exponent - 1) * kOne,
                                                               exponent - kBias - kMantissaBits);
    return bits == magnitude ? value : -value;
  }

  uint16_t bits = 0;
};

struct Bool {
  Bool() = default;
  explicit Bool(double value) : byte(value != 0) {}
  explicit operator double() const { return byte != 0; }
  uint8_t byte = 0;
};

// Calls `f` with a value of the C++ type that stores `dtype`.
template <typename F>
auto WithStorage(DType dtype, F f) {
  switch (dtype) {
    case DType::kF32:
      return f(float{});
    case DType::kF16:
      return f(Float16<10>{});
    case DType::kBF16:
      return f(Float16<7>{});
    case DType::kF64:
      return f(double{});
    case DType::kBool:
      return f(Bool{});
    case DType::kI8:
      return f(int8_t{});
    case DType::kI16:
      return f(int16_t{});
    case DType::kI32:
      return f(int32_t{});
    case DType::kI64:
      return f(int64_t{});
    case DType::kU16:
      return f(uint16_t{});
    case DType::kU32:
      return f(uint32_t{});
    case DType::kU64:
      return f(uint64_t{});
    default:
      return f(uint8_t{});
  }
}

template <typename T>
T Convert(double value) {
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<double>(Limits::min())) return Limits::min();
    if (value >= static_cast<double>(Limits::max())) return Limits::max();
  }
  return static_cast<T>(value);
}

template <typename T>
T Load(const std::vector<char>& bytes, int64_t index) {
  T element;
  std::memcpy(static_cast<void*>(&element), &bytes[index * sizeof(T)], sizeof(T));
  return element;
}

template <typename T>
void Store(std::vector<char>& bytes, int64_t index, T element) {
  std::memcpy(&bytes[index * sizeof(T)], &element, sizeof(T));
}

static_assert(std::endian::native == std::endian::little);

}  // namespace

double RoundTo(DType dtype, double value) {
  return WithStorage(dtype, [&]<typename T>(T) { return static_cast<double>(Convert<T>(value)); });
}

absl::StatusOr<int64_t> ByteSize(DType dtype, const Ints& dims) {
  int64_t bytes = SizeOf(dtype);
  bool empty = false;
  for (const int64_t dim : dims) {
    if (dim < 0) return Invalid("the shape ", ToString(ShapeOf(dims)), " has a negative dimension");
    empty |= dim == 0;
    // An empty tensor's other dimensions count too, so that no product of dimensions overflows.
    if (dim != 0 && __builtin_mul_overflow(bytes, dim, &bytes)) {
      return Invalid("the size of the shape ", ToString(ShapeOf(dims)), " overflows");
    }
  }
  return empty ? 0 : bytes;
}

absl::Status CheckSize(const Type& type) {
  Ints least;
  for (const Expr& dim : type.shape.value_or(Shape{})) least.push_back(dim.constant().value_or(1));
  return ByteSize(type.dtype, least).status();
}

Tensor::Tensor(DType dtype, Ints dims) : dtype_(dtype), dims_(std::move(dims)) {
  const absl::StatusOr<int64_t> bytes = ByteSize(dtype_, dims_);
  FW_ASSERT(bytes.ok());
  bytes_.resize(*bytes);
  size_ = *bytes / SizeOf(dtype_);
}

absl::StatusOr<Tensor> Tensor::FromBytes(DType dtype, Ints dims, std::string_view bytes) {
  FW_ASSIGN_OR_RETURN(const int64_t expected, ByteSize(dtype, dims));
  if (static_cast<size_t>(expected) != bytes.size()) {
    return Invalid(ToString(Type{dtype, ShapeOf(dims)}), " needs ", expected, " bytes but has ",
                   bytes.size());
  }
  Tensor tensor(dtype, std::move(dims));
  std::ranges::copy(bytes, tensor.bytes_.begin());
  return tensor;
}

Tensor Tensor::Of(DType dtype, Ints dims, absl::Span<const double> values) {
  Tensor tensor(dtype, std::move(dims));
  FW_ASSERT(values.size() == 1 || std::ssize(values) == tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.Set(i, values[values.size() == 1 ? 0 : i]);
  return tensor;
}

Tensor Tensor::OfInts(const Ints& values) {
  Tensor tensor(DType::kI64, {std::ssize(values)});
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.SetInt(i, values[i]);
  return tensor;
}

double Tensor::Get(int64_t index) const {
  return WithStorage(dtype_,
                     [&]<typename T>(T) { return static_cast<double>(Load<T>(bytes_, index)); });
}

int64_t Tensor::GetInt(int64_t index) const {
  return SizeOf(dtype_) == 8 && IsInteger(dtype_) ? Load<int64_t>(bytes_, index)
                                                  : Convert<int64_t>(Get(index));
}

void Tensor::Set(int64_t index, double value) {
  WithStorage(dtype_, [&]<typename T>(T) { Store(bytes_, index, Convert<T>(value)); });
}

void Tensor::SetInt(int64_t index, int64_t value) {
  WithStorage(dtype_, [&]<typename T>(T) {
    if constexpr (std::is_arithmetic_v<T>) {
      Store(bytes_, index, static_cast<T>(value));
    } else {
      Store(bytes_, index, T(static_cast<double>(value)));
    }
  });
}

std::string ElementsText(const Tensor& tensor, int digits, int64_t most) {
  std::vector<std::string> elements;
  for (int64_t i = 0; i < std::min(tensor.size(), most); ++i) {
    elements.push_back(IsFloat(tensor.dtype()) ? absl::StrFormat("%.*g", digits, tensor.Get(i))
                       : tensor.dtype() == DType::kU64
                           ? absl::StrCat(static_cast<uint64_t>(tensor.GetInt(i)))
                           : absl::StrCat(tensor.GetInt(i)));
  }
  if (tensor.size() > most) elements.emplace_back("...");
  return absl::StrJoin(elements, ", ");
}

}  // namespace fusewell
