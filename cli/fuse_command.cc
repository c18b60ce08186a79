// `fusewell fuse`: rewrites a graph file.
#include <algorithm>

#include "absl/strings/str_format.h"
#include "cli/log.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/text.h"
#include "proto/atomic_file.h"

namespace fusewell::cli {
namespace {

// One line per meaning and op, the most frequent first.
void PrintCounts(const Report& report) {
  struct Row {
    std::string_view meaning;
    std::string_view op;
    size_t count = 0;
  };
  std::vector<Row> rows;
  size_t width = 0;
  for (const FusedGroup& group : report.fused) {
    auto row = std::ranges::find_if(
        rows, [&](const Row& r) { return r.meaning == group.meaning && r.op == group.op; });
    if (row == rows.end()) row = rows.insert(row, {group.meaning, group.op});
    row->count += group.instances.size();
    width = std::max(width, group.meaning.size());
  }
  std::ranges::stable_sort(rows, std::greater(), &Row::count);
  for (const Row& row : rows) {
    PrintLine(absl::StrFormat("%6d x %-*s -> %s", row.count, width, row.meaning, row.op));
  }
}

class FuseCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Required("MODEL", model_, "The graph file to read");
    arguments.Required("-o,--output", output_, "The file to write; it may be MODEL", "FILE");
    flags_.Declare(arguments);
    arguments.JsonFlag(json_);
  }

  absl::StatusOr<Exit> Run() override {
    FW_ASSIGN_OR_RETURN(const Fusion fusion, Fuse(model_, flags_));
    FW_RETURN_IF_ERROR(Save(*fusion.model));
    for (const LeftGroup& group : fusion.report.left) {
      if (group.failed_verification) LogWarning(Sentence(group));
    }
    for (const LeftGroup& group : fusion.report.retried) LogWarning(RetriedSentence(group));
    if (IsStandardOutput(output_)) return Exit::kSuccess;  // A report would damage the model.
    if (json_) {
      PrintJson(ToJson(fusion));
      return Exit::kSuccess;
    }
    PrintLine(Headline(fusion));
    PrintCounts(fusion.report);
    if (!fusion.report.left.empty()) {
      PrintLine(LeftText(fusion.report) + "; 'fusewell explain' says why.");
    }
    PrintLine(absl::StrCat("Wrote ", output_));
    return Exit::kSuccess;
  }

 private:
  absl::Status Save(Model& model) const {
    LogInfo(absl::StrCat("writing ", output_));
    const Progress progress("Writing");
    return model.Save(output_);
  }

  std::string model_;
  std::string output_;
  FusionFlags flags_;
  bool json_ = false;
};

const bool kFuseRegistered = Register<FuseCommand>(
    {.name = "fuse",
     .summary = "Rewrite a graph file with fused ops",
     .examples = {"fusewell fuse model.onnx -o fused.onnx",
                  "fusewell fuse model.onnx -o plain.onnx --emit builtin --opset 23",
                  "fusewell fuse model.onnx -o mine.onnx --rules rules.txtpb --disable softmax"}});

}  // namespace
}  // namespace fusewell::cli
