// `fusewell golden`: checks each graph under a folder against the text that fusing it should give.
#include <algorithm>
#include <set>

#include "cli/command_line.h"
#include "cli/line_diff.h"
#include "cli/report.h"
#include "cli/text.h"
#include "proto/atomic_file.h"
#include "proto/in_file.h"

namespace fusewell::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kEnding = ".golden";
constexpr std::string_view kFlagsFile = "fuse.flags";

struct Case {
  fs::path graph;
  FusionFlags flags;
};

struct Outcome {
  std::string graph;
  std::string_view status;  // "same", "differs", "updated", "no golden" or "no graph"
  std::vector<std::string> diff;

  bool failed() const { return status != "same" && status != "updated"; }
};

// `flags`, and on top of them what the folder's own file says.
absl::StatusOr<FusionFlags> FlagsIn(const fs::path& folder, FusionFlags flags) {
  const fs::path path = folder / kFlagsFile;
  if (std::error_code ignored; !fs::exists(path, ignored)) return flags;
  FW_ASSIGN_OR_RETURN(const std::string text, InFile(path, ReadFile(path)));
  const FusionFlags outer = flags;
  flags.rules.clear();
  flags.disabled.clear();
  Arguments arguments;
  flags.Declare(arguments);
  FW_RETURN_IF_ERROR(
      InFile(path, ParseArguments(std::string(WithoutByteOrderMark(text)), arguments)));
  for (std::string& rules : flags.rules) rules = (folder / rules).string();
  flags.rules.insert(flags.rules.end(), outer.rules.begin(), outer.rules.end());
  flags.disabled.insert(flags.disabled.end(), outer.disabled.begin(), outer.disabled.end());
  return flags;
}

absl::Status Collect(const fs::path& folder, const FusionFlags& outer, std::vector<Case>& cases,
                     std::vector<Outcome>& strays) {
  std::error_code error;
  const std::set<fs::directory_entry> entries(fs::directory_iterator(folder, error), {});
  if (error) return InFile(folder, Invalid(error.message()));
  FW_ASSIGN_OR_RETURN(const FusionFlags flags, FlagsIn(folder, outer));
  for (const fs::directory_entry& entry : entries) {
    const fs::path& path = entry.path();
    const auto is_this = [&](const std::string& rules) {
      return fs::equivalent(rules, path, error);
    };
    if (path.filename().string().starts_with('.')) continue;
    if (entry.is_directory(error) && !entry.is_symlink(error)) {
      FW_RETURN_IF_ERROR(Collect(path, flags, cases, strays));
    } else if (path.extension() == kEnding) {
      const fs::path graph = fs::path(path).replace_extension();
      if (!fs::exists(graph, error)) strays.push_back({graph.string(), "no graph"});
    } else if (IsGraphFile(path) && std::ranges::none_of(flags.rules, is_this)) {
      cases.push_back({path, flags});
    }
  }
  return absl::OkStatus();
}

// What was recognised and what was left, as comments, then the rewritten model.
absl::StatusOr<std::string> GoldenText(const Case& test) {
  FW_ASSIGN_OR_RETURN(const Fusion fusion, Fuse(test.graph, test.flags));
  std::string text;
  for (const FusedGroup& group : fusion.report.fused) {
    absl::StrAppend(&text, "# ", Printable(Title(group)), "\n");
  }
  for (const LeftGroup& group : fusion.report.left) {
    absl::StrAppend(&text, "# ", Printable(Sentence(group)), "\n");
  }
  for (const LeftGroup& group : fusion.report.retried) {
    absl::StrAppend(&text, "# ", Printable(RetriedSentence(group)), "\n");
  }
  return text + fusion.model->ToText();
}

absl::StatusOr<Outcome> Check(const Case& test, bool update) {
  FW_ASSIGN_OR_RETURN(const std::string actual, GoldenText(test));
  Outcome outcome{test.graph.string(), "no golden"};
  const fs::path golden = absl::StrCat(outcome.graph, kEnding);
  if (std::error_code ignored; fs::exists(golden, ignored)) {
    FW_ASSIGN_OR_RETURN(const std::string expected, InFile(golden, ReadFile(golden)));
    outcome.diff = LineDiff(expected, actual);
    outcome.status = outcome.diff.empty() ? "same" : "differs";
  }
  if (!update || !outcome.failed()) return outcome;
  FW_RETURN_IF_ERROR(WriteFileAtomically(golden, actual));
  return Outcome{outcome.graph, "updated"};
}

void Print(const Outcome& outcome) {
  const std::string golden = absl::StrCat(outcome.graph, kEnding);
  if (outcome.status == "updated") PrintLine(absl::StrCat("Wrote ", golden));
  if (outcome.status == "no golden") PrintLine(absl::StrCat(golden, " is missing"));
  if (outcome.status == "no graph") PrintLine(absl::StrCat(golden, " has no graph; delete it"));
  if (outcome.diff.empty()) return;
  PrintLine(absl::StrCat("--- ", golden));
  PrintLine(absl::StrCat("+++ ", outcome.graph, ", fused"));
  for (const std::string& line : outcome.diff) PrintLine(line);
}

Json ToJson(const std::vector<Outcome>& outcomes) {
  Json::Array graphs;
  for (const auto& [graph, status, diff] : outcomes) {
    graphs.emplace_back(Json::Object{{"graph", graph}, {"status", status}, {"diff", diff}});
  }
  return Json::Object{{"passed", std::ranges::none_of(outcomes, &Outcome::failed)},
                      {"graphs", std::move(graphs)}};
}

class GoldenCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Required("FOLDER", folder_, "Graph files, each with its GRAPH.golden beside it");
    arguments.Optional("--update", update_, "Write the golden files that are missing or differ");
    flags_.Declare(arguments);
    arguments.JsonFlag(json_);
  }

  absl::StatusOr<Exit> Run() override {
    std::vector<Case> cases;
    std::vector<Outcome> outcomes;
    FW_RETURN_IF_ERROR(Collect(folder_, flags_, cases, outcomes));
    if (cases.empty()) return InFile(folder_, Invalid("it holds no graph file"));
    for (const Case& test : cases) {
      FW_ASSIGN_OR_RETURN(outcomes.emplace_back(), Check(test, update_));
    }
    const int64_t failures = std::ranges::count_if(outcomes, &Outcome::failed);
    if (json_) {
      PrintJson(ToJson(outcomes));
    } else {
      std::ranges::for_each(outcomes, Print);
      PrintLine(absl::StrCat(std::ssize(outcomes) - failures, " of ",
                             Counted(std::ssize(outcomes), "graph"), " as expected.",
                             failures > 0 && !update_ ? " --update accepts the changes." : ""));
    }
    return failures == 0 ? Exit::kSuccess : Exit::kDiffers;
  }

 private:
  std::string folder_;
  bool update_ = false;
  FusionFlags flags_;
  bool json_ = false;
};

const bool kGoldenRegistered = Register<GoldenCommand>(
    {.name = "golden",
     .summary = "Check a folder of graphs against their expected fused text",
     .examples = {"fusewell golden my_graphs --update", "fusewell golden my_graphs"}});

}  // namespace
}  // namespace fusewell::cli
