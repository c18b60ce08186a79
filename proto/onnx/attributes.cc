#include "proto/onnx/attributes.h"

#include "absl/functional/overload.h"
#include "graph/status.h"
#include "proto/onnx/tensors.h"

namespace fusewell::onnx_file {

using onnx::AttributeProto;
using onnx::TensorProto;

absl::StatusOr<Attribute> Load(const AttributeProto& attribute, ExternalData& external) {
  switch (attribute.type()) {
    case AttributeProto::INT:
      return Attribute(attribute.i());
    case AttributeProto::FLOAT:
      return Attribute(double{attribute.f()});
    case AttributeProto::STRING:
      return Attribute(attribute.s());
    case AttributeProto::INTS:
      return Attribute(Ints(attribute.ints().begin(), attribute.ints().end()));
    case AttributeProto::FLOATS:
      return Attribute(std::vector<double>(attribute.floats().begin(), attribute.floats().end()));
    case AttributeProto::STRINGS:
      return Attribute(
          std::vector<std::string>(attribute.strings().begin(), attribute.strings().end()));
    case AttributeProto::TENSOR: {
      FW_ASSIGN_OR_RETURN(auto tensor, Load(attribute.t(), external));
      if (tensor) return Attribute(std::move(tensor));
      FW_ASSIGN_OR_RETURN(const std::string bytes, BytesOf(attribute.t(), external));
      return Attribute(ToString(TypeOf(attribute.t())) + bytes);
    }
    default:
      return Attribute(attribute.SerializeAsString());
  }
}

void AddAttribute(std::string_view name, const Attribute& value, onnx::NodeProto& node) {
  AttributeProto& proto = *node.add_attribute();
  proto.set_name(name);
  const absl::Overload set{
      [&](std::integral auto number) {
        proto.set_i(number);
        return AttributeProto::INT;
      },
      [&](double number) {
        proto.set_f(static_cast<float>(number));
        return AttributeProto::FLOAT;
      },
      [&](const std::string& text) {
        proto.set_s(text);
        return AttributeProto::STRING;
      },
      [&](const Ints& numbers) {
        proto.mutable_ints()->Assign(numbers.begin(), numbers.end());
        return AttributeProto::INTS;
      },
      [&](const std::vector<double>& numbers) {
        for (const double number : numbers) {
          proto.add_floats(static_cast<float>(number));
        }
        return AttributeProto::FLOATS;
      },
      [&](const std::vector<std::string>& texts) {
        proto.mutable_strings()->Assign(texts.begin(), texts.end());
        return AttributeProto::STRINGS;
      },
      [&](const std::shared_ptr<const Tensor>& tensor) {
        Store(*tensor, *proto.mutable_t());
        return AttributeProto::TENSOR;
      },
  };
  proto.set_type(std::visit(set, value));
}

void MakeConstant(const std::string& name, const Tensor& tensor, onnx::NodeProto& node) {
  node.set_op_type("Constant");
  node.add_output(name);
  AddAttribute("value", std::make_shared<const Tensor>(tensor), node);
}

const TensorProto* ValueOfConstant(const onnx::NodeProto& node, google::protobuf::Arena& arena) {
  if (node.attribute_size() != 1) return nullptr;
  const AttributeProto& value = node.attribute(0);
  if (value.has_t()) return &value.t();
  TensorProto& tensor = *google::protobuf::Arena::Create<TensorProto>(&arena);
  switch (value.type()) {
    case AttributeProto::FLOAT:
      tensor.set_data_type(TensorProto::FLOAT);
      tensor.add_float_data(value.f());
      return &tensor;
    case AttributeProto::INT:
      tensor.set_data_type(TensorProto::INT64);
      tensor.add_int64_data(value.i());
      return &tensor;
    case AttributeProto::FLOATS:
      tensor.set_data_type(TensorProto::FLOAT);
      tensor.add_dims(value.floats_size());
      *tensor.mutable_float_data() = value.floats();
      return &tensor;
    case AttributeProto::INTS:
      tensor.set_data_type(TensorProto::INT64);
      tensor.add_dims(value.ints_size());
      *tensor.mutable_int64_data() = value.ints();
      return &tensor;
    default:
      return nullptr;
  }
}

}  // namespace fusewell::onnx_file
