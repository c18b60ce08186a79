// `fusewell explain`: what `fuse` would do with each reduction, and why.
#include "absl/strings/str_split.h"
#include "cli/report.h"
#include "cli/text.h"

namespace fusewell::cli {
namespace {

constexpr int kLabelWidth = 9;
constexpr size_t kValueWidth = 88;

void PrintFused(const FusedGroup& group, bool all) {
  const int64_t count = std::ssize(group.instances);
  PrintLine(Title(group));
  PrintField("formula", absl::StrSplit(group.formula, '\n', absl::SkipEmpty()), kLabelWidth);
  for (int64_t i = 0; i < (all ? count : 1); ++i) {
    PrintField("nodes", WrapList(group.instances[i], kValueWidth), kLabelWidth);
  }
  if (!all && count > 1) {
    PrintField("", {absl::StrCat("and likewise in ", Counted(count - 1, "more place"))},
               kLabelWidth);
  }
  PrintField("traffic", {absl::StrCat(count > 1 ? "each " : "", SavingText(group))}, kLabelWidth);
  PrintField("tmp", group.tmp_buffers, kLabelWidth);
  PrintLine();
}

class ExplainCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Required("MODEL", model_, "The graph file to read");
    arguments.Optional("--all", all_, "Name the nodes of every repeated layer");
    arguments.Optional("--dim", dims_, "Count traffic with this extent of a dimension", "NAME=N");
    flags_.Declare(arguments);
    arguments.JsonFlag(json_);
  }

  absl::StatusOr<Exit> Run() override {
    FW_ASSIGN_OR_RETURN(Fusion fusion, Fuse(model_, flags_));
    FW_RETURN_IF_ERROR(BindDims(dims_, fusion.report));
    if (json_) {
      PrintJson(ToJson(fusion));
      return Exit::kSuccess;
    }
    for (const FusedGroup& group : fusion.report.fused) PrintFused(group, all_);
    for (const LeftGroup& group : fusion.report.left) {
      PrintLine(Sentence(group));
      if (all_ && group.nodes.size() > 1)
        PrintField("nodes", WrapList(group.nodes, kValueWidth), kLabelWidth);
      PrintLine();
    }
    for (const LeftGroup& group : fusion.report.retried) {
      PrintLine(RetriedSentence(group));
      PrintLine();
    }
    PrintLine(absl::StrCat(Headline(fusion), " ", LeftText(fusion.report), "."));
    return Exit::kSuccess;
  }

 private:
  std::string model_;
  bool all_ = false;
  std::vector<std::string> dims_;
  FusionFlags flags_;
  bool json_ = false;
};

const bool kExplainRegistered = Register<ExplainCommand>(
    {.name = "explain",
     .summary = "Say what would be fused, and why the rest would not",
     .examples = {"fusewell explain model.onnx",
                  "fusewell explain model.onnx --dim batch=8 --dim seq=128",
                  "fusewell explain model.onnx --emit builtin --json"}});

}  // namespace
}  // namespace fusewell::cli
