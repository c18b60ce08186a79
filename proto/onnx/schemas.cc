#include "proto/onnx/schemas.h"

#include <algorithm>
#include <climits>
#include <deque>
#include <utility>

#include "onnx/defs/schema.h"
#include "onnx/version_converter/convert.h"

namespace fusewell::onnx_file {
namespace {

class Subgraph final : public onnx::GraphInferencer {
 public:
  Subgraph(const InferSubgraph& infer, std::string attribute)
      : infer_(infer), attribute_(std::move(attribute)) {}

  Types doInferencing(const Types& inputs,
                      const std::vector<const onnx::TensorProto*>& /*data*/) override {
    return infer_(attribute_, inputs);
  }

 private:
  const InferSubgraph& infer_;
  std::string attribute_;
};

struct Context final : onnx::InferenceContext {
  Context(const onnx::NodeProto& node, const std::vector<KnownInput>& inputs,
          const InferSubgraph& infer_subgraph)
      : node(node), inputs(inputs), infer_subgraph(infer_subgraph), outputs(node.output_size()) {}

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      if (attribute.name() == name) return &attribute;
    }
    return nullptr;
  }
  size_t getNumInputs() const override { return inputs.size(); }
  const onnx::TypeProto* getInputType(size_t i) const override { return inputs.at(i).type; }
  const onnx::TensorProto* getInputData(size_t i) const override { return inputs.at(i).data; }
  const onnx::TensorShapeProto* getSymbolicInput(size_t i) const override {
    return inputs.at(i).symbolic_data;
  }
  const onnx::SparseTensorProto* getInputSparseData(size_t /*i*/) const override { return nullptr; }
  size_t getNumOutputs() const override { return outputs.size(); }
  onnx::TypeProto* getOutputType(size_t i) override { return &outputs.at(i); }
  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string& attribute) override {
    return &subgraphs.emplace_back(infer_subgraph, attribute);
  }

  const onnx::NodeProto& node;
  const std::vector<KnownInput>& inputs;
  const InferSubgraph& infer_subgraph;
  std::vector<onnx::TypeProto> outputs;
  std::deque<Subgraph> subgraphs;
};

// Faults of a node that ONNX 1.22's inference does not check for, and then divides by zero or
// reads out of bounds.
bool WouldCrashInference(const Context& context) {
  const std::string& op = context.node.op_type();
  for (const onnx::AttributeProto& attribute : context.node.attribute()) {
    if (!std::in_range<int32_t>(attribute.i())) return true;  // It is narrowed, or squared.
    if (attribute.name() == "batch_dims" && attribute.i() < 0) return true;
  }
  const onnx::TensorProto* second = context.inputs.size() > 1 ? context.inputs[1].data : nullptr;
  if (second == nullptr) return false;
  if (op == "OneHot") return second->raw_data().empty();
  return op == "SplitToSequence" && second->dims().empty() &&
         second->raw_data().find_first_not_of('\0') == std::string::npos;
}

}  // namespace

const onnx::OpSchema* SchemaOf(const onnx::NodeProto& node, int64_t version) {
  return onnx::OpSchemaRegistry::Schema(node.op_type(),
                                        static_cast<int>(std::clamp<int64_t>(version, 0, INT_MAX)),
                                        std::string(CanonicalDomain(node.domain())));
}

const onnx::OpSchema* SchemaOf(const onnx::NodeProto& node, const OpsetImports& imports) {
  return SchemaOf(node, VersionOf(imports, node.domain()).value_or(0));
}

void AddDefaults(const onnx::OpSchema& schema, onnx::NodeProto& node) {
  if (schema.has_type_and_shape_inference_function()) return;
  for (const auto& [name, attribute] : schema.attributes()) {
    const bool given = std::ranges::count(node.attribute(), name, &onnx::AttributeProto::name) > 0;
    if (!given && attribute.default_value.has_type())
      *node.add_attribute() = attribute.default_value;
  }
}

std::vector<int> TypeClasses(const onnx::OpSchema& schema, const onnx::NodeProto& node) {
  std::vector<int> classes;
  const auto& constraints = schema.typeConstraintParams();
  const auto add = [&](const std::vector<onnx::OpSchema::FormalParameter>& formals, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      classes.push_back(-1);
      if (formals.empty()) continue;
      const auto& formal = formals[std::min(i, formals.size() - 1)];  // The last may be variadic.
      const auto found = std::ranges::find(constraints, formal.GetTypeStr(),
                                           &onnx::OpSchema::TypeConstraintParam::type_param_str);
      if (found != constraints.end() && formal.GetIsHomogeneous()) {
        classes.back() = static_cast<int>(found - constraints.begin());
      }
    }
  };
  add(schema.inputs(), node.input_size());
  add(schema.outputs(), node.output_size());
  return classes;
}

std::vector<onnx::TypeProto> InferBySchema(const onnx::OpSchema& schema,
                                           const onnx::NodeProto& node,
                                           const std::vector<KnownInput>& inputs,
                                           const InferSubgraph& infer_subgraph) {
  Context context(node, inputs, infer_subgraph);
  if (WouldCrashInference(context)) return std::move(context.outputs);
  try {
    schema.Verify(node);  // The inference functions trust a node's inputs and attributes.
    schema.GetTypeAndShapeInferenceFunction()(context);
  } catch (const std::exception&) {
    // Runtimes accept some nodes that the library does not. Such a node stays, untyped.
    return std::vector<onnx::TypeProto>(node.output_size());
  }
  return std::move(context.outputs);
}

int64_t NewestConvertibleOpset() {
  return onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second;
}

absl::StatusOr<onnx::ModelProto> ConvertByLibrary(const onnx::ModelProto& model, int64_t opset) {
  try {
    return onnx::version_conversion::ConvertVersion(model, static_cast<int>(opset));
  } catch (const std::exception& error) {
    const std::string_view message = error.what();  // It may start with a place in ONNX's source.
    constexpr std::string_view kStart = "failed: ";
    const size_t start = message.find(kStart);
    return absl::InvalidArgumentError(
        message.substr(start == message.npos ? 0 : start + kStart.size()));
  }
}

}  // namespace fusewell::onnx_file
