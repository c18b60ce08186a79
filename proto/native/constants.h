// Constants, between their message and their tensor.
#pragma once

#include "absl/status/statusor.h"
#include "graph/host_graph.h"
#include "proto/native/graph.pb.h"

namespace fusewell::native {

// Checks that the message holds what `type` asks for, without loading it.
absl::Status CheckConstant(const pb::Constant& constant, const Type& type);
// CheckConstant must have accepted the arguments.
Tensor LoadConstant(const pb::Constant& constant, const Type& type);

void WriteConstant(const std::string& name, const Tensor& tensor, pb::Constant& constant);

}  // namespace fusewell::native
