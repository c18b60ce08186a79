#include "ops/cpu/kernel.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <utility>

#include "graph/status.h"
#include "ops/cpu/float_mode.h"
#include "ops/cpu/stage_plan.h"
#include "ops/cpu/stage_run.h"
#include "ops/lower.h"

namespace fusewell::cpu {
namespace {

// Where a stage finds one of its tensors.
struct Source {
  enum class Kind : uint8_t { kInput, kOutput, kConstant, kTemporary };
  Kind kind = Kind::kInput;
  int64_t index = 0;  // For a temporary, its offset in the workspace.
};

// An input that is still read after an output of its layout has been written. If the two are the
// same tensor, the input is copied to the workspace first.
struct Backup {
  size_t input = 0;
  std::vector<size_t> outputs;
  int64_t lowest = 0;  // The offset of its first byte, which negative strides make negative.
  int64_t bytes = 0;
  int64_t offset = 0;
};

struct PlannedStage {
  StagePlan plan;
  std::vector<Source> sources;
};

struct Program {
  std::vector<Ints> output_dims;
  std::vector<Tiling> tilings;
  std::vector<PlannedStage> stages;
  std::vector<std::shared_ptr<const Tensor>> constants;
  std::vector<Backup> backups;
  // The workspace holds the inputs' pointers, a stage's, temporaries, backups and a stage's
  // scratch.
  size_t inputs = 0;
  int64_t scratch_offset = 0;
  int64_t workspace_bytes = 0;
};

Ints DenseStrides(const Ints& dims) {
  Ints strides(dims.size(), 1);
  if (std::ranges::count(dims, 0) != 0) return strides;
  for (size_t d = dims.size(); d-- > 1;) strides[d - 1] = strides[d] * dims[d];
  return strides;
}

// The layout with its strides filled in.
absl::StatusOr<TensorLayout> Checked(DType dtype, const Ints& dims, const Ints& strides) {
  FW_ASSIGN_OR_RETURN(const int64_t bytes, ByteSize(dtype, dims));
  if (!strides.empty() && strides.size() != dims.size()) {
    return Invalid("a tensor of rank ", dims.size(), " has ", strides.size(), " strides");
  }
  TensorLayout layout{dims, strides.empty() || bytes == 0 ? DenseStrides(dims) : strides};
  int64_t reach = 0;
  for (size_t d = 0; d < dims.size() && bytes != 0; ++d) {
    int64_t step = 0;
    if (dims[d] == 1) layout.strides[d] = 0;
    if (__builtin_mul_overflow(layout.strides[d], dims[d] * SizeOf(dtype), &step) ||
        step == INT64_MIN ||
        __builtin_add_overflow(reach, std::abs(step) / dims[d] * (dims[d] - 1), &reach)) {
      return Invalid("the strides of a tensor overflow 64 bits");
    }
  }
  return layout;
}

// The body with these shapes, and with a value of its own for each output.
absl::StatusOr<Graph> Specialize(const Graph& body, absl::Span<const TensorLayout> inputs) {
  std::vector<std::optional<Shape>> shapes;
  for (const TensorLayout& input : inputs) shapes.emplace_back(ShapeOf(input.dims));
  FW_ASSIGN_OR_RETURN(Graph graph, body.WithShapes(shapes));
  std::vector<ValueId> outputs;
  for (ValueId id : graph.outputs()) {
    if (std::ranges::count(outputs, id) != 0) {
      FW_ASSIGN_OR_RETURN(
          id, graph.Add({.op = Op::kCast, .args = {id}, .type = {graph[id].type.dtype}}));
    }
    outputs.push_back(id);
  }
  return outputs == graph.outputs() ? std::move(graph) : graph.Extract(graph.inputs(), outputs);
}

class ProgramPlanner {
 public:
  ProgramPlanner(const Graph& graph, std::vector<TensorLayout> inputs, const KernelOptions& options)
      : graph_(graph), options_(options), inputs_(std::move(inputs)) {}

  absl::StatusOr<Program> Run() && {
    FW_ASSIGN_OR_RETURN(const Target* target, FindTarget(options_.simd));
    FW_RETURN_IF_ERROR(LayOutOutputs());
    FW_ASSIGN_OR_RETURN(const std::vector<Stage> stages, Lower(graph_));
    if (stages.empty()) return std::move(program_);

    size_t most_tensors = 0;
    for (const Stage& stage : stages) {
      most_tensors = std::max(most_tensors, stage.inputs.size() + stage.outputs.size());
    }
    program_.inputs = inputs_.size();
    FW_RETURN_IF_ERROR(
        Reserve(static_cast<int64_t>((inputs_.size() + most_tensors) * sizeof(char*))).status());

    int64_t scratch = 0;
    for (const Stage& stage : stages) {
      std::vector<Source> sources;
      std::vector<Ints> strides;
      for (const std::vector<Access>* side : {&stage.inputs, &stage.outputs}) {
        for (const Access& access : *side) {
          FW_ASSIGN_OR_RETURN(sources.emplace_back(), Locate(stage, access, side == &stage.outputs,
                                                             strides.emplace_back()));
        }
      }
      FW_ASSIGN_OR_RETURN(StagePlan plan,
                          PlanStage(stage, strides, *target, options_.threads, options_.tile));
      scratch = std::max(scratch, plan.workspace_bytes());
      program_.tilings.push_back(plan.tiling);
      program_.stages.push_back({std::move(plan), std::move(sources)});
    }
    FW_RETURN_IF_ERROR(PlanBackups(stages));
    FW_ASSIGN_OR_RETURN(program_.scratch_offset, Reserve(scratch));
    FW_RETURN_IF_ERROR(Reserve(kCacheLine).status());  // To align it with.
    return std::move(program_);
  }

