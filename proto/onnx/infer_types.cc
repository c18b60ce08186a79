#include "proto/onnx/infer_types.h"

#include <algorithm>
#include <deque>

#include "absl/container/flat_hash_map.h"
#include "dialects/onnx/dialect.h"
#include "dialects/onnx/dim_param.h"
#include "fusion_rules/expansion.h"
#include "graph/infer.h"
#include "graph/status.h"
#include "proto/onnx/implied_types.h"
#include "proto/onnx/schemas.h"
#include "proto/onnx/tensors.h"

namespace fusewell::onnx_file {
namespace {

using onnx::TypeProto;

// ONNX's named dimensions as expressions, and back.
class Dimensions {
 public:
  Type Read(const TypeProto& proto) {
    Type type{FromOnnxType(proto.tensor_type().elem_type())};
    if (!proto.tensor_type().has_shape()) return type;
    Shape& shape = type.shape.emplace();
    for (const auto& dim : proto.tensor_type().shape().dim()) {
      if (dim.has_dim_value() && dim.dim_value() >= 0) {
        shape.emplace_back(dim.dim_value());
      } else if (const auto found = meanings_.find(dim.dim_param()); found != meanings_.end()) {
        shape.push_back(found->second);
      } else {
        shape.push_back(FromDimParam(dim.dim_param()));
      }
    }
    return type;
  }

  void Write(const Shape& shape, onnx::TensorShapeProto& proto) {
    for (const Expr& dim : shape) {
      if (const std::optional<int64_t> number = dim.constant()) {
        proto.add_dim()->set_dim_value(*number);
      } else {
        // The line break keeps these apart from the model's own names.
        const auto entry = meanings_.try_emplace("\n" + dim.ToString(), dim).first;
        proto.add_dim()->set_dim_param(entry->first);
      }
    }
  }

  // Notes that a declared symbol, such as 'batch*heads', is the same as what was inferred.
  void Equate(const Expr& declared, const Expr& inferred) {
    const std::optional<std::string> name = declared.symbol();
    if (name && !IsUnknownDim(declared)) meanings_.try_emplace(*name, inferred);
  }

 private:
  absl::flat_hash_map<std::string, Expr> meanings_;
};

// What the graphs of a model share.
struct Shared {
  const OpsetImports& imports;
  Dimensions dimensions;
  // Cleared at the first declared shape that contradicts the graph.
  bool trust_declared_shapes = true;
  // A Loop whose shapes change is inferred twice. This keeps nested ones from doubling without end.
  int second_runs_left = 32;
  absl::Status status;
};

// How much of a declared shape is believed. Exporters declare the extents that they saw while
// tracing, and those stay behind when an input is made dynamic or a Loop runs longer.
enum class Belief : uint8_t { kRanks, kNames, kExtents };

class Inference {
 public:
  Inference(Scope& scope, const Inference* outer, Shared& shared, Belief belief)
      : scope_(scope),
        host_(scope.host),
        outer_(outer),
        shared_(shared),
        belief_(belief),
        ids_(host_.values.size(), -1),
        done_(scope.children.size()) {}

  // `given` has what the enclosing node knows about the inputs.
  void Run(const Types& given) {
    for (int value = 0; value < std::ssize(ids_); ++value) {
      const Scope::Source& source = scope_.values[value];
      HostValue& host = host_.values[value];
      if (host.is_constant) {
        ids_[value] =
            host.constant ? graph_.AddConstant(*host.constant) : graph_.AddInput(host.type);
        Remember(value, nullptr, source.tensor->data_type());
      } else if (source.outer != kNone) {
        host.type = outer_->host_.values[source.outer].type;
        ids_[value] = graph_.AddInput(host.type);
        Remember(value, outer_->Foreign(source.outer));
      } else if (source.producer == kNone) {
        SetOpaque(value, value < std::ssize(given) ? given[value] : nullptr);
      }
    }
    for (const int value : host_.inputs) {
      if (!StaticDims(host_.values[value].type)) belief_ = std::min(belief_, Belief::kNames);
    }
    for (const int node : scope_.order) {
      if (shared_.status.ok()) InferNode(node);
    }
  }

 private:
  // The full type of a value that is no tensor of a type that Fusewell computes with, or null.
  const TypeProto* Foreign(int value) const {
    const auto found = foreign_.find(value);
    return found == foreign_.end() ? nullptr : &found->second;
  }

  void Remember(int value, const TypeProto* proto, int element_type = 0) {
    if (host_.values[value].type.dtype != DType::kOther) return;
    if (element_type != 0) foreign_[value].mutable_tensor_type()->set_elem_type(element_type);
    if (proto != nullptr && proto->value_case() != TypeProto::VALUE_NOT_SET) {
      foreign_[value] = *proto;
    }
  }

