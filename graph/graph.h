// A graph of primitives: a whole imported model, the body of a fused op, or a rule's formula.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graph/op.h"
#include "graph/tensor.h"
#include "graph/type.h"

namespace fusewell {

// A node has one result, and one number names both. Operands come before their users.
using ValueId = int32_t;

struct Node {
  Op op = Op::kInput;
  absl::InlinedVector<ValueId, 3> args;
  Ints axes;         // As written: negative counts from the end. See Op for other uses.
  bool keep = true;  // A reduction keeps its axes with extent 1. See Op for other uses.
  std::shared_ptr<const Tensor> constant;
  std::string name;  // Optional.
  // Given for an input (and a cast's dtype); inferred by Graph::Add for the rest.
  Type type;
  // Inferred: the value depends on nothing but constants and the shapes of other values.
  bool is_static = false;
  // Inferred: the elements of a static integer or bool scalar or vector, where they are known.
  std::optional<Shape> contents;
};

class Graph {
 public:
  // Appends a node and infers its type. Fails if the operands do not fit the op. A view's shape
  // and the operands of shape arithmetic must be static.
  absl::StatusOr<ValueId> Add(Node node);
  ValueId AddInput(Type type, std::string name = {});
  ValueId AddConstant(Tensor tensor);
  void AddOutput(ValueId value) { outputs_.push_back(value); }
  // Adds what a host knows about a value's shape to what was inferred.
  void Refine(ValueId value, const Shape& shape);
  // Drops the nodes from `count` on.
  void Truncate(ValueId count);

  const Node& operator[](ValueId value) const { return nodes_[value]; }
  ValueId size() const { return static_cast<ValueId>(nodes_.size()); }
  const std::vector<ValueId>& inputs() const { return inputs_; }
  const std::vector<ValueId>& outputs() const { return outputs_; }

  // Copies `other` into this graph, with `args` for its inputs. Returns its outputs.
  absl::StatusOr<std::vector<ValueId>> Inline(const Graph& other, absl::Span<const ValueId> args);
  // The same graph, node for node, inferred anew from these input shapes.
  absl::StatusOr<Graph> WithShapes(absl::Span<const std::optional<Shape>> shapes) const;
  // What computes `outputs` from `inputs`, which must cut off every other input of this graph.
  // `origins`, if given, receives each new node's number in this graph.
  Graph Extract(absl::Span<const ValueId> inputs, absl::Span<const ValueId> outputs,
                std::vector<ValueId>* origins = nullptr) const;

 private:
  std::vector<Node> nodes_;
  std::vector<ValueId> inputs_;
  std::vector<ValueId> outputs_;
};

}  // namespace fusewell
