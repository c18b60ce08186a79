#include "proto/ge/ge_model.h"

#include "absl/container/flat_hash_map.h"
#include "dialects/ge/builtin_rules.h"
#include "dialects/ge/dialect.h"
#include "fusion_rules/order.h"
#include "ops/ascend/region.h"
#include "proto/atomic_file.h"
#include "proto/ge/container.h"
#include "proto/ge/external_weights.h"
#include "proto/ge/graph_editor.h"
#include "proto/ge/graph_reader.h"
#include "proto/ge/listing.h"
#include "proto/in_file.h"

namespace fusewell {
namespace ge_file {
namespace {

namespace fs = std::filesystem;

// Subgraphs lie in one list and are called by name.
absl::Status CheckCalls(const ModelDef& model) {
  if (model.graph_size() == 0) return Invalid("it holds no GE graph");
  absl::flat_hash_map<std::string_view, int> by_name;
  for (const GraphDef& graph : model.graph()) {
    if (!by_name.emplace(graph.name(), by_name.size()).second)
      return Invalid("two graphs have the name '", graph.name(), "'");
  }
  HostGraph calls;
  for (const GraphDef& graph : model.graph()) {
    HostNode& caller = calls.nodes.emplace_back();
    for (const OpDef& op : graph.op()) {
      for (const std::string& name : op.subgraph_name()) {
        const auto found = by_name.find(name);
        if (!name.empty() && found != by_name.end()) caller.after.push_back(found->second);
      }
    }
  }
  return TopologicalOrder(calls).ok() ? absl::OkStatus()
                                      : Invalid("its subgraphs call each other in a cycle");
}

class GeModel final : public Model {
 public:
  GeModel(const fs::path& path, Container container, Family family)
      : container_(std::move(container)), weights_(path), dialect_(GeBuiltinRules(family)) {}

  const Dialect& dialect() const override { return dialect_; }
  Emit default_emit() const override { return Emit::kBuiltin; }

  void Configure(PassOptions& options) const override {
    options.accept = [](const HostNode& /*node*/, const Graph& body) {
      return ascend::Refuses(body);
    };
  }

  absl::Status Rewrite(
      absl::FunctionRef<absl::StatusOr<Patch>(const HostGraph&)> rewrite) override {
    for (int index = 0; index < container_.model.graph_size(); ++index) {
      FW_ASSIGN_OR_RETURN(const Loaded loaded, Load(index));
      FW_ASSIGN_OR_RETURN(const Patch patch, rewrite(loaded.imported.host));
      if (patch.replacements.empty()) continue;
      ApplyEdit(PlanGeEdit(loaded.graph, loaded.imported, patch),
                *container_.model.mutable_graph(index));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<ModelGraph>> Graphs() const override {
    std::vector<ModelGraph> graphs;
    for (int index = 0; index < container_.model.graph_size(); ++index) {
      FW_ASSIGN_OR_RETURN(Loaded loaded, Load(index));
      absl::flat_hash_map<int, GeConstant> constants;
      for (size_t node = 0; node < loaded.graph.nodes.size(); ++node) {
        const std::optional<GeConstant>& constant = loaded.graph.nodes[node].constant;
        const std::vector<int>& outputs = loaded.imported.host.nodes[node].outputs;
        if (constant && !outputs.empty()) constants.emplace(outputs[0], *constant);
      }
      auto read = [constants = std::move(constants)](int value) {
        const auto found = constants.find(value);
        return found != constants.end() ? found->second.read() : Invalid("not a constant");
      };
      graphs.push_back(
          {index == 0 ? "" : loaded.graph.name, std::move(loaded.imported.host), std::move(read)});
    }
    return graphs;
  }

  absl::StatusOr<HostGraph> LoadMainGraph() const override {
    FW_ASSIGN_OR_RETURN(Loaded loaded, Load(0, GeConstants::kAll));
    return std::move(loaded.imported.host);
  }

  std::string ToText() const override {
    std::string text;
    for (int index = 0; index < container_.model.graph_size(); ++index) {
      const absl::StatusOr<Loaded> loaded = Load(index);
      text +=
          loaded.ok() ? Listing(loaded->graph, loaded->imported.host) : loaded.status().ToString();
    }
    return text;
  }

  absl::Status Save(const fs::path& path) override {
    const std::string ending = EndingOf(path);
    if (!ending.empty() && ending != ".air" && ending != ".txt") {
      return InFile(path, Invalid("the name of a GE graph file must end in .air or .txt"));
    }
    FW_RETURN_IF_ERROR(CopyWeights(container_.model, weights_, path));
    FW_ASSIGN_OR_RETURN(
        const std::string contents,
        InFile(path, ending == ".txt" ? PrintText(container_) : PrintBinary(container_)));
    return WriteFileAtomically(path, contents);
  }

 private:
  struct Loaded {
    GeGraph graph;
    GeImport imported;
  };

  absl::StatusOr<Loaded> Load(int index, GeConstants constants = GeConstants::kSmall) const {
    const GraphDef& def = container_.model.graph(index);
    absl::StatusOr<GeGraph> graph = ReadGraph(def, index == 0, weights_);
    absl::StatusOr<GeImport> imported =
        graph.ok() ? ImportGeGraph(*graph, constants) : graph.status();
    if (imported.ok()) return Loaded{*std::move(graph), *std::move(imported)};
    if (index == 0) return imported.status();
    return Invalid("subgraph '", def.name(), "': ", imported.status().message());
  }

  Container container_;
  mutable WeightFiles weights_;  // It remembers what it has looked up.
  GeDialect dialect_;
};

absl::StatusOr<Family> FamilyOf(const std::string& soc) {
  if (soc.empty()) return kDefaultGeFamily;
  const std::optional<Family> family = GeFamilyOf(soc);
  if (!family)
    return Invalid("'", soc,
                   "' is not an Ascend SoC that Fusewell knows, such as Ascend910B4 or Ascend950");
  return *family;
}

}  // namespace
}  // namespace ge_file

absl::Status AlreadyCompiled() {
  return Invalid(
      "an .om model is already compiled; fuse the .air or .onnx file that it was made from");
}

absl::StatusOr<std::unique_ptr<Model>> OpenGeModel(const std::filesystem::path& path,
                                                   const OpenOptions& options) {
  FW_ASSIGN_OR_RETURN(const Family family, ge_file::FamilyOf(options.platform));
  FW_ASSIGN_OR_RETURN(const std::string contents, ReadFile(path));
  if (contents.starts_with("IMOD")) return AlreadyCompiled();
  FW_ASSIGN_OR_RETURN(ge_file::Container container, EndingOf(path) == ".txt"
                                                        ? ge_file::ParseText(contents)
                                                        : ge_file::ParseBinary(contents));
  FW_RETURN_IF_ERROR(ge_file::CheckCalls(container.model));
  return std::make_unique<ge_file::GeModel>(path, std::move(container), family);
}

}  // namespace fusewell
