// A body of primitives, planned for concrete tensors and run on this CPU's vector unit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graph/graph.h"
#include "ops/cpu/workers.h"
#include "tiling/tiler.h"

namespace fusewell::cpu {

struct TensorLayout {
  Ints dims;
  Ints strides;  // In elements, of any sign. Empty means dense, in row-major order.
};

struct KernelOptions {
  // The most tasks that one call is split into. Results do not depend on it.
  int threads = 1;
  // The strides of each output. Empty means that all are dense.
  std::vector<Ints> output_strides;
  // The caller's tile, in rows and reduced elements. 0 leaves an extent to the tiler.
  Tile tile;
  // One of SimdTargets(). Empty means DefaultSimdTarget().
  std::string simd;
};

// Immutable and cheap to copy. Calls may overlap if each has its own workspace.
class Kernel {
 public:
  // The inputs have the dtypes that `body` declares. Its declared shapes are not consulted.
  static absl::StatusOr<Kernel> Plan(const Graph& body, absl::Span<const TensorLayout> inputs,
                                     const KernelOptions& options = {});

  const std::vector<Ints>& output_dims() const;
  size_t workspace_bytes() const;
  // One per stage, in order. A region of the pass has one stage, and an empty result needs none.
  const std::vector<Tiling>& tilings() const;

  // Allocates nothing. No pointer needs more than its element's alignment, and the workspace
  // none. An output may be the very tensor of an input with the same layout and dtype. Runs on the
  // calling thread if `workers` is null.
  void Run(absl::Span<const void* const> inputs, absl::Span<void* const> outputs, void* workspace,
           Workers* workers = nullptr) const;

 private:
  struct Impl;
  explicit Kernel(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<const Impl> impl_;
};

// Plans, allocates and runs, on one thread.
absl::StatusOr<std::vector<Tensor>> RunKernel(const Graph& body, absl::Span<const Tensor> inputs);

}  // namespace fusewell::cpu
