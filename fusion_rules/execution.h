// Runs a host graph whose nodes all expand to primitives.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "fusion_rules/dialect.h"
#include "ops/cpu/kernel.h"
#include "ops/cpu/thread_pool.h"

namespace fusewell {

// In both forms `host` has every constant loaded, and `inputs` has a tensor for each of its inputs.
// They must fit the declared types, with one extent for each symbol.

// The whole graph on the reference interpreter. Float outputs are f64.
absl::StatusOr<std::vector<Tensor>> RunInFloat64(const HostGraph& host, const Dialect& dialect,
                                                 std::vector<Tensor> inputs);

// One run of the graph as a runtime would make it: a kernel per host node. Shape arithmetic is
// folded, and what the kernels do not compute (float64, integers) is interpreted.
class Execution {
 public:
  static absl::StatusOr<Execution> Run(HostGraph host, const Dialect& dialect,
                                       std::vector<Tensor> inputs, int threads);

  std::vector<Tensor> outputs() const;
  int kernel_count() const { return static_cast<int>(launches_.size()); }
  int interpreted_count() const { return interpreted_; }

  // Runs the kernels again, into the same buffers and with no planning: the part worth timing.
  void Repeat();

 private:
  struct Launch {
    cpu::Kernel kernel;
    std::vector<const void*> inputs;
    std::vector<void*> outputs;
  };

  Execution(HostGraph host, int threads)
      : host_(std::move(host)), pool_(std::make_unique<cpu::ThreadPool>(threads)) {}
  absl::Status RunNode(const HostNode& node, const Dialect& dialect);
  absl::StatusOr<std::vector<Tensor>> Evaluate(const Graph& body,
                                               const std::vector<const Tensor*>& operands);
  void Start(const Launch& launch);
  void Store(int value, Tensor tensor);

  HostGraph host_;  // HostValue::constant holds each value once it is computed.
  std::unique_ptr<cpu::ThreadPool> pool_;
  std::vector<Launch> launches_;
  std::vector<std::byte> workspace_;
  int interpreted_ = 0;
};

}  // namespace fusewell
