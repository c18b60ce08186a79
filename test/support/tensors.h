// Helpers that test programs share. Header-only: there is nothing to link.
#pragma once

#include <cstdint>
#include <limits>
#include <random>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "graph/text.h"

namespace fusewell::test {

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The value. A failure throws, which fails the test with its message.
template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

inline Graph Parse(std::string_view text) { return Must(ParseGraph(text)); }

inline std::vector<double> ValuesOf(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) values[i] = tensor.Get(i);
  return values;
}

// Floats are normally distributed. Integers and bools are 0 or 1, as masks are.
inline Tensor RandomTensor(DType dtype, Ints dims, uint64_t seed, double mean = 0,
                           double deviation = 1) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  Tensor tensor(dtype, std::move(dims));
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const double z = normal(random);
    tensor.Set(i, IsFloat(dtype) ? mean + deviation * z : z > 0);
  }
  return tensor;
}

// One tensor per input of `graph`, whose shapes may use the symbols that `bindings` gives.
inline std::vector<Tensor> RandomInputs(const Graph& graph, uint64_t seed,
                                        const Bindings& bindings = {}) {
  std::vector<Tensor> inputs;
  for (ValueId input : graph.inputs()) {
    const Type& type = graph[input].type;
    Ints dims;
    for (const Expr& dim : type.shape.value()) dims.push_back(dim.Evaluate(bindings).value());
    inputs.push_back(RandomTensor(type.dtype, dims, seed * 1000 + inputs.size()));
  }
  return inputs;
}

}  // namespace fusewell::test
