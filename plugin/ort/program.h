// A fused node's body, with the kernels planned for the shapes that it has met.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "ops/cpu/kernel.h"

namespace fusewell::ort {

// The rank and then the dimensions of each input in turn.
using ShapeKey = absl::InlinedVector<int64_t, 32>;

// Thread-safe.
class Program {
 public:
  // Nodes with the same `program` attribute share one Program while any of them lives, so a new
  // sequence length is planned once for all layers of a model.
  // `written`, as Replacement::written, runs instead on shapes other than those that it declares.
  static absl::StatusOr<std::shared_ptr<Program>> Share(
      const std::string& attribute, std::shared_ptr<const Graph> written = nullptr);

  Program(Graph body, std::shared_ptr<const Graph> written)
      : body_(std::move(body)), written_(std::move(written)) {}

  const Graph& body() const { return body_; }
  absl::StatusOr<cpu::Kernel> KernelFor(const ShapeKey& shapes);

 private:
  struct Plan {
    cpu::Kernel kernel;
    uint64_t last_use;
  };

  const Graph& BodyFor(absl::Span<const cpu::TensorLayout> inputs) const;

  const Graph body_;
  const std::shared_ptr<const Graph> written_;
  std::mutex mutex_;
  absl::flat_hash_map<ShapeKey, Plan> plans_;
  uint64_t clock_ = 0;
};

}  // namespace fusewell::ort
