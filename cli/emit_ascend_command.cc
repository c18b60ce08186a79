// `fusewell emit-ascend`: writes the source of a CANN custom operator package.
#include "absl/strings/str_format.h"
#include "cli/fusion.h"
#include "cli/json.h"
#include "cli/log.h"
#include "cli/text.h"
#include "ops/ascend/package.h"
#include "proto/custom_ops.h"
#include "proto/write_folder.h"

namespace fusewell::cli {
namespace {

Json ToJson(const ascend::CustomOp& op) {
  Json::Array inputs;
  Json::Array outputs;
  for (const ascend::CustomOp::Port& port : op.ports) {
    Json::Array types;
    for (const DType dtype : port.types) types.emplace_back(NameOf(dtype));
    (inputs.size() < op.host.inputs ? inputs : outputs)
        .emplace_back(Json::Object{{"name", port.name}, {"types", std::move(types)}});
  }
  Json::Array attributes;
  for (const AttributeDef& attribute : op.attributes) attributes.emplace_back(attribute.name);
  return Json::Object{
      {"type", op.host.type},          {"kernel", absl::StrCat("op_kernel/", op.Stem(), ".h")},
      {"formula", op.formula},         {"inputs", std::move(inputs)},
      {"outputs", std::move(outputs)}, {"attributes", std::move(attributes)}};
}

class EmitAscendCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Optional("MODEL", models_, "Graph files whose fused regions get kernels too");
    arguments.Required("-o,--output", folder_, "The folder to write", "DIR");
    arguments.Optional("--platform", platform_, "The SoC to build for", "SOC");
    arguments.Optional("--rules", flags_.rules, "As for fuse", "FILE");
    arguments.Optional("--disable", flags_.disabled, "As for fuse", "RULE");
    arguments.Optional("--no-elementwise", flags_.no_elementwise, "As for fuse");
    arguments.Optional("--force", force_, "Replace files that were edited or are not Fusewell's");
    arguments.JsonFlag(json_);
  }

  absl::StatusOr<Exit> Run() override {
    std::string error;
    const std::optional<Platform> platform = FindPlatform(platform_, &error);
    if (!platform) return UsageError(error);
    if (const absl::Status status = ascend::CheckPlatform(*platform); !status.ok()) {
      return UsageError(status.message());
    }
    ops_ = ascend::LibraryOps();
    for (const std::string& path : models_) FW_RETURN_IF_ERROR(AddModel(path));
    LogInfo(absl::StrCat("writing ", folder_));
    FW_ASSIGN_OR_RETURN(const ascend::Files files, ascend::PrintPackage(ops_, *platform));
    FW_RETURN_IF_ERROR(WriteFolder(folder_, files, force_));

    if (json_) {
      Json::Array ops;
      for (const ascend::CustomOp& op : ops_) ops.push_back(ToJson(op));
      PrintJson(Json::Object{{"platform", platform->name},
                             {"ops", std::move(ops)},
                             {"without_kernel", std::move(unserved_)}});
      return Exit::kSuccess;
    }
    for (const ascend::CustomOp& op : ops_) {
      PrintLine(absl::StrFormat("%-30s op_kernel/%s.h", op.host.type, op.Stem()));
    }
    PrintLine(absl::StrCat("Wrote ", Counted(std::ssize(ops_), "op"), " for ", platform->name,
                           " to ", folder_, ". Its README.md says how to build and test them."));
    return Exit::kSuccess;
  }

 private:
  absl::Status AddModel(const std::string& path) {
    flags_.open.platform = platform_;
    FW_ASSIGN_OR_RETURN(const std::vector<FusedNode> nodes, FusedNodesIn(path, flags_));
    for (const auto& [node, reason] : AddCustomOps(nodes, ops_)) {
      LogWarning(absl::StrCat(path, ": '", node, "' gets no kernel because ", reason));
      unserved_.emplace_back(Json::Object{{"model", path}, {"node", node}, {"reason", reason}});
    }
    return absl::OkStatus();
  }

  std::vector<std::string> models_;
  std::string folder_;
  std::string platform_ = "Ascend910B4";
  FusionFlags flags_;
  bool force_ = false;
  bool json_ = false;
  std::vector<ascend::CustomOp> ops_;
  Json::Array unserved_;
};

const bool kEmitAscendRegistered = Register<EmitAscendCommand>(
    {.name = "emit-ascend",
     .summary = "Write Ascend C kernels as a CANN custom operator package",
     .examples = {"fusewell emit-ascend -o ops",
                  "fusewell emit-ascend model.air -o ops --platform Ascend910B4"}});

}  // namespace
}  // namespace fusewell::cli
