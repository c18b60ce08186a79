// What the self-test runs. cases.cpp is generated.
#pragma once

#include <cstdint>
#include <vector>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"

namespace fusewell::self_test {

struct Operand {
  aclDataType type;
  std::vector<int64_t> shape;
};

// Fusewell's error bound for one element of a result.
struct Sample {
  size_t operand;
  int64_t index;
  float lo;
  float hi;
  bool may_be_nan;
};

struct Case {
  const char* name;
  aclnnStatus (*plan)(aclTensor** operands, uint64_t* workspace_bytes, aclOpExecutor** executor);
  aclnnStatus (*launch)(void* workspace, uint64_t bytes, aclOpExecutor* executor, aclrtStream);
  size_t inputs;
  std::vector<Operand> operands;  // Inputs, then outputs.
  std::vector<Sample> samples;
};

const std::vector<Case>& Cases();

}  // namespace fusewell::self_test
