// The model's own functions. A function has no types and a pattern may span several calls, so the
// pass sees each call as a copy of the function's body.
#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/status.h"
#include "proto/onnx/document.h"

namespace fusewell::onnx_file {

// Graphs within graphs and calls within calls, together.
inline constexpr int kMaxNesting = 64;

using FunctionId = std::tuple<std::string, std::string, std::string>;  // Domain, name, overload.

class LocalFunctions {
 public:
  explicit LocalFunctions(Document& document, bool expand_fused = false);

  // Fails on recursion, and on calls that would expand beyond the limits.
  absl::Status Check();
  // The function that `node` can be replaced by, or null.
  const onnx::FunctionProto* Callee(const onnx::NodeProto& node) const;
  // The callee's nodes, with the call's operands and attributes, and new names for the rest.
  absl::StatusOr<std::vector<onnx::NodeProto*>> Instantiate(const onnx::NodeProto& call);

  // The model's imports, and those of its functions that it lacks.
  const OpsetImports& imports() const { return imports_; }
  bool AnyIsCalled() const { return !in_use_.empty(); }
  // Erases the functions that were in use when this object was made, and are no longer.
  void EraseAbandoned();

 private:
  absl::StatusOr<double> ExpandedSize(const onnx::NodeProto& call, int depth);
  bool MeansTheSameInline(const onnx::FunctionProto& function) const;
  std::set<FunctionId> Reachable(std::set<FunctionId> roots) const;

  Document& document_;
  OpsetImports imports_;
  std::map<FunctionId, const onnx::FunctionProto*> all_;
  std::set<const onnx::FunctionProto*> expandable_;
  std::map<const onnx::FunctionProto*, double> sizes_;
  std::set<FunctionId> in_use_;
  size_t copied_bytes_ = 0;  // Of the attributes that calls have passed.
};

}  // namespace fusewell::onnx_file
