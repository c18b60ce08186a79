// Runs a kernel with guard bytes around its outputs and its workspace.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "ops/cpu/kernel.h"

namespace fusewell::cpu {

// `text` with every $T replaced by the type's name.
Graph Body(std::string_view text, DType dtype = DType::kF32);

// Normally distributed inputs of these shapes.
std::vector<Tensor> InputsOf(const Graph& body, const std::vector<Ints>& dims, double mean = 0,
                             double deviation = 1);

// Fails the test if the kernel writes out of bounds, or needs more scratch than TmpBuffers says.
std::vector<Tensor> RunGuarded(const Graph& body, const std::vector<Tensor>& inputs,
                               const KernelOptions& options = {});

// On every SIMD target: the results keep the error bound, and are the same bits with 1, 2 and 7
// threads.
void ExpectRight(const Graph& body, const std::vector<Tensor>& inputs, Tile tile = {});

}  // namespace fusewell::cpu
