#include "cli/fusion.h"

#include "absl/strings/str_split.h"
#include "cli/grouping.h"
#include "cli/log.h"
#include "cli/progress.h"
#include "cli/text.h"
#include "proto/in_file.h"
#include "proto/native/rules_file.h"

namespace fusewell::cli {
namespace {

absl::StatusOr<PassOptions> OptionsOf(const FusionFlags& flags) {
  PassOptions options;
  options.emit = flags.emit == "builtin" ? Emit::kBuiltin : Emit::kFused;
  options.verify = !flags.no_verify;
  options.elementwise = !flags.no_elementwise;
  for (const std::string& names : flags.disabled) {
    for (const std::string_view name : absl::StrSplit(names, ',')) options.disabled.emplace(name);
  }
  for (const std::string& path : flags.rules) {
    FW_ASSIGN_OR_RETURN(const std::vector<Rule> rules, ReadRulesFile(path));
    options.rules.insert(options.rules.end(), rules.begin(), rules.end());
  }
  return options;
}

int64_t NodesAfter(const HostGraph& graph, const Patch& patch) {
  int64_t count = std::ssize(graph.nodes) - std::ssize(patch.dead_nodes);
  for (const Replacement& replacement : patch.replacements) {
    count += std::ssize(replacement.emitted) - std::ssize(replacement.nodes);
  }
  return count;
}

absl::StatusOr<std::unique_ptr<Model>> Read(const std::filesystem::path& path,
                                            const OpenOptions& options) {
  LogInfo(absl::StrCat("reading ", path.string()));
  return OpenModel(path, options);
}

absl::StatusOr<Fusion> FuseModel(std::unique_ptr<Model> model, PassOptions options,
                                 Progress& progress, const Observer& observe) {
  Fusion fusion = {std::move(model)};
  options.progress = [&](int64_t done, int64_t total) { progress.Set("Fusing", done, total); };
  fusion.model->Configure(options);

  Pass pass(fusion.model->dialect(), std::move(options));
  const auto rewrite = [&](const HostGraph& graph) -> absl::StatusOr<Patch> {
    LogInfo(absl::StrCat("fusing graph '", graph.name, "' of ",
                         Counted(std::ssize(graph.nodes), "node")));
    progress.Set("Fusing");
    FW_ASSIGN_OR_RETURN(Patch patch, pass.Run(graph));
    for (const Replacement& replacement : patch.replacements) {
      LogDebug(absl::StrCat(Counted(std::ssize(replacement.nodes), "node"), " up to '",
                            graph.nodes[replacement.nodes.back()].name, "' -> ",
                            replacement.emitted.back().op));
    }
    LogInfo(absl::StrCat("applying ", Counted(std::ssize(patch.replacements), "rewrite")));
    fusion.nodes_before += std::ssize(graph.nodes);
    fusion.nodes_after += NodesAfter(graph, patch);
    if (observe) observe(fusion.model->dialect(), graph, patch);
    return patch;
  };
  FW_RETURN_IF_ERROR(fusion.model->Rewrite(rewrite));
  fusion.report = pass.report();
  fusion.origins = MergeAlike(fusion.report.fused);
  return fusion;
}

}  // namespace

void FusionFlags::Declare(Arguments& arguments) {
  arguments.Optional("--emit", emit, "Write Fusewell's fused ops, or only the host's own ops")
      .choices = {"fused", "builtin"};
  arguments.Optional("--opset", open.opset, "Convert an ONNX model to this opset first", "N")
      .minimum = 1;
  arguments.Optional("--platform", open.platform, "The SoC that a GE graph is for", "SOC");
  arguments.Optional("--rules", rules, "Try the rules in this file first", "FILE");
  arguments.Optional("--disable", disabled, "Leave alone what this rule would match", "RULE");
  arguments.Optional("--no-elementwise", no_elementwise, "Fuse only what has a reduction");
  arguments.Optional("--no-verify", no_verify, "Do not check each rewrite by running it");
}

absl::StatusOr<Fusion> Fuse(const std::filesystem::path& path, const FusionFlags& flags,
                            const Observer& observe) {
  FW_ASSIGN_OR_RETURN(PassOptions options, OptionsOf(flags));
  Progress progress("Reading");
  FW_ASSIGN_OR_RETURN(std::unique_ptr<Model> model, Read(path, flags.open));
  if (flags.emit.empty()) options.emit = model->default_emit();
  return InFile(path, FuseModel(std::move(model), std::move(options), progress, observe));
}

absl::StatusOr<std::vector<FusedNode>> FusedNodesIn(const std::filesystem::path& path,
                                                    const FusionFlags& flags) {
  FW_ASSIGN_OR_RETURN(PassOptions options, OptionsOf(flags));
  Progress progress("Reading");
  FW_ASSIGN_OR_RETURN(std::unique_ptr<Model> model, Read(path, flags.open));
  FW_ASSIGN_OR_RETURN(std::vector<FusedNode> nodes, InFile(path, FusedNodesOf(*model)));
  if (!nodes.empty()) return nodes;
  options.emit = Emit::kFused;
  FW_ASSIGN_OR_RETURN(const Fusion fusion,
                      InFile(path, FuseModel(std::move(model), std::move(options), progress, {})));
  return InFile(path, FusedNodesOf(*fusion.model));
}

}  // namespace fusewell::cli
