#include "plugin/c_api/plan.h"

#include <algorithm>
#include <string>
#include <type_traits>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "graph/status.h"
#include "graph/text.h"
#include "ops/fused_node.h"

namespace fusewell::c_api {
namespace {

constexpr size_t kMostKeptPlans = 256;

// Text without a version is in the newest one.
absl::StatusOr<std::string> Versioned(std::string_view program) {
  const std::string_view head = program.substr(0, program.find(';'));
  if (head.size() > 1 && head[0] == 'v' &&
      std::ranges::all_of(head.substr(1), absl::ascii_isdigit)) {
    return std::string(program);
  }
  FW_ASSIGN_OR_RETURN(const Graph body, ParseGraph(program));
  return EncodeProgram(body);
}

absl::StatusOr<OpBody> BodyFor(const Call& call) {
  std::vector<std::optional<Type>> types;
  for (const Argument& input : call.inputs()) {
    types.resize(input.port);
    types.emplace_back(Type{input.view.dtype, ShapeOf(input.view.Dims())});
  }
  if (call.op.is_fused()) {
    FW_ASSIGN_OR_RETURN(const std::string program, Versioned(*ProgramOf(call.attributes)));
    return BodyOf(call.op, types, {{std::string(kProgramAttribute), program}});
  }
  std::vector<bool> wanted(call.op.outputs.size());
  for (const Argument& output : call.outputs()) wanted[output.port] = true;
  return BodyOf(call.op, types, call.attributes, wanted);
}

absl::Status CheckOutputs(const Call& call, const Graph& body) {
  if (body.outputs().size() != call.outputs().size()) {
    return Invalid("the program has ", body.outputs().size(), " outputs, not ",
                   call.outputs().size());
  }
  for (size_t i = 0; i < body.outputs().size(); ++i) {
    const Argument& output = call.outputs()[i];
    const Type given = {output.view.dtype, ShapeOf(output.view.Dims())};
    if (const Type& result = body[body.outputs()[i]].type; given != result) {
      return Invalid(call.NameOf(output), " must be ", ToString(result), ", not ", ToString(given));
    }
    if (OverlapsItself(output.view)) {
      return Invalid("the strides of ", call.NameOf(output), " make its elements overlap");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<cpu::Kernel> PlanCopy(const View& to, int threads) {
  Graph copy;
  copy.AddOutput(copy.AddInput({to.dtype}));
  return cpu::Kernel::Plan(copy, {{to.Dims()}},
                           {.threads = threads, .output_strides = {to.Strides()}});
}

absl::StatusOr<Plan> MakePlan(const Call& call, const Call::Places& clobbering, int threads) {
  FW_ASSIGN_OR_RETURN(const OpBody body, BodyFor(call));
  FW_RETURN_IF_ERROR(CheckOutputs(call, body.graph));
  Plan plan;
  if (std::ranges::all_of(call.outputs(), &View::empty, &Argument::view)) return plan;
  auto make_room_for = [&](const cpu::Kernel& kernel) {
    plan.workspace_bytes = std::max(plan.workspace_bytes, kernel.workspace_bytes());
    for (const Tiling& tiling : kernel.tilings()) plan.is_parallel |= tiling.cores > 1;
  };

  std::vector<cpu::TensorLayout> inputs;
  for (const Argument& input : call.inputs()) {
    inputs.push_back({input.view.Dims(), input.view.Strides()});
  }
  cpu::KernelOptions options{.threads = threads};
  options.tile = body.wish;
  for (const Argument& output : call.outputs()) {
    options.output_strides.push_back(output.view.Strides());
  }
  for (const size_t place : clobbering) {
    FW_ASSIGN_OR_RETURN(cpu::Kernel copy, PlanCopy(call.arguments[place].view, threads));
    make_room_for(copy);
    plan.detours.push_back({place - call.input_count, 0, std::move(copy)});
    options.output_strides[plan.detours.back().output].clear();
  }
  FW_ASSIGN_OR_RETURN(plan.kernel, cpu::Kernel::Plan(body.graph, inputs, options));
  make_room_for(*plan.kernel);

  for (Plan::Detour& detour : plan.detours) {
    const View& view = call.outputs()[detour.output].view;
    FW_ASSIGN_OR_RETURN(const int64_t bytes, ByteSize(view.dtype, view.Dims()));
    detour.offset = (plan.workspace_bytes / Plan::kCacheLine + 1) * Plan::kCacheLine;
    plan.workspace_bytes = detour.offset + bytes + Plan::kCacheLine;
  }
  return plan;
}

// Bytes that differ whenever the plans may.
class Key {
 public:
  void Describe(const Call& call, const Call::Places& clobbering, int threads) {
    bytes_.clear();
    Add(reinterpret_cast<uintptr_t>(&call.op));
    Add(threads);
    Add(clobbering);
    // An entry point always gives the same attributes, so their names are left out.
    for (const auto& [name, value] : call.attributes) {
      std::visit([&](const auto& held) { Add(held); }, value);
    }
    Add(call.input_count);
    for (const Argument& argument : call.arguments) {
      const View& view = argument.view;
      Add(argument.port);
      Add(view.dtype);
      Add(absl::MakeSpan(view.dims.data(), view.rank));
      Add(absl::MakeSpan(view.strides.data(), view.rank));
    }
  }

  const std::string& bytes() const { return bytes_; }

 private:
  template <typename T>
  void Add(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (requires { requires std::is_scalar_v<typename T::value_type>; }) {
      Add(value.size());
      bytes_.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
    } else {
      FW_ASSERT(!"an entry point gives a tensor or a list of strings as an attribute");
    }
  }

  std::string bytes_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const Plan>> PlanCall(const Call& call, int threads) {
  thread_local Key key;
  thread_local absl::flat_hash_map<std::string, std::shared_ptr<const Plan>> kept;

  FW_ASSIGN_OR_RETURN(const Call::Places clobbering, call.FindClobbering());
  key.Describe(call, clobbering, threads);
  if (const auto found = kept.find(key.bytes()); found != kept.end()) return found->second;

  FW_ASSIGN_OR_RETURN(Plan plan, MakePlan(call, clobbering, threads));
  auto shared = std::make_shared<const Plan>(std::move(plan));
  if (kept.size() == kMostKeptPlans) kept.clear();
  return kept[key.bytes()] = std::move(shared);
}

}  // namespace fusewell::c_api