  TypeProto ProtoOf(int value) {
    const Type& type = host_.values[value].type;
    TypeProto proto = Foreign(value) != nullptr ? *Foreign(value) : TypeProto();
    if (type.dtype != DType::kOther) {
      proto.mutable_tensor_type()->set_elem_type(ToOnnxType(type.dtype));
    }
    if (type.shape && proto.has_tensor_type()) {
      proto.mutable_tensor_type()->mutable_shape()->Clear();
      shared_.dimensions.Write(*type.shape, *proto.mutable_tensor_type()->mutable_shape());
    }
    return proto;
  }

  void FillShape(std::optional<Shape>& shape, const Shape& declared) {
    // After an unknown op there is nothing else to go by, and a name shows that the declaration was
    // written for a dynamic model.
    const bool extents = belief_ == Belief::kExtents || (!shape && !StaticDims(declared));
    if (!shape) std::ranges::generate(shape.emplace(declared.size()), UnknownDim);
    bool agrees = shape->size() == declared.size();
    for (size_t i = 0; agrees && belief_ != Belief::kRanks && i < declared.size(); ++i) {
      Expr& dim = (*shape)[i];
      if (!IsUnknownDim(dim)) {
        agrees = !declared[i].constant() || declared[i] == dim;
      } else if (declared[i].constant() ? extents : !IsUnknownDim(declared[i])) {
        dim = declared[i];
      }
      if (outer_ == nullptr) shared_.dimensions.Equate(declared[i], dim);
    }
    shared_.trust_declared_shapes = agrees;
  }

  // Completes an inferred type with what the file declares.
  void Set(int value, Type type) {
    const Scope::Source& source = scope_.values[value];
    if (source.declared != nullptr) {
      const Type declared = shared_.dimensions.Read(*source.declared);
      if (type.dtype == DType::kOther) type.dtype = declared.dtype;
      if (declared.shape) {
        if (!CheckSize(declared).ok()) {
          shared_.status.Update(
              Invalid("the shape of '", host_.values[value].name, "' overflows 64 bits"));
        }
        if (shared_.trust_declared_shapes) FillShape(type.shape, *declared.shape);
      }
    }
    host_.values[value].type = std::move(type);
  }

  void SetOpaque(int value, const TypeProto* inferred) {
    Type& type = host_.values[value].type;
    Set(value, inferred != nullptr ? shared_.dimensions.Read(*inferred) : Type());
    Remember(value, scope_.values[value].declared);
    Remember(value, inferred);
    if (type.dtype == DType::kOther && Foreign(value) == nullptr) type.dtype = ImpliedType(value);
    ids_[value] = graph_.AddInput(type);
  }

  void InferNode(int index) {
    const HostNode& node = host_.nodes[index];
    if (node.outputs.size() == 1 && node.outputs[0] != kAbsent && ids_[node.outputs[0]] >= 0) {
      return;  // A constant.
    }
    operands_.clear();
    for (const int value : node.inputs) operands_.push_back(value == kAbsent ? -1 : ids_[value]);
    const auto results = ExpandNode(host_, node, OnnxDialect(), operands_, graph_);
    const std::vector<TypeProto> types = results ? std::vector<TypeProto>() : InferOpaque(index);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const int value = node.outputs[i];
      if (value == kAbsent) continue;
      if (!results) {
        SetOpaque(value, i < types.size() ? &types[i] : nullptr);
        continue;
      }
      ids_[value] = (*results)[i];
      Set(value, graph_[ids_[value]].type);
      const std::optional<Shape>& shape = host_.values[value].type.shape;
      if (shape && scope_.values[value].declared != nullptr) graph_.Refine(ids_[value], *shape);
    }
  }

  // A convolution's input has the rank of its kernel, so a rank that was lost is found again here.
  void RankFromKernel(const HostNode& node) {
    const bool convolves =
        node.op == "Conv" || node.op == "ConvTranspose" || node.op == "ConvInteger";
    if (!convolves || !CanonicalDomain(node.domain).empty() || node.inputs.size() < 2 ||
        node.inputs[0] == kAbsent || node.inputs[1] == kAbsent) {
      return;
    }
    std::optional<Shape>& shape = host_.values[node.inputs[0]].type.shape;
    const std::optional<Shape>& kernel = host_.values[node.inputs[1]].type.shape;
    if (!shape && kernel) std::ranges::generate(shape.emplace(kernel->size()), UnknownDim);
  }

