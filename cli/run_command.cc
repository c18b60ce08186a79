// `fusewell run`: runs a graph file on the CPU kernels.
#include <algorithm>
#include <chrono>
#include <list>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "cli/json.h"
#include "cli/progress.h"
#include "cli/run_inputs.h"
#include "cli/text.h"
#include "fusion_rules/execution.h"
#include "proto/atomic_file.h"
#include "proto/in_file.h"
#include "proto/model.h"
#include "proto/native/npy.h"

namespace fusewell::cli {
namespace {

constexpr int kDigitsShown = 6;
constexpr int64_t kElementsShown = 6;
constexpr int64_t kMaxThreads = 256;
constexpr size_t kMaxFileName = 200;

struct Output {
  std::string name;
  Tensor tensor;
  std::optional<std::string> file;
};

struct Result {
  std::vector<Output> outputs;
  int kernels = 0;
  int interpreted = 0;
  std::optional<double> microseconds;
};

// A value's name may be a path, or differ from another only in what a file's name cannot hold.
std::string FileNameFor(std::string name, std::set<std::string>& taken) {
  name.resize(std::min(name.size(), kMaxFileName));
  std::ranges::replace_if(name, [](char c) { return c == '/' || absl::ascii_iscntrl(c); }, '_');
  std::string file = name + ".npy";
  for (int n = 2; !taken.insert(file).second; ++n) file = absl::StrCat(name, ".", n, ".npy");
  return file;
}

absl::Status ChooseFiles(const std::filesystem::path& target, std::vector<Output>& outputs) {
  if (absl::EndsWithIgnoreCase(target.string(), ".npy")) {
    if (outputs.size() != 1) {
      return UsageError(absl::StrCat("the graph has ", Counted(std::ssize(outputs), "output"),
                                     ", so -o must name a folder"));
    }
    outputs[0].file = target.string();
    return absl::OkStatus();
  }
  std::error_code error;
  std::filesystem::create_directories(target, error);
  if (error) return InFile(target, Invalid("cannot make the folder: ", error.message()));
  std::set<std::string> taken;
  for (Output& output : outputs) output.file = (target / FileNameFor(output.name, taken)).string();
  return absl::OkStatus();
}

// No file is replaced until all are written.
absl::Status Save(const std::filesystem::path& target, std::vector<Output>& outputs) {
  FW_RETURN_IF_ERROR(ChooseFiles(target, outputs));
  std::list<AtomicFile> files;
  for (const Output& output : outputs) {
    AtomicFile& file = files.emplace_back(output.file.value_or(""));
    FW_RETURN_IF_ERROR(file.Open());
    FW_RETURN_IF_ERROR(file.Write(NpyHeader(output.tensor)));
    FW_RETURN_IF_ERROR(file.Write(output.tensor.bytes()));
  }
  for (AtomicFile& file : files) FW_RETURN_IF_ERROR(file.Commit());
  return absl::OkStatus();
}

double MedianMicroseconds(Execution& execution, int64_t repeats) {
  std::vector<double> times(repeats);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    execution.Repeat();
    time =
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::nth_element(times, times.begin() + repeats / 2);
  return times[repeats / 2];
}

void Print(const Result& result) {
  for (const auto& [name, tensor, file] : result.outputs) {
    PrintLine(absl::StrCat(
        name, ": ", ToString(tensor.type()),
        file ? " -> " + *file : " = " + ElementsText(tensor, kDigitsShown, kElementsShown)));
  }
  if (!result.microseconds) return;
  PrintLine(absl::StrFormat("%s: %.1f us (median)", Counted(result.kernels, "kernel"),
                            *result.microseconds));
  if (result.interpreted > 0) {
    PrintLine(absl::StrCat("Not timed: ", Counted(result.interpreted, "interpreted node")));
  }
}

Json ToJson(const Result& result) {
  Json::Array outputs;
  for (const auto& [name, tensor, file] : result.outputs) {
    outputs.emplace_back(Json::Object{{"name", name},
                                      {"dtype", NameOf(tensor.dtype())},
                                      {"shape", tensor.dims()},
                                      {"file", file}});
  }
  return Json::Object{{"outputs", std::move(outputs)},
                      {"kernels", result.kernels},
                      {"interpreted", result.interpreted},
                      {"microseconds", result.microseconds}};
}

class RunCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Required("MODEL", model_, "The graph file to run");
    inputs_.Declare(arguments);
    arguments.Optional("-o,--output", output_,
                       "A folder for one NAME.npy per output, or a .npy file for the only one",
                       "PATH");
    arguments.Optional("--float64", float64_, "Run the float64 reference, not the kernels");
    arguments.Optional("--threads", threads_, "Threads for the kernels (default 1)", "N").minimum =
        1;
    arguments.Optional("--repeat", repeats_, "Time this many more runs of the kernels", "N")
        .minimum = 1;
    arguments.JsonFlag(json_);
  }

  absl::StatusOr<Exit> Run() override {
    if (float64_ && repeats_ > 0) return UsageError("--repeat cannot time --float64");
    FW_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, OpenModel(model_));
    FW_ASSIGN_OR_RETURN(HostGraph graph, InFile(model_, model->LoadMainGraph()));
    FW_ASSIGN_OR_RETURN(std::vector<Tensor> inputs, GatherInputs(graph, inputs_));
    FW_ASSIGN_OR_RETURN(Result result, InFile(model_, Compute(std::move(graph), model->dialect(),
                                                              std::move(inputs))));
    if (!output_.empty()) FW_RETURN_IF_ERROR(Save(output_, result.outputs));
    if (json_) {
      PrintJson(ToJson(result));
    } else {
      Print(result);
    }
    return Exit::kSuccess;
  }

 private:
  absl::StatusOr<Result> Compute(HostGraph graph, const Dialect& dialect,
                                 std::vector<Tensor> inputs) const {
    const Progress progress("Running");
    std::vector<std::string> names;
    names.reserve(graph.outputs.size());
    for (const int value : graph.outputs) names.push_back(graph.values[value].name);
    Result result;
    std::vector<Tensor> tensors;
    if (float64_) {
      FW_ASSIGN_OR_RETURN(tensors, RunInFloat64(graph, dialect, std::move(inputs)));
    } else {
      const int threads = static_cast<int>(std::min(threads_, kMaxThreads));
      FW_ASSIGN_OR_RETURN(Execution execution,
                          Execution::Run(std::move(graph), dialect, std::move(inputs), threads));
      if (repeats_ > 0) result.microseconds = MedianMicroseconds(execution, repeats_);
      result.kernels = execution.kernel_count();
      result.interpreted = execution.interpreted_count();
      tensors = execution.outputs();
    }
    for (size_t i = 0; i < names.size(); ++i) {
      result.outputs.push_back({names[i], std::move(tensors[i])});
    }
    return result;
  }

  std::string model_;
  InputFlags inputs_;
  std::string output_;
  bool float64_ = false;
  int64_t threads_ = 1;
  int64_t repeats_ = 0;
  bool json_ = false;
};

const bool kRunRegistered = Register<RunCommand>(
    {.name = "run",
     .summary = "Run a graph of reductions and elementwise ops on .npy inputs",
     .examples = {"fusewell run softmax.txtpb x.npy -o y.npy",
                  "fusewell run fused.onnx x=x.npy mask=mask.npy -o outputs",
                  "fusewell run fused.onnx --random --dim batch=512 --repeat 100"}});

}  // namespace
}  // namespace fusewell::cli
