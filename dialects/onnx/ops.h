// The table of ONNX ops, in four parts. To add an op, add a line to the part that it belongs in.
#pragma once

#include <limits>
#include <string_view>
#include <vector>

#include "dialects/onnx/call.h"

namespace fusewell::onnx_ops {

inline constexpr int64_t kOldestOpset = 11;
// The newest opset whose schemas the table was checked against.
inline constexpr int64_t kNewestOpset = 29;

inline constexpr std::string_view kRuntimeDomain = "com.microsoft";
inline bool IsDefaultDomain(std::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

struct Definition {
  std::string_view op;
  Val (*formula)(Call&);
  std::string_view domain;
};

std::vector<Definition> ElementwiseOps();
std::vector<Definition> ReduceOps();
std::vector<Definition> NormalizationOps();  // With the softmax family.
std::vector<Definition> ShapeOps();          // Views and shape arithmetic.

// The product of x's dimensions from `start` up to `end`, as a vector of one element.
inline Val Extent(Val x, int64_t start, int64_t end = std::numeric_limits<int64_t>::max()) {
  return Product(Slice(ShapeOf(x), start, end), /*keep=*/true);
}

}  // namespace fusewell::onnx_ops