 private:
  absl::Status LayOutOutputs() {
    const std::vector<Ints>& strides = options_.output_strides;
    if (!strides.empty() && strides.size() != graph_.outputs().size()) {
      return Invalid("there are ", graph_.outputs().size(), " outputs, and strides for ",
                     strides.size());
    }
    for (const ValueId id : graph_.outputs()) {
      const Type& type = graph_[id].type;
      const std::optional<Ints> dims = type.shape ? StaticDims(*type.shape) : std::nullopt;
      if (!dims) return Invalid("the shape of output ", outputs_.size(), " is not known");
      FW_ASSIGN_OR_RETURN(
          TensorLayout layout,
          Checked(type.dtype, *dims, strides.empty() ? Ints() : strides[outputs_.size()]));
      for (size_t d = 0; d < dims->size(); ++d) {
        if (layout.strides[d] == 0 && (*dims)[d] > 1)
          return Invalid("output ", outputs_.size(), " has a stride of 0");
      }
      outputs_.push_back(std::move(layout));
      program_.output_dims.push_back(*dims);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<int64_t> Reserve(int64_t bytes) {
    const int64_t offset = program_.workspace_bytes;
    if (bytes > INT64_MAX - kCacheLine - offset)
      return Invalid("the workspace's size overflows 64 bits");
    program_.workspace_bytes += RoundUp(bytes, kCacheLine);
    return offset;
  }

  absl::StatusOr<Source> Locate(const Stage& stage, const Access& access, bool written,
                                Ints& strides) {
    const auto position = [&](const std::vector<ValueId>& values) {
      return std::ranges::find(values, access.value) - values.begin();
    };
    const Node* node = access.value < graph_.size() ? &graph_[access.value] : nullptr;
    if (!written && node != nullptr && node->op == Op::kInput) {
      strides = inputs_[position(graph_.inputs())].strides;
      return Source{Source::Kind::kInput, position(graph_.inputs())};
    }
    if (!written && node != nullptr && node->op == Op::kConstant) {
      strides = DenseStrides(node->constant->dims());
      program_.constants.push_back(node->constant);
      return Source{Source::Kind::kConstant, std::ssize(program_.constants) - 1};
    }
    if (const int64_t output = position(graph_.outputs()); output < std::ssize(outputs_)) {
      strides = outputs_[output].strides;
      return Source{Source::Kind::kOutput, output};
    }
    Ints dims;
    for (const std::vector<int>& loops : access.dims) {
      int64_t& extent = dims.emplace_back(1);
      for (const int loop : loops) extent *= stage.loops[loop].extent.constant().value();
    }
    FW_ASSIGN_OR_RETURN(const int64_t bytes, ByteSize(access.dtype, dims));
    strides = DenseStrides(dims);
    if (!temporaries_.contains(access.value)) {
      FW_ASSIGN_OR_RETURN(temporaries_[access.value], Reserve(bytes));
    }
    return Source{Source::Kind::kTemporary, temporaries_[access.value]};
  }

  // Whether writing `output` could change what is read of `input`, were they one tensor. Within a
  // stage it cannot, if both are walked alike.
  bool Clobbers(const std::vector<Stage>& stages, size_t output, size_t input) const {
    const ValueId from = graph_.inputs()[input];
    const ValueId to = graph_.outputs()[output];
    if (graph_[from].type.dtype != graph_[to].type.dtype ||
        inputs_[input].dims != outputs_[output].dims ||
        inputs_[input].strides != outputs_[output].strides) {
      return false;
    }
    bool written = false;
    for (const Stage& stage : stages) {
      const auto store = std::ranges::find(stage.outputs, to, &Access::value);
      const bool stores = store != stage.outputs.end();
      for (const Access& load : stage.inputs) {
        if (load.value == from && (written || (stores && load.dims != store->dims))) return true;
      }
      written |= stores;
    }
    return false;
  }

  absl::Status PlanBackups(const std::vector<Stage>& stages) {
    for (size_t input = 0; input < inputs_.size(); ++input) {
      Backup backup{.input = input};
      for (size_t output = 0; output < outputs_.size(); ++output) {
        if (Clobbers(stages, output, input)) backup.outputs.push_back(output);
      }
      if (backup.outputs.empty()) continue;
      const int64_t size = SizeOf(graph_[graph_.inputs()[input]].type.dtype);
      backup.bytes = size;
      for (size_t d = 0; d < inputs_[input].dims.size(); ++d) {
        const int64_t reach = (inputs_[input].dims[d] - 1) * inputs_[input].strides[d] * size;
        backup.lowest += std::min<int64_t>(reach, 0);
        backup.bytes += std::abs(reach);
      }
      FW_ASSIGN_OR_RETURN(backup.offset, Reserve(backup.bytes));
      program_.backups.push_back(std::move(backup));
    }
    return absl::OkStatus();
  }

  const Graph& graph_;
  const KernelOptions& options_;
  const std::vector<TensorLayout> inputs_;
  std::vector<TensorLayout> outputs_;
  std::map<ValueId, int64_t> temporaries_;
  Program program_;
};

char* Bytes(const void* pointer) { return static_cast<char*>(const_cast<void*>(pointer)); }

}  // namespace

struct Kernel::Impl : Program {};

absl::StatusOr<Kernel> Kernel::Plan(const Graph& body, absl::Span<const TensorLayout> inputs,
                                    const KernelOptions& options) {
  if (inputs.size() != body.inputs().size()) {
    return Invalid("the body takes ", body.inputs().size(), " inputs, not ", inputs.size());
  }
  const StandardFloatMode mode;  // Constants are folded here.
  std::vector<TensorLayout> layouts;
  for (size_t i = 0; i < inputs.size(); ++i) {
    FW_ASSIGN_OR_RETURN(layouts.emplace_back(), Checked(body[body.inputs()[i]].type.dtype,
                                                        inputs[i].dims, inputs[i].strides));
  }
  FW_ASSIGN_OR_RETURN(const Graph graph, Specialize(body, inputs));
  FW_ASSIGN_OR_RETURN(Program program, ProgramPlanner(graph, std::move(layouts), options).Run());
  return Kernel(std::make_shared<const Impl>(Impl{std::move(program)}));
}

const std::vector<Ints>& Kernel::output_dims() const { return impl_->output_dims; }
size_t Kernel::workspace_bytes() const { return impl_->workspace_bytes; }
const std::vector<Tiling>& Kernel::tilings() const { return impl_->tilings; }

void Kernel::Run(absl::Span<const void* const> inputs, absl::Span<void* const> outputs,
                 void* workspace, Workers* workers) const {
  const Program& program = *impl_;
  if (program.stages.empty()) return;
  char* const start = Bytes(workspace) + -reinterpret_cast<uintptr_t>(workspace) % kCacheLine;
  char** const sources = reinterpret_cast<char**>(start);
  char** const tensors = sources + program.inputs;
  for (size_t i = 0; i < program.inputs; ++i) sources[i] = Bytes(inputs[i]);
  for (const Backup& backup : program.backups) {
    char*& source = sources[backup.input];
    if (std::ranges::none_of(backup.outputs, [&](size_t k) { return outputs[k] == source; }))
      continue;
    std::memcpy(start + backup.offset, source + backup.lowest, backup.bytes);
    source = start + backup.offset - backup.lowest;
  }
  for (const PlannedStage& stage : program.stages) {
    for (char** tensor = tensors; const auto [kind, index] : stage.sources) {
      *tensor++ = kind == Source::Kind::kInput      ? sources[index]
                  : kind == Source::Kind::kOutput   ? Bytes(outputs[index])
                  : kind == Source::Kind::kConstant ? Bytes(program.constants[index]->data())
                                                    : start + index;
    }
    RunStage(stage.plan, tensors, start + program.scratch_offset, workers);
  }
}

absl::StatusOr<std::vector<Tensor>> RunKernel(const Graph& body, absl::Span<const Tensor> inputs) {
  std::vector<TensorLayout> layouts;
  std::vector<const void*> sources;
  for (const Tensor& input : inputs) {
    const size_t i = layouts.size();
    if (i < body.inputs().size() && input.dtype() != body[body.inputs()[i]].type.dtype) {
      return Invalid("input ", i, " must be ", NameOf(body[body.inputs()[i]].type.dtype), ", not ",
                     NameOf(input.dtype()));
    }
    layouts.push_back({input.dims()});
    sources.push_back(input.data());
  }
  FW_ASSIGN_OR_RETURN(const Kernel kernel, Kernel::Plan(body, layouts));
  std::vector<Tensor> outputs;
  for (const Ints& dims : kernel.output_dims()) {
    outputs.emplace_back(body[body.outputs()[outputs.size()]].type.dtype, dims);
  }
  std::vector<void*> targets;
  for (Tensor& output : outputs) targets.push_back(output.data());
  std::vector<char> workspace(kernel.workspace_bytes());
  kernel.Run(sources, targets, workspace.data());
  return outputs;
}

}  // namespace fusewell::cpu
