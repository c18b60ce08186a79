#include "proto/onnx/onnx_model.h"

#include <climits>
#include <sstream>

#include "absl/crc/crc32c.h"
#include "dialects/onnx/dialect.h"
#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "graph/status.h"
#include "onnx/defs/printer.h"
#include "ops/check_fused_nodes.h"
#include "ops/fused_node.h"
#include "proto/onnx/apply_patches.h"
#include "proto/onnx/convert_opset.h"
#include "proto/onnx/fused_functions.h"
#include "proto/onnx/infer_types.h"
#include "proto/onnx/op_pool.h"
#include "proto/onnx/tensors.h"
#include "proto/onnx/walk.h"
#include "proto/read_file.h"

namespace fusewell {
namespace onnx_file {
namespace {

absl::Status Parse(const std::filesystem::path& path, onnx::ModelProto& model) {
  FW_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  if (bytes.empty()) return Invalid("the file is empty");
  // Protobuf stops at 100 levels of messages, and a subgraph takes three.
  if (!model.ParseFromString(bytes)) {
    return Invalid("not an ONNX model, or one that is truncated, damaged or nested more than 30 ",
                   "graphs deep");
  }
  if (!model.has_graph()) return Invalid("not an ONNX model, or a truncated one: it has no graph");
  if (model.opset_import().empty()) return Invalid("it names no opset, so it may be truncated");
  return absl::OkStatus();
}

// Fails on a damaged fused node, and on one from a later release.
absl::Status CheckFusedOps(Scope& root, const OpsetImports& imports) {
  if (const int64_t version = VersionOf(imports, kDomain).value_or(0); version > kDomainVersion) {
    return Invalid("it uses version ", version, " of the domain ", kDomain,
                   ", and this Fusewell reads up to version ", kDomainVersion);
  }
  for (const Scope* scope : Flatten(root)) FW_RETURN_IF_ERROR(CheckFusedNodes(scope->host));
  return absl::OkStatus();
}

// Large tensors print as if they were external, with a checksum for their contents.
onnx::ModelProto WithChecksums(onnx::ModelProto model) {
  ForEachTensor(model, [](onnx::TensorProto& tensor) {
    if (IsExternal(tensor) || IsSmall(tensor)) return;
    onnx::TensorProto brief;
    brief.set_name(tensor.name());
    brief.set_data_type(tensor.data_type());
    *brief.mutable_dims() = tensor.dims();
    brief.set_data_location(onnx::TensorProto::EXTERNAL);
    onnx::StringStringEntryProto& entry = *brief.add_external_data();
    entry.set_key("crc32c");
    entry.set_value(absl::StrCat(absl::ComputeCrc32c(tensor.SerializeAsString())));
    tensor = brief;
  });
  return model;
}

class OnnxModel final : public Model {
 public:
  explicit OnnxModel(const std::filesystem::path& path) : document_(path) {}

  absl::Status Open(const std::filesystem::path& path, const OpenOptions& options) {
    fused_as_functions_ = options.fused_as_functions;
    extents_ = options.extents;
    FW_RETURN_IF_ERROR(Parse(path, document_.model()));
    FW_RETURN_IF_ERROR(CheckTensors(document_.model(), document_.external()));
    FW_RETURN_IF_ERROR(Read());
    if (options.opset == 0 || options.opset == root_->host.opset) return absl::OkStatus();
    FW_RETURN_IF_ERROR(ConvertOpset(document_, functions_->imports(), *root_, options.opset));
    root_.reset();
    return Read();
  }

  const Dialect& dialect() const override { return OnnxDialect(); }

  void Configure(PassOptions& options) const override { LimitToPool(document_.model(), options); }

