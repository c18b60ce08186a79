#include "proto/compare_models.h"

#include <map>

#include "proto/in_file.h"
#include "proto/model.h"

namespace fusewell {
namespace {

struct OpenedModel {
  std::unique_ptr<Model> model;
  std::map<std::string, Side> graphs;  // By path.
  int64_t opset = 0;
};

absl::StatusOr<OpenedModel> Open(const std::filesystem::path& path, const OpenOptions& options) {
  OpenedModel opened;
  FW_ASSIGN_OR_RETURN(opened.model, OpenModel(path, options));
  FW_ASSIGN_OR_RETURN(std::vector<ModelGraph> graphs, InFile(path, opened.model->Graphs()));
  opened.opset = graphs.front().graph.opset;
  for (ModelGraph& graph : graphs) {
    Side side{std::move(graph.graph), &opened.model->dialect(), std::move(graph.read_constant)};
    FW_ASSERT(opened.graphs.emplace(graph.path, std::move(side)).second);
  }
  return opened;
}

}  // namespace

absl::StatusOr<Comparison> CompareModels(const std::filesystem::path& before,
                                         const std::filesystem::path& after,
                                         std::function<void(int64_t, int64_t)> progress) {
  FW_ASSIGN_OR_RETURN(OpenedModel a, Open(before, {}));
  FW_ASSIGN_OR_RETURN(OpenedModel b, Open(after, {}));
  if (a.opset != 0 && a.opset < b.opset) {
    FW_ASSIGN_OR_RETURN(a, Open(before, {.opset = b.opset}));
  }

  Comparer comparer(std::move(progress));
  std::vector<Difference>& differences = comparer.result().differences;
  for (auto& [path, side] : a.graphs) {
    auto other = b.graphs.extract(path);
    if (other.empty()) {
      differences.push_back({path, side.host.name, "only the first file has this graph"});
      continue;
    }
    FW_RETURN_IF_ERROR(InFile(absl::StrCat(before.string(), " or ", after.string()),
                              comparer.Compare(path, std::move(side), std::move(other.mapped()))));
  }
  for (const auto& [path, side] : b.graphs) {
    differences.push_back({path, side.host.name, "only the second file has this graph"});
  }
  return std::move(comparer.result());
}

}  // namespace fusewell
