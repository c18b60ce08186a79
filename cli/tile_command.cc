// `fusewell tile`: shows how an op, or each fused node of a model, is split over cores and memory.
#include <algorithm>
#include <filesystem>
#include <set>

#include "absl/strings/str_join.h"
#include "cli/command.h"
#include "cli/dims.h"
#include "cli/fusion.h"
#include "cli/op_arguments.h"
#include "cli/text.h"
#include "cli/tile_report.h"
#include "graph/infer.h"
#include "ops/fused_node.h"
#include "proto/in_file.h"
#include "proto/platform_ini.h"

namespace fusewell::cli {
namespace {

using Inputs = std::vector<std::optional<Type>>;

// One use of an op.
struct Job {
  std::string node;  // Empty outside a model.
  std::string type;  // The op's name, with the number or hash of a fused one.
  const OpDef* op = nullptr;
  Inputs inputs;
  Attributes attributes;
};

absl::StatusOr<Platform> LoadPlatform(const std::string& name) {
  if (EndingOf(name) == ".ini") return ParseFile(name, ParsePlatformIni);
  std::string error;
  if (std::optional<Platform> platform = FindPlatform(name, &error)) return *platform;
  return UsageError(error + ", or give a CANN .ini file");
}

void AddNamedSymbols(const Type& type, std::set<std::string>& symbols) {
  for (const Expr& dim : type.shape.value_or(Shape())) {
    for (const std::string& name : dim.Symbols()) {
      if (!IsUnknownDim(Expr::Symbol(name))) symbols.insert(name);
    }
  }
}

std::set<std::string> NamedSymbols(const std::vector<Job>& jobs) {
  std::set<std::string> symbols;
  for (const Job& job : jobs) {
    for (const std::optional<Type>& input : job.inputs) {
      AddNamedSymbols(input.value_or(Type()), symbols);
    }
  }
  return symbols;
}

absl::StatusOr<std::set<std::string>> SymbolsOf(const std::filesystem::path& path) {
  FW_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, OpenModel(path));
  FW_ASSIGN_OR_RETURN(const std::vector<ModelGraph> graphs, InFile(path, model->Graphs()));
  std::set<std::string> symbols;
  for (const ModelGraph& part : graphs) {
    for (const HostValue& value : part.graph.values) AddNamedSymbols(value.type, symbols);
  }
  return symbols;
}

void Bind(const Bindings& bindings, Job& job) {
  for (std::optional<Type>& input : job.inputs) {
    if (!input || !input->shape) continue;
    for (Expr& dim : *input->shape) {
      if (const std::optional<int64_t> extent = dim.Evaluate(bindings)) dim = *extent;
    }
  }
}

bool IsStatic(const Job& job) {
  return std::ranges::all_of(
      job.inputs, [](const std::optional<Type>& input) { return !input || StaticDims(*input); });
}

std::vector<std::string> InputTexts(const Job& job) {
  std::vector<std::string> texts;
  texts.reserve(job.inputs.size());
  for (const std::optional<Type>& input : job.inputs)
    texts.push_back(input ? ToString(*input) : "");
  return texts;
}

std::string Heading(const Job& job, const Platform& platform) {
  return absl::StrCat(job.node, job.node.empty() ? "" : ": ", job.type, "(",
                      absl::StrJoin(InputTexts(job), ", "), ") on ", platform.name);
}

Json ToJson(const Job& job, const Platform& platform, const std::optional<OpPlan>& plan) {
  Json::Object members = {
      {"op", job.type}, {"inputs", InputTexts(job)}, {"platform", platform.name}};
  if (!job.node.empty()) members.emplace(members.begin(), "name", job.node);
  if (plan) AppendJson(*plan, members);
  return members;
}

class TileCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Required("OP_OR_MODEL", subject_, "An op of 'fusewell ops', or a graph file");
    arguments.Optional("--platform", platform_,
                       "CPU (the default), an SoC such as Ascend910B4, or a CANN .ini file",
                       "NAME");
    arguments.Optional("--cores", cores_, "Plan for this many cores, not the platform's", "N")
        .minimum = 1;
    arguments.Optional("--shape", shapes_, "For an op: its main input's shape, or each input's",
                       "AxB");
    arguments.Optional("--dtype", dtypes_, "For an op: the inputs' type (float32), or each input's",
                       "TYPE");
    arguments.Optional("--attr", attributes_, "For an op: an attribute", "NAME=VALUE");
    arguments.Optional("--tile", tile_, "For a softmax: the tile's shape", "AxB");
    arguments.Optional("--dim", dims_, "For a model: the extent of a symbolic dimension", "NAME=N");
    arguments.JsonFlag(json_);
  }

  absl::StatusOr<Exit> Run() override {
    FW_ASSIGN_OR_RETURN(Platform platform, LoadPlatform(platform_));
    if (cores_ != 0) platform.cores = cores_;
    const bool is_file = std::filesystem::path(subject_).has_extension();
    FW_RETURN_IF_ERROR(is_file ? TileModel(platform) : TileOp(platform));
    return Exit::kSuccess;
  }

 private:
  absl::Status TileOp(const Platform& platform) const {
    if (!dims_.empty()) return UsageError("--dim is for a model; an op takes --shape");
    FW_ASSIGN_OR_RETURN(const OpDef* op, ParseOpName(subject_));
    Job job{.type = std::string(op->name), .op = op};
    FW_ASSIGN_OR_RETURN(job.inputs, ParseInputs(*op, shapes_, dtypes_));
    FW_ASSIGN_OR_RETURN(job.attributes, ParseAttributes(*op, attributes_));
    if (!tile_.empty()) {
      FW_ASSIGN_OR_RETURN(job.attributes["tile"], ParseExtents("--tile", tile_));
    }
    FW_ASSIGN_OR_RETURN(const OpPlan plan, PlanOp(*op, job.inputs, job.attributes, platform));
    if (json_) {
      PrintJson(ToJson(job, platform, plan));
    } else {
      PrintLine(Heading(job, platform));
      PrintPlan(plan, platform);
    }
    return absl::OkStatus();
  }

  // The model's fused nodes, or those that `fuse` would give it, with the --dim extents.
  absl::StatusOr<std::vector<Job>> ModelJobs() const {
    FW_ASSIGN_OR_RETURN(const std::set<std::string> symbols, SymbolsOf(subject_));
    FW_ASSIGN_OR_RETURN(const Bindings bindings, ParseDims(dims_, symbols));
    FW_ASSIGN_OR_RETURN(const std::vector<FusedNode> nodes,
                        FusedNodesIn(subject_, {.open = {.extents = bindings}}));
    std::vector<Job> jobs;
    for (const auto& [name, op, program, inputs] : nodes) {
      jobs.push_back({name, op, FindOp(op), inputs, {{std::string(kProgramAttribute), program}}});
      Bind(bindings, jobs.back());
    }
    if (const std::set<std::string> left = NamedSymbols(jobs);
        !left.empty() && std::ranges::none_of(jobs, IsStatic)) {
      return UsageError(absl::StrCat("give --dim NAME=N for ", absl::StrJoin(left, ", ")));
    }
    return jobs;
  }

  absl::Status TileModel(const Platform& platform) const {
    if (!shapes_.empty() || !dtypes_.empty() || !attributes_.empty() || !tile_.empty()) {
      return UsageError("--shape, --dtype, --attr and --tile are for an op; a model takes --dim");
    }
    FW_ASSIGN_OR_RETURN(const std::vector<Job> jobs, ModelJobs());
    std::vector<std::optional<OpPlan>> plans(jobs.size());
    for (size_t i = 0; i < jobs.size(); ++i) {
      const Job& job = jobs[i];
      if (!IsStatic(job)) continue;
      absl::StatusOr<OpPlan> plan = PlanOp(*job.op, job.inputs, job.attributes, platform);
      if (!plan.ok())
        return Invalid(subject_, ": node '", job.node, "': ", plan.status().message());
      plans[i] = *std::move(plan);
    }

    Json::Array nodes;
    for (size_t i = 0; i < jobs.size(); ++i) {
      const std::optional<OpPlan>& plan = plans[i];
      if (json_) {
        nodes.push_back(ToJson(jobs[i], platform, plan));
        continue;
      }
      PrintLine(Heading(jobs[i], platform) + (plan ? "" : ": no plan until its shapes are known"));
      if (plan) PrintPlan(*plan, platform);
    }
    if (json_) {
      PrintJson(Json::Object{{"platform", platform.name}, {"nodes", std::move(nodes)}});
    } else if (jobs.empty()) {
      PrintLine("Nothing is fused; 'fusewell explain' says why.");
    }
    return absl::OkStatus();
  }

  std::string subject_;
  std::string platform_ = "CPU";
  int64_t cores_ = 0;
  std::vector<std::string> shapes_;
  std::vector<std::string> dtypes_;
  std::vector<std::string> attributes_;
  std::string tile_;
  std::vector<std::string> dims_;
  bool json_ = false;
};

const bool kTileRegistered = Register<TileCommand>(
    {.name = "tile",
     .summary = "Show the tiling and tmp buffers of an op, or of a model's fused nodes",
     .examples = {"fusewell tile WelfordUpdate --shape 10x100 --platform Ascend910B4 --json",
                  "fusewell tile Softmax --shape 8x32x1x256 --dtype float16 --tile 1x4x1x64",
                  "fusewell tile fused.onnx --dim batch=8 --platform Ascend950"}});

}  // namespace
}  // namespace fusewell::cli
