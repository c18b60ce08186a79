// Visits the parts of a model. Each function takes const and mutable messages alike.
#pragma once

#include <string>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "onnx/onnx_pb.h"

namespace fusewell::onnx_file {

// `Part`, const if `Whole` is.
template <typename Part, typename Whole>
using Like = std::conditional_t<std::is_const_v<Whole>, const Part, Part>;

// A part that was reached through protobuf's const accessors, as mutable as its owner.
template <typename Whole, typename Part>
Like<Part, Whole>& PartOf(const Part& part) {
  return const_cast<Like<Part, Whole>&>(part);
}

// Calls visit(attribute name, graph) for the node's own subgraphs.
template <typename Node, typename Visit>
void ForEachSubgraph(Node& node, const Visit& visit) {
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.has_g()) visit(attribute.name(), PartOf<Node>(attribute.g()));
    for (const onnx::GraphProto& graph : attribute.graphs()) {
      visit(attribute.name(), PartOf<Node>(graph));
    }
  }
}

// The graphs inside a node, at any depth.
template <typename Node>
void ForEachNestedGraph(Node& node, absl::FunctionRef<void(Like<onnx::GraphProto, Node>&)> visit) {
  ForEachSubgraph(node, [&](const std::string& /*name*/, auto& graph) {
    visit(graph);
    for (const onnx::NodeProto& inner : graph.node()) {
      ForEachNestedGraph(PartOf<Node>(inner), visit);
    }
  });
}

// The nodes of a graph or a function, with those of its subgraphs.
template <typename Body, typename Visit>
void ForEachNode(Body& body, const Visit& visit) {
  for (const onnx::NodeProto& node : body.node()) {
    visit(PartOf<Body>(node));
    ForEachNestedGraph(PartOf<Body>(node), [&](auto& graph) {
      for (const onnx::NodeProto& inner : graph.node()) visit(PartOf<Body>(inner));
    });
  }
}

// Every graph of a model, at any depth.
template <typename Model, typename Visit>
void ForEachGraph(Model& model, const Visit& visit) {
  const auto visit_nested = [&](const auto& body) {
    for (const onnx::NodeProto& node : body.node()) ForEachNestedGraph(PartOf<Model>(node), visit);
  };
  const auto visit_all = [&](const onnx::GraphProto& graph) {
    visit(PartOf<Model>(graph));
    visit_nested(graph);
  };
  visit_all(model.graph());
  for (const onnx::FunctionProto& function : model.functions()) visit_nested(function);
  for (const onnx::TrainingInfoProto& training : model.training_info()) {
    if (training.has_initialization()) visit_all(training.initialization());
    if (training.has_algorithm()) visit_all(training.algorithm());
  }
}

// Every tensor of a model, be it an initializer or an attribute.
template <typename Model, typename Visit>
void ForEachTensor(Model& model, const Visit& visit) {
  const auto dense = [&](const onnx::TensorProto& tensor) { visit(PartOf<Model>(tensor)); };
  const auto sparse = [&](const onnx::SparseTensorProto& tensor) {
    if (tensor.has_values()) dense(tensor.values());
    if (tensor.has_indices()) dense(tensor.indices());
  };
  const auto in_attributes = [&](const auto& attributes) {
    for (const onnx::AttributeProto& attribute : attributes) {
      if (attribute.has_t()) dense(attribute.t());
      if (attribute.has_sparse_tensor()) sparse(attribute.sparse_tensor());
      for (const auto& tensor : attribute.tensors()) dense(tensor);
      for (const auto& tensor : attribute.sparse_tensors()) sparse(tensor);
    }
  };
  ForEachGraph(model, [&](const onnx::GraphProto& graph) {
    for (const auto& tensor : graph.initializer()) dense(tensor);
    for (const auto& tensor : graph.sparse_initializer()) sparse(tensor);
    for (const onnx::NodeProto& node : graph.node()) in_attributes(node.attribute());
  });
  for (const onnx::FunctionProto& function : model.functions()) {
    in_attributes(function.attribute_proto());
    for (const onnx::NodeProto& node : function.node()) in_attributes(node.attribute());
  }
}

}  // namespace fusewell::onnx_file
