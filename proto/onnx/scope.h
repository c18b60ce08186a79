// One graph of a model as a HostGraph, with the way back to its messages.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/host_graph.h"
#include "proto/onnx/document.h"
#include "proto/onnx/local_functions.h"

namespace fusewell::onnx_file {

inline constexpr int kNone = -1;

struct Scope {
  onnx::GraphProto* proto = nullptr;
  std::string path;  // As ModelGraph::path.
  HostGraph host;    // With every call of a local function expanded.

  // Where a node comes from: the graph itself, or the body of one of `calls`.
  struct Origin {
    onnx::NodeProto* proto = nullptr;
    int call = kNone;
  };
  std::vector<Origin> nodes;  // One per host node.
  std::vector<Origin> calls;
  std::vector<int> order;  // The host nodes, in topological order.

  struct Source {
    const onnx::TensorProto* tensor = nullptr;  // A constant's contents, or an input's default.
    const onnx::TypeProto* declared = nullptr;
    bool is_listed = false;  // The graph has an input, output or value_info entry for it.
    int producer = kNone;
    int call = kNone;   // The call that it is local to.
    int outer = kNone;  // Its number in the enclosing scope, if it comes from there.
  };
  std::vector<Source> values;  // One per host value.

  struct Child {
    int node;
    std::string attribute;
    std::unique_ptr<Scope> scope;
  };
  std::vector<Child> children;  // In the order of their nodes.
};

// Reads the main graph and all inside it. Only constants have types yet. Fails on a cycle, and on
// a name that is missing or defined twice.
absl::StatusOr<std::unique_ptr<Scope>> ReadScopes(Document& document, LocalFunctions& functions);

// A scope, then those inside it.
std::vector<Scope*> Flatten(Scope& root);

}  // namespace fusewell::onnx_file
