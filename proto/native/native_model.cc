#include "proto/native/native_model.h"

#include "dialects/native/dialect.h"
#include "proto/atomic_file.h"
#include "proto/native/constants.h"
#include "proto/native/graph_reader.h"
#include "proto/native/patch_writer.h"
#include "proto/read_file.h"

namespace fusewell {
namespace {

class NativeModel : public Model {
 public:
  static absl::StatusOr<std::unique_ptr<Model>> Make(pb::Graph message,
                                                     const native::Locations& locations) {
    auto model = std::make_unique<NativeModel>();
    FW_ASSIGN_OR_RETURN(model->host_, native::ReadGraph(message, locations));
    model->message_ = std::move(message);
    return model;
  }

  const Dialect& dialect() const override { return NativeDialect(); }

  absl::Status Rewrite(
      absl::FunctionRef<absl::StatusOr<Patch>(const HostGraph&)> rewrite) override {
    FW_ASSIGN_OR_RETURN(const Patch patch, rewrite(host_));
    if (patch.replacements.empty()) return absl::OkStatus();
    FW_RETURN_IF_ERROR(native::ApplyPatch(std::move(host_), patch, message_));
    FW_ASSIGN_OR_RETURN(host_, native::ReadGraph(message_, {}));
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<ModelGraph>> Graphs() const override {
    const auto read_constant = [this](int value) -> absl::StatusOr<std::string> {
      return value < message_.constant_size() ? std::string(Load(value).bytes()) : "";
    };
    return std::vector<ModelGraph>{{"", host_, read_constant}};
  }

  absl::StatusOr<HostGraph> LoadMainGraph() const override {
    HostGraph graph = host_;
    for (int value = 0; value < message_.constant_size(); ++value) {
      graph.values[value].constant = std::make_shared<const Tensor>(Load(value));
    }
    return graph;
  }

  std::string ToText() const override { return native::PrintText(message_); }

  absl::Status Save(const std::filesystem::path& path) override {
    if (EndingOf(path) == ".binpb") return WriteFileAtomically(path, message_.SerializeAsString());
    if (EndingOf(path) == ".txtpb" || !IsGraphFile(path))
      return WriteFileAtomically(path, ToText());
    return Invalid(path.string(), ": a graph in Fusewell's format is saved as .txtpb or .binpb");
  }

 private:
  Tensor Load(int value) const {
    return native::LoadConstant(message_.constant(value), host_.values[value].type);
  }

  pb::Graph message_;
  HostGraph host_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Model>> ParseTextModel(std::string_view text) {
  pb::Graph message;
  native::Locations locations;
  FW_RETURN_IF_ERROR(native::ParseText(text, message, locations));
  return NativeModel::Make(std::move(message), locations);
}

absl::StatusOr<std::unique_ptr<Model>> ParseBinaryModel(std::string_view bytes) {
  pb::Graph message;
  FW_RETURN_IF_ERROR(native::ParseBinary(bytes, message));
  return NativeModel::Make(std::move(message), {});
}

absl::StatusOr<std::unique_ptr<Model>> OpenNativeModel(const std::filesystem::path& path,
                                                       const OpenOptions& /*options*/) {
  FW_ASSIGN_OR_RETURN(const std::string contents, ReadFile(path));
  return EndingOf(path) == ".binpb" ? ParseBinaryModel(contents) : ParseTextModel(contents);
}

}  // namespace fusewell
