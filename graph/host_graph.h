// One graph of a host (ONNX, GE or our own format) as the pass sees it: the host's op names and
// attributes, without the host's classes. A file reader and a live plugin build the same thing.
// The body of an If or a Loop is a HostGraph of its own.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "graph/attribute.h"
#include "graph/tensor.h"
#include "graph/type.h"

namespace fusewell {

// Hosts load constants of up to this many elements, and leave larger ones where they are.
inline constexpr int64_t kMaxLoadedElements = 128;
// An optional operand or result that is left out.
inline constexpr int kAbsent = -1;

struct HostValue {
  std::string name;
  Type type;
  // No caller can override it: a weight, or the result of a constant node.
  bool is_constant = false;
  // The contents of a constant, if they were loaded.
  std::shared_ptr<const Tensor> constant;
  // Read from outside this graph's nodes, as a graph output is. It must keep its name and type.
  bool is_output = false;
};

struct HostNode {
  std::string name;
  std::string op;
  std::string domain;
  std::vector<int> inputs;  // Indices into HostGraph::values, or kAbsent.
  std::vector<int> outputs;
  // Values that the node's subgraphs read by name.
  std::vector<int> captures;
  // Nodes that must run first although no data flows: GE's control edges.
  std::vector<int> after;
  Attributes attributes;
  // If not empty, the node stays as it is, for this reason (worded as a Refusal's).
  std::string pinned;
  // Only nodes of one scope are fused together: GE's stream labels, for one.
  std::string scope;
};

struct HostGraph {
  std::string name;
  int64_t opset = 0;            // The version of the host's own op set, if it has one.
  std::vector<HostNode> nodes;  // In any order.
  std::vector<HostValue> values;
  std::vector<int> inputs;  // In the host's order. Only running a graph needs these two.
  std::vector<int> outputs;
  // The host cannot tell an extent that follows from the graph from one that an exporter happened
  // to trace. No formula may then depend on an extent, and the host must heed Replacement::written.
  bool extents_may_be_stale = false;
};

// What a message calls a node: its name, or that of its first result.
const std::string& NameOf(const HostGraph& host, int node);

}  // namespace fusewell
