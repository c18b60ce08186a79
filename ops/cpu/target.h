// A SIMD target: how it runs routines, and how it moves tensors that routines cannot reach.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ops/cpu/routine.h"

namespace fusewell::cpu {

class Executable {
 public:
  virtual ~Executable() = default;
  virtual void Run(const Frame& frame) const = 0;
};

// One loop of a move between a tensor and floats in scratch.
struct Span {
  int64_t count;
  int64_t tensor_stride;   // In bytes.
  int64_t scratch_stride;  // In floats.
};

using Move = void (*)(char* tensor, float* scratch, const Span& outer, const Span& inner);

struct Target {
  std::string name;
  bool interprets = true;
  std::shared_ptr<const Executable> (*compile)(const Routine&) = nullptr;
  Move (*gather)(DType) = nullptr;   // Of any type.
  Move (*scatter)(DType) = nullptr;  // Of those that kernels write.
  bool streams_any_floats = false;   // Along long rows, however they are aligned.
};

// An empty name gives the default target.
absl::StatusOr<const Target*> FindTarget(std::string_view name);

}  // namespace fusewell::cpu
