// Each type of fused node is also a function of the model. Its body is the nodes that were
// replaced, so a runtime without Fusewell's kernels computes exactly what it did before.
#pragma once

#include <map>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "fusion_rules/patch.h"
#include "proto/onnx/scope.h"

namespace fusewell::onnx_file {

inline constexpr int64_t kDomainVersion = 1;

class FusedFunctions {
 public:
  FusedFunctions(Document& document, const OpsetImports& imports);

  // The op type for a replacement's fused node. Adds its function unless the model has an equal
  // one.
  std::string Add(const Scope& scope, const Replacement& replacement);

 private:
  Document& document_;
  const OpsetImports& imports_;
  absl::flat_hash_map<std::string, std::string> op_types_;  // By the function, without its number.
  std::map<std::string, int64_t> next_numbers_;
};

}  // namespace fusewell::onnx_file
