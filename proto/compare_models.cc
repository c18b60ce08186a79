#include "proto/compare_models.h"

#include <algorithm>
#include <map>

#include "ops/fused_node.h"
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

// Of the formats, only ONNX has an opset, and only there is a fused node also a function.
bool HasFusedFunctions(const OpenedModel& opened) {
  const auto is_fused = [](const HostNode& node) { return node.domain == kDomain; };
  return opened.opset != 0 && std::ranges::any_of(opened.graphs, [&](const auto& entry) {
           return std::ranges::any_of(entry.second.host.nodes, is_fused);
         });
}

absl::StatusOr<Comparison> CompareOnce(const std::filesystem::path& before,
                                       const std::filesystem::path& after, OpenOptions options,
                                       const std::function<void(int64_t, int64_t)>& progress,
                                       bool& has_functions) {
  FW_ASSIGN_OR_RETURN(OpenedModel a, Open(before, options));
  FW_ASSIGN_OR_RETURN(OpenedModel b, Open(after, options));
  if (a.opset != 0 && b.opset != 0 && a.opset != b.opset) {
    options.opset = std::max(a.opset, b.opset);
    const bool first_is_older = a.opset < b.opset;
    FW_ASSIGN_OR_RETURN((first_is_older ? a : b), Open(first_is_older ? before : after, options));
  }
  has_functions = HasFusedFunctions(a) || HasFusedFunctions(b);

  Comparer comparer(progress);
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

}  // namespace

absl::StatusOr<Comparison> CompareModels(const std::filesystem::path& before,
                                         const std::filesystem::path& after,
                                         const std::function<void(int64_t, int64_t)>& progress) {
  bool has_functions = false;
  FW_ASSIGN_OR_RETURN(Comparison result, CompareOnce(before, after, {}, progress, has_functions));
  if (!has_functions || !result.differences.empty()) return result;
  FW_ASSIGN_OR_RETURN(Comparison inlined, CompareOnce(before, after, {.fused_as_functions = true},
                                                      progress, has_functions));
  result.differences = std::move(inlined.differences);
  for (Difference& difference : result.differences) {
    difference.reason.insert(0, "with fused nodes run as their functions, ");
  }
  return result;
}

}  // namespace fusewell
