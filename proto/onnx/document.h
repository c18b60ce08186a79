// A parsed model, with what is needed to read and edit it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "onnx/onnx_pb.h"
#include "proto/onnx/external_data.h"

namespace fusewell::onnx_file {

using OpsetImports = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;

// "ai.onnx" is another name for "".
std::string_view CanonicalDomain(std::string_view domain);
std::optional<int64_t> VersionOf(const OpsetImports& imports, std::string_view domain);
// Does nothing if the domain is already imported.
void Import(OpsetImports& imports, std::string_view domain, int64_t version);

// The graph and the nodes must be on a Document's arena. Its old nodes stay valid.
void SetNodes(onnx::GraphProto& graph, const std::vector<onnx::NodeProto*>& nodes);

class Document {
 public:
  explicit Document(const std::filesystem::path& path) : external_(path) {}

  onnx::ModelProto& model() const { return *model_; }
  ExternalData& external() { return external_; }
  // It owns the model, so that messages made on it move in and out of the model without a copy.
  google::protobuf::Arena& arena() { return arena_; }
  onnx::NodeProto& NewNode() { return *google::protobuf::Arena::Create<onnx::NodeProto>(&arena_); }

  // `wanted`, with a number added if a value or a node anywhere in the model has had that name.
  std::string UniqueName(const std::string& wanted);
  // Raises the version of the format to at least this, keeping the model's meaning.
  void RequireIrVersion(int64_t version);
  // Before IR version 4 every initializer is listed as an input, but none can be fed.
  bool listed_weights_are_constant() const { return model_->ir_version() < 4; }

 private:
  google::protobuf::Arena arena_;
  onnx::ModelProto* model_ = google::protobuf::Arena::Create<onnx::ModelProto>(&arena_);
  ExternalData external_;
  absl::flat_hash_set<std::string> names_;  // Filled on first use.
};

}  // namespace fusewell::onnx_file
