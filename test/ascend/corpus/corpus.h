// The ops whose kernels are generated, compiled and run on the model.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ops/ascend/custom_op.h"
#include "proto/model.h"

namespace fusewell::test {

struct Entry {
  std::string label;  // Where it came from: "Softmax", "rms_norm.dynamo.bf16", "pow".
  ascend::CustomOp op;
};

// The library; the regions of test/cases, and those of test/cases/fuse in all three types; those of
// the models in the CMake variable FUSEWELL_ASCEND_MODELS; and bodies that reach every primitive
// and layout. Each op type is there once.
const std::vector<Entry>& Corpus();

const ascend::CustomOp& OpLabelled(std::string_view label);

struct Fused {
  std::unique_ptr<Model> model;
  Report report;
};

// A relative path starts in test/cases.
Fused FuseFile(const std::filesystem::path& path);

}  // namespace fusewell::test
