// `fusewell view`: what `fuse` would do, as a page for a browser.
#include "cli/report.h"
#include "cli/text.h"
#include "cli/view/page.h"
#include "proto/atomic_file.h"

namespace fusewell::cli {
namespace {

class ViewCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Required("MODEL", model_, "The graph file to read");
    arguments.Required("-o,--output", output_, "The HTML file to write", "FILE");
    arguments.Optional("--dim", dims_, "Count traffic with this extent of a dimension", "NAME=N");
    flags_.Declare(arguments);
  }

  absl::StatusOr<Exit> Run() override {
    if (IsGraphFile(output_)) {
      return UsageError(absl::StrCat(output_, ": that is a graph file's name; the page is HTML"));
    }
    std::map<int, BeforeAndAfter> diagrams;
    const auto draw = [&](const Dialect& dialect, const HostGraph& graph, const Patch& patch) {
      for (const Replacement& replacement : patch.replacements) {
        if (diagrams.contains(replacement.group)) continue;
        diagrams[replacement.group] = DiagramsOf(dialect, graph, patch, replacement);
      }
    };
    FW_ASSIGN_OR_RETURN(Fusion fusion, Fuse(model_, flags_, draw));
    FW_RETURN_IF_ERROR(BindDims(dims_, fusion.report));
    const std::string title = std::filesystem::path(model_).filename().string();
    FW_RETURN_IF_ERROR(WriteFileAtomically(output_, Page(title, fusion, diagrams)));
    if (!IsStandardOutput(output_)) PrintLine(absl::StrCat("Wrote ", output_));
    return Exit::kSuccess;
  }

 private:
  std::string model_;
  std::string output_;
  std::vector<std::string> dims_;
  FusionFlags flags_;
};

const bool kViewRegistered = Register<ViewCommand>(
    {.name = "view",
     .summary = "Draw each fused region before and after, as one HTML page",
     .examples = {"fusewell view model.onnx -o report.html",
                  "fusewell view model.onnx -o report.html --dim batch=8 --dim seq=128"}});

}  // namespace
}  // namespace fusewell::cli
