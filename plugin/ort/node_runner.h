// Runs a program as one node of a session, on ONNX Runtime's threads and memory. Custom ops and
// the provider's compiled nodes both end here.
#pragma once

#include <memory>
#include <vector>

#include "plugin/ort/api.h"
#include "plugin/ort/program.h"

namespace fusewell::ort {

// Immutable, since concurrent calls of Run on a session share it.
class NodeRunner {
 public:
  // For each input and output of the program, its position on the node. An output that the node
  // does not have is kAbsent.
  NodeRunner(std::shared_ptr<Program> program, std::vector<int> inputs, std::vector<int> outputs);

  OrtStatus* Run(OrtKernelContext* context) const noexcept;

 private:
  void RunOrThrow(OrtKernelContext* context) const;

  std::shared_ptr<Program> program_;
  std::vector<int> inputs_;
  std::vector<int> outputs_;
  Ort::MemoryInfo cpu_memory_;
};

}  // namespace fusewell::ort
