// `fusewell verify`: checks that two graph files compute the same.
#include <algorithm>

#include "cli/command.h"
#include "cli/json.h"
#include "cli/progress.h"
#include "cli/text.h"
#include "proto/compare_models.h"

namespace fusewell::cli {
namespace {

constexpr size_t kMaxDifferencesShown = 20;

Json ToJson(const Comparison& comparison) {
  Json::Array differences;
  for (const Difference& difference : comparison.differences) {
    differences.emplace_back(Json::Object{
        {"graph", difference.graph}, {"name", difference.name}, {"reason", difference.reason}});
  }
  return Json::Object{{"equal", comparison.differences.empty()},
                      {"equal_rewrites", comparison.equal_rewrites},
                      {"distinct_rewrites", comparison.distinct_rewrites},
                      {"unchanged_nodes", comparison.unchanged_nodes},
                      {"equal_weights", comparison.equal_weights},
                      {"differences", std::move(differences)}};
}

void Print(const Comparison& comparison) {
  const std::vector<Difference>& differences = comparison.differences;
  for (size_t i = 0; i < std::min(differences.size(), kMaxDifferencesShown); ++i) {
    const auto& [graph, name, reason] = differences[i];
    PrintLine(absl::StrCat("'", name, "'", graph.empty() ? "" : " in ", graph, ": ", reason));
  }
  if (differences.size() > kMaxDifferencesShown) {
    PrintLine(absl::StrCat("and ", differences.size() - kMaxDifferencesShown,
                           " more; --json lists them all"));
  }
  if (!differences.empty()) {
    PrintLine(absl::StrCat(
        "Not shown to be equal: ", Counted(std::ssize(differences), "difference"), "."));
    return;
  }
  PrintLine(absl::StrCat("Equal: ", Counted(comparison.equal_rewrites, "rewrite"),
                         " within the error bound; ", Counted(comparison.unchanged_nodes, "node"),
                         " and ", Counted(comparison.equal_weights, "weight"), " unchanged."));
}

class VerifyCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Required("BEFORE", before_, "The original graph file");
    arguments.Required("AFTER", after_, "The rewritten one");
    arguments.JsonFlag(json_);
  }

  absl::StatusOr<Exit> Run() override {
    FW_ASSIGN_OR_RETURN(const Comparison comparison, Compare());
    if (json_) {
      PrintJson(ToJson(comparison));
    } else {
      Print(comparison);
    }
    return comparison.differences.empty() ? Exit::kSuccess : Exit::kDiffers;
  }

 private:
  absl::StatusOr<Comparison> Compare() const {
    Progress progress("Reading");
    return CompareModels(before_, after_, [&](int64_t done, int64_t total) {
      progress.Set("Verifying", done, total);
    });
  }

  std::string before_;
  std::string after_;
  bool json_ = false;
};

const bool kVerifyRegistered =
    Register<VerifyCommand>({.name = "verify",
                             .summary = "Check that two graph files compute the same",
                             .examples = {"fusewell verify model.onnx fused.onnx"}});

}  // namespace
}  // namespace fusewell::cli
