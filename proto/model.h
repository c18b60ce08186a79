// A graph file of any format, opened for rewriting.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "fusion_rules/pass.h"
#include "graph/host_graph.h"

namespace fusewell {

// One graph of a model, for comparing it with its counterpart in another model.
struct ModelGraph {
  std::string path;  // Empty for the main graph; else unique, and unchanged by fusing.
  HostGraph graph;
  // The little-endian bytes of any constant value. Valid until the Model is rewritten or destroyed.
  std::function<absl::StatusOr<std::string>(int value)> read_constant;
};

class Model {
 public:
  virtual ~Model() = default;

  virtual const Dialect& dialect() const = 0;
  virtual Emit default_emit() const { return Emit::kFused; }
  // Adds the format's own limits to `options`, once the caller has filled in the rest. The options
  // may then refer to this Model.
  virtual void Configure(PassOptions& /*options*/) const {}

  // Shows `rewrite` every graph of the model (the main one first, then subgraphs and function
  // bodies) and applies the patches that it returns. An empty patch changes nothing.
  virtual absl::Status Rewrite(
      absl::FunctionRef<absl::StatusOr<Patch>(const HostGraph&)> rewrite) = 0;

  // The graphs that Rewrite would show, in the same order.
  virtual absl::StatusOr<std::vector<ModelGraph>> Graphs() const = 0;

  // The main graph with every constant loaded, for running it. An input that has a default holds
  // it in HostValue::constant, although it is not is_constant.
  virtual absl::StatusOr<HostGraph> LoadMainGraph() const = 0;

  // The whole model as readable text, for golden tests.
  virtual std::string ToText() const = 0;

  // Writes all of the model or none of it. `path` may be the file that was opened.
  virtual absl::Status Save(const std::filesystem::path& path) = 0;
};

struct OpenOptions {
  std::string platform;  // The SoC that GE's builtin ops are chosen for; empty for the default.
  int64_t opset = 0;     // The ONNX opset to convert the model to first; 0 keeps its own.
  // Shows each fused node of an ONNX model as its function: what runs without Fusewell's kernels.
  bool fused_as_functions = false;
  // Numbers for symbolic dimensions, where a format's inference can use them: with these it finds
  // shapes that it cannot in general. The model then holds only for them, so do not save it.
  Bindings extents;
};

// Whether its ending is that of a format.
bool IsGraphFile(const std::filesystem::path& path);

// Chooses the format by the file's ending. An error names the file and the cause, in one line.
absl::StatusOr<std::unique_ptr<Model>> OpenModel(const std::filesystem::path& path,
                                                 const OpenOptions& options = {});

}  // namespace fusewell
