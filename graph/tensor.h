// A dense tensor that owns its bytes: constants, files of inputs and reference results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graph/type.h"

namespace fusewell {

// `value` as `dtype` holds it. Floats round to nearest, ties to even; integers truncate and
// saturate; bool is `value != 0`.
double RoundTo(DType dtype, double value);

// The bytes that a dense tensor takes. Fails on a negative dimension or on overflow.
absl::StatusOr<int64_t> ByteSize(DType dtype, const Ints& dims);
// Fails if ByteSize does even with every symbolic dimension at 1.
absl::Status CheckSize(const Type& type);

class Tensor {
 public:
  // Zeros. ByteSize must accept the arguments.
  Tensor(DType dtype, Ints dims);
  // Little-endian elements. Fails unless `bytes` has exactly the size of the shape.
  static absl::StatusOr<Tensor> FromBytes(DType dtype, Ints dims, std::string_view bytes);
  // One value per element, or a single value for all.
  static Tensor Of(DType dtype, Ints dims, absl::Span<const double> values);
  static Tensor OfInts(const Ints& values);  // i64, rank 1

  DType dtype() const { return dtype_; }
  const Ints& dims() const { return dims_; }
  Type type() const { return {dtype_, ShapeOf(dims_)}; }
  int64_t size() const { return size_; }

  double Get(int64_t index) const;
  int64_t GetInt(int64_t index) const;    // Exact for every i64.
  void Set(int64_t index, double value);  // Rounds as RoundTo does.
  void SetInt(int64_t index, int64_t value);

  void* data() { return bytes_.data(); }
  const void* data() const { return bytes_.data(); }
  std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }

  bool operator==(const Tensor&) const = default;  // Bit for bit.

 private:
  DType dtype_;
  Ints dims_;
  int64_t size_ = 0;
  std::vector<char> bytes_;
};

inline constexpr int kF32Digits = 9;  // They tell any two fp32 values apart.
// For people: "1, 2.5, ...". Floats get `digits` significant digits.
std::string ElementsText(const Tensor& tensor, int digits = 6, int64_t most = INT64_MAX);

}  // namespace fusewell
