// ONNX's attributes, to and from Fusewell's, and the Constant node that holds one.
#pragma once

#include <string>
#include <string_view>

#include "graph/attribute.h"
#include "onnx/onnx_pb.h"
#include "proto/onnx/external_data.h"

namespace fusewell::onnx_file {

// What has no counterpart becomes a string of its bytes, so that it can still be compared.
absl::StatusOr<Attribute> Load(const onnx::AttributeProto& attribute, ExternalData& external);
void AddAttribute(std::string_view name, const Attribute& value, onnx::NodeProto& node);

// Makes `node` a Constant node.
void MakeConstant(const std::string& name, const Tensor& tensor, onnx::NodeProto& node);
// The value of a Constant node, perhaps built on `arena`. Null if it is sparse or text.
const onnx::TensorProto* ValueOfConstant(const onnx::NodeProto& node,
                                         google::protobuf::Arena& arena);

}  // namespace fusewell::onnx_file
