// Calls of a custom op on shapes of a chosen size, with the graph that says what they must give.
#pragma once

#include <optional>

#include "ops/ascend/custom_op.h"

namespace fusewell::ascend {

struct Example {
  Graph body;             // With static shapes, and an input and an output for each port.
  Attributes attributes;  // Those that do not have their default.
};

// A library op has a variant for each signature, and a fused op one for each form.
size_t VariantsOf(const CustomOp& op);

// `rows` rows of `cols` elements, as far as the variant leaves its shapes open. Any further open
// loop has two steps. Nothing if the variant cannot take that, or fixes shapes too large to test.
std::optional<Example> ExampleOf(const CustomOp& op, size_t variant, int64_t rows, int64_t cols);

// A registered op with its typical inputs and all its outputs.
absl::StatusOr<Graph> LibraryBody(const OpDef& op, const Type& x,
                                  const Attributes& attributes = {});

// The example as the op's host code sees it.
host::Call CallOf(const CustomOp& op, const Example& example);

}  // namespace fusewell::ascend
