// Runs a generated op on the model, from shape inference to its results.
#pragma once

#include <vector>

#include "ops/ascend/examples.h"
#include "test/ascend/corpus/corpus.h"
#include "test/ascend/model/runtime.h"

namespace fusewell::test {

struct Outcome {
  std::vector<Tensor> outputs;
  npu::Counts counts;
  device::TilingData tiling;
  int cores = 0;
};

// A node with the example's inputs and attributes. Those that it leaves out take the defaults of
// the generated definition.
gert::Node NodeOf(const ascend::CustomOp& op, const ascend::Example& example);

Outcome RunOnModel(const ascend::CustomOp& op, const ascend::Example& example,
                   std::vector<Tensor> inputs, fe::PlatFormInfos platform = {});

// The same, and fails the test unless the results are within the project's error bound.
Outcome RunAndCheck(const ascend::CustomOp& op, const ascend::Example& example,
                    const std::vector<Tensor>& inputs, fe::PlatFormInfos platform = {});

// An op on these shapes. Those of a library op that are left out are its typical ones.
ascend::Example WithShapes(const ascend::CustomOp& op, const std::vector<Ints>& shapes,
                           const Attributes& attributes = {}, size_t signature = 0);

// An SoC on which small shapes already take many tiles.
inline constexpr fe::PlatFormInfos kSmallSoc = {3, 40 << 10};

}  // namespace fusewell::test