  std::unique_ptr<Inference> InferChild(const Scope::Child& child, const Types& given) {
    const auto run = [&](const Types& inputs, Belief belief) {
      auto inner = std::make_unique<Inference>(*child.scope, this, shared_, belief);
      inner->Run(inputs);
      return inner;
    };
    const HostNode& node = host_.nodes[child.node];
    if (node.op != "Loop") return run(given, belief_);

    // The carried values keep their first shapes if one turn gives those shapes back. They are the
    // body's inputs from the third on, and its outputs from the second.
    belief_ = std::min(belief_, Belief::kNames);
    if (shared_.second_runs_left > 0 && given.size() == node.inputs.size()) {
      std::deque<TypeProto> types;
      Types first = given;
      for (size_t i = 2; i < first.size(); ++i) {
        if (node.inputs[i] != kAbsent) first[i] = &types.emplace_back(ProtoOf(node.inputs[i]));
      }
      std::unique_ptr<Inference> trial = run(first, belief_);
      const HostGraph& body = child.scope->host;
      bool steady = true;
      for (size_t i = 2; steady && i < body.inputs.size(); ++i) {
        steady = i <= body.outputs.size() && body.values[body.inputs[i]].type.shape ==
                                                 body.values[body.outputs[i - 1]].type.shape;
      }
      if (steady) return trial;
      --shared_.second_runs_left;
    }
    return run(given, Belief::kRanks);
  }

  std::vector<TypeProto> InferOpaque(int index) {
    const auto children = std::ranges::equal_range(scope_.children, index, {}, &Scope::Child::node);
    std::deque<TypeProto> types;
    const InferSubgraph infer_subgraph = [&](const std::string& attribute, const Types& given) {
      Types outputs;
      for (const Scope::Child& child : children) {
        if (child.attribute != attribute || done_[&child - scope_.children.data()]) continue;
        done_[&child - scope_.children.data()] = true;
        const std::unique_ptr<Inference> inner = InferChild(child, given);
        for (const int value : inner->host_.outputs) {
          outputs.push_back(&types.emplace_back(inner->ProtoOf(value)));
        }
      }
      return outputs;
    };

    RankFromKernel(host_.nodes[index]);
    std::deque<onnx::TensorProto> tensors;
    std::deque<onnx::TensorShapeProto> shapes;
    std::vector<KnownInput> inputs;
    bool all_typed = true;
    for (const int value : host_.nodes[index].inputs) {
      KnownInput& input = inputs.emplace_back();
      if (value == kAbsent) continue;
      input.type = &types.emplace_back(ProtoOf(value));
      all_typed &= input.type->value_case() != TypeProto::VALUE_NOT_SET;
      const Node& known = graph_[ids_[value]];
      const std::optional<Ints> numbers =
          known.contents ? StaticDims(*known.contents) : std::nullopt;
      if (known.constant) {
        Store(*known.constant, tensors.emplace_back());
        input.data = &tensors.back();
      } else if (numbers && known.type.dtype == DType::kI64) {
        Store(Tensor::OfInts(*numbers), tensors.emplace_back());
        if (known.type.shape == Shape()) tensors.back().clear_dims();
        input.data = &tensors.back();
      } else if (known.contents) {
        shared_.dimensions.Write(*known.contents, shapes.emplace_back());
        input.symbolic_data = &shapes.back();
      }
    }
    std::vector<TypeProto> outputs;
    if (const onnx::OpSchema* schema =
            all_typed ? SchemaOf(*scope_.nodes[index].proto, shared_.imports) : nullptr) {
      outputs = InferBySchema(*schema, *scope_.nodes[index].proto, inputs, infer_subgraph);
    }
    for (const Scope::Child& child : children) infer_subgraph(child.attribute, {});
    return outputs;
  }

  DType ImpliedType(int value) {
    if (implied_.empty()) implied_ = ImpliedTypes(scope_, shared_.imports);
    return implied_[value];
  }

  Scope& scope_;
  HostGraph& host_;
  const Inference* outer_;
  Shared& shared_;
  Belief belief_;
  Graph graph_;
  std::vector<ValueId> ids_;  // Each host value's number in `graph_`.
  std::vector<bool> done_;    // Per child scope.
  std::vector<ValueId> operands_;
  absl::flat_hash_map<int, TypeProto> foreign_;
  std::vector<DType> implied_;
};

}  // namespace

absl::Status InferTypes(Scope& root, const OpsetImports& imports, const Bindings& extents) {
  Shared shared{imports};
  for (const auto& [name, extent] : extents) shared.dimensions.Equate(Expr::Symbol(name), extent);
  Inference(root, nullptr, shared, Belief::kExtents).Run({});
  return shared.status;
}

}  // namespace fusewell::onnx_file