  absl::Status Rewrite(
      absl::FunctionRef<absl::StatusOr<Patch>(const HostGraph&)> rewrite) override {
    FW_RETURN_IF_ERROR(Read());
    std::map<const Scope*, Patch> patches;
    for (const Scope* scope : Flatten(*root_)) {
      FW_ASSIGN_OR_RETURN(Patch patch, rewrite(scope->host));
      if (!patch.replacements.empty()) patches.emplace(scope, std::move(patch));
    }
    if (patches.empty()) return absl::OkStatus();
    ApplyPatches(document_, *functions_, *root_, patches);
    root_.reset();
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<ModelGraph>> Graphs() const override {
    FW_RETURN_IF_ERROR(Read());
    std::vector<ModelGraph> graphs;
    for (const Scope* scope : Flatten(*root_)) {
      const auto read_constant = [this, scope](int value) -> absl::StatusOr<std::string> {
        const onnx::TensorProto* tensor = scope->values[value].tensor;
        return tensor != nullptr ? BytesOf(*tensor, document_.external()) : std::string();
      };
      graphs.push_back({scope->path, scope->host, read_constant});
    }
    return graphs;
  }

  absl::StatusOr<HostGraph> LoadMainGraph() const override {
    FW_RETURN_IF_ERROR(Read());
    HostGraph graph = root_->host;
    for (size_t i = 0; i < graph.values.size(); ++i) {
      if (const onnx::TensorProto* tensor = root_->values[i].tensor) {
        FW_ASSIGN_OR_RETURN(graph.values[i].constant,
                            Load(*tensor, document_.external(), INT64_MAX));
      }
    }
    return graph;
  }

  std::string ToText() const override {
    std::ostringstream text;
    text << WithChecksums(document_.model()) << "\n";
    return std::move(text).str();
  }

  absl::Status Save(const std::filesystem::path& path) override {
    if (IsGraphFile(path) && EndingOf(path) != ".onnx") {
      return Invalid(path.string(), ": an ONNX model cannot be saved in another format");
    }
    AtomicFile file(path);
    FW_RETURN_IF_ERROR(file.Open());
    FW_ASSIGN_OR_RETURN(const WeightCopy weights,
                        document_.external().Relocate(document_.model(), path));
    // The scopes may hold copies of tensors, which still point to the old files.
    root_.reset();
    if (document_.model().ByteSizeLong() > INT_MAX) {
      return Invalid(path.string(), ": the model would exceed 2 GiB; store its weights externally");
    }
    google::protobuf::io::FileOutputStream stream(file.descriptor(), 1 << 20);
    if (!document_.model().SerializeToZeroCopyStream(&stream) || !stream.Flush()) {
      return file.Failure(stream.GetErrno());
    }
    FW_RETURN_IF_ERROR(weights.Commit());
    return file.Commit();
  }

 private:
  // Makes the scopes describe the model as it is now.
  absl::Status Read() const {
    if (root_) return absl::OkStatus();
    functions_.emplace(document_, fused_as_functions_);
    FW_RETURN_IF_ERROR(functions_->Check());
    FW_ASSIGN_OR_RETURN(std::unique_ptr<Scope> root, ReadScopes(document_, *functions_));
    FW_RETURN_IF_ERROR(CheckFusedOps(*root, functions_->imports()));
    FW_RETURN_IF_ERROR(InferTypes(*root, functions_->imports(), extents_));
    root_ = std::move(root);
    return absl::OkStatus();
  }

  bool fused_as_functions_ = false;
  Bindings extents_;
  // Reading fills caches in these.
  mutable Document document_;
  mutable std::optional<LocalFunctions> functions_;
  mutable std::unique_ptr<Scope> root_;
};

}  // namespace
}  // namespace onnx_file

absl::StatusOr<std::unique_ptr<Model>> OpenOnnxModel(const std::filesystem::path& path,
                                                     const OpenOptions& options) {
  auto model = std::make_unique<onnx_file::OnnxModel>(path);
  FW_RETURN_IF_ERROR(model->Open(path, options));
  return model;
}

}  // namespace fusewell
