// The entry points of fusewell.h.
#include "plugin/c_api/fusewell.h"

#include <memory>
#include <string>
#include <vector>

#include "graph/status.h"
#include "ops/cann_types.h"
#include "ops/fused_node.h"
#include "plugin/c_api/boundary.h"
#include "plugin/c_api/executor.h"
#include "plugin/c_api/threads.h"

namespace fusewell::c_api {
namespace {

using Tensors = absl::Span<const fwTensor* const>;

absl::Status ClearResults(uint64_t* size, fwExecutor** executor) {
  if (executor != nullptr) *executor = nullptr;
  if (size != nullptr) *size = 0;
  if (size == nullptr) return IsNull("size");
  return executor == nullptr ? IsNull("executor") : absl::OkStatus();
}

absl::Status MakeExecutor(Call& call, uint64_t* size, fwExecutor** executor) {
  const int threads = ThreadCount();
  FW_ASSIGN_OR_RETURN(std::shared_ptr<const Plan> plan, PlanCall(call, threads));
  *executor = new fwExecutor(std::move(call), std::move(plan), threads);
  *size = (*executor)->workspace_bytes();
  return absl::OkStatus();
}

// `attributes` is called once the tensors are known to be sound.
fwStatus FirstPhase(std::string_view op, Tensors inputs, Tensors outputs, uint64_t* size,
                    fwExecutor** executor,
                    absl::FunctionRef<absl::StatusOr<Attributes>()> attributes) {
  return Guard(op, [&]() -> absl::Status {
    FW_RETURN_IF_ERROR(ClearResults(size, executor));
    Call call(*FindOp(op));
    FW_RETURN_IF_ERROR(call.Bind(inputs, outputs));
    FW_ASSIGN_OR_RETURN(call.attributes, attributes());
    return MakeExecutor(call, size, executor);
  });
}

absl::Status Execute(void* workspace, uint64_t size, fwExecutor* executor) {
  if (executor == nullptr) return IsNull("executor");
  if (workspace == nullptr && size != 0) return IsNull("workspace");
  if (size < executor->workspace_bytes()) {
    return Invalid("the workspace has ", size, " bytes and needs ", executor->workspace_bytes());
  }
  executor->Run(workspace);
  if (!executor->repeatable) delete executor;
  return absl::OkStatus();
}

fwStatus SecondPhase(std::string_view op, void* workspace, uint64_t size, fwExecutor* executor) {
  return Guard(op, [&] {
    if (executor != nullptr && executor->op().name != op) {
      return Invalid("the executor was planned for ", executor->op().name);
    }
    return Execute(workspace, size, executor);
  });
}

Ints TileOf(const fwTensor* x, const int64_t* tile) {
  return tile == nullptr ? Ints{} : Ints(tile, tile + x->rank);
}

absl::StatusOr<Ints> AxesOf(const int64_t* axes, int32_t count) {
  if (axes == nullptr && count > 0) return IsNull("axes");
  if (count < 0 || count > FW_MAX_RANK) {
    return Invalid("axis_count must be from 0 to ", int{FW_MAX_RANK}, ", not ", count);
  }
  return Ints(axes, axes + count);
}

std::string TypeName(const fwTensor* tensor) {
  return std::string(NameOf(DTypeOfCannNumber(tensor->dtype)));
}

absl::StatusOr<std::vector<const fwTensor*>> EachOf(std::string_view name, const fwTensor* tensors,
                                                    int32_t count) {
  if (tensors == nullptr && count > 0) return IsNull(name);
  if (count < 0) return Invalid("the number of ", name, " is negative");
  std::vector<const fwTensor*> each(count);
  for (int32_t i = 0; i < count; ++i) each[i] = tensors + i;
  return each;
}

}  // namespace
}  // namespace fusewell::c_api

using namespace fusewell;         // NOLINT(google-build-using-namespace)
using namespace fusewell::c_api;  // NOLINT(google-build-using-namespace)

const char* fwGetVersion() { return FUSEWELL_VERSION; }
const char* fwGetLastError() { return LastError(); }
int32_t fwGetThreadCount() { return ThreadCount(); }

fwStatus fwSetThreadCount(int32_t count) {
  return Guard("fwSetThreadCount", [&] { return SetThreadCount(count); });
}

fwStatus fwExecute(void* workspace, uint64_t size, fwExecutor* executor) {
  return Guard("fwExecute", [&] { return Execute(workspace, size, executor); });
}

fwStatus fwSetExecutorRepeatable(fwExecutor* executor) {
  return Guard("fwSetExecutorRepeatable", [&] {
    if (executor == nullptr) return IsNull("executor");
    executor->repeatable = true;
    return absl::OkStatus();
  });
}

fwStatus fwSetExecutorAddresses(fwExecutor* executor, const void* const* inputs,
                                void* const* outputs) {
  return Guard("fwSetExecutorAddresses", [&] {
    return executor == nullptr ? IsNull("executor") : executor->SetAddresses(inputs, outputs);
  });
}

fwStatus fwDestroyExecutor(fwExecutor* executor) {
  delete executor;
  return FW_SUCCESS;
}

fwStatus fwSoftmaxGetWorkspaceSize(const fwTensor* x, int64_t axis, const int64_t* tile,
                                   const fwTensor* y, uint64_t* size, fwExecutor** executor) {
  return FirstPhase("Softmax", {x}, {y}, size, executor,
                    [&] { return Attributes{{"axis", axis}, {"tile", TileOf(x, tile)}}; });
}
fwStatus fwSoftmax(void* workspace, uint64_t size, fwExecutor* executor) {
  return SecondPhase("Softmax", workspace, size, executor);
}

fwStatus fwLogSoftmaxGetWorkspaceSize(const fwTensor* x, int64_t axis, const int64_t* tile,
                                      const fwTensor* y, uint64_t* size, fwExecutor** executor) {
  return FirstPhase("LogSoftmax", {x}, {y}, size, executor,
                    [&] { return Attributes{{"axis", axis}, {"tile", TileOf(x, tile)}}; });
}
fwStatus fwLogSoftmax(void* workspace, uint64_t size, fwExecutor* executor) {
  return SecondPhase("LogSoftmax", workspace, size, executor);
}

fwStatus fwLogSumExpGetWorkspaceSize(const fwTensor* x, const int64_t* axes, int32_t axis_count,
                                     int32_t keepdims, const fwTensor* y, uint64_t* size,
                                     fwExecutor** executor) {
  return FirstPhase("LogSumExp", {x}, {y}, size, executor, [&]() -> absl::StatusOr<Attributes> {
    FW_ASSIGN_OR_RETURN(const Ints list, AxesOf(axes, axis_count));
    return Attributes{{"axes", list}, {"keepdims", keepdims != 0}};
  });
}
fwStatus fwLogSumExp(void* workspace, uint64_t size, fwExecutor* executor) {
  return SecondPhase("LogSumExp", workspace, size, executor);
}

fwStatus fwWelfordGetWorkspaceSize(const fwTensor* x, const int64_t* axes, int32_t axis_count,
                                   int32_t keepdims, double correction, const fwTensor* mean,
                                   const fwTensor* variance, uint64_t* size,
                                   fwExecutor** executor) {
  return FirstPhase("Welford", {x}, {mean, variance}, size, executor,
                    [&]() -> absl::StatusOr<Attributes> {
                      FW_ASSIGN_OR_RETURN(const Ints list, AxesOf(axes, axis_count));
                      return Attributes{{"axes", list},
                                        {"keepdims", keepdims != 0},
                                        {"correction", correction},
                                        {"dtype", TypeName(mean)}};
                    });
}
fwStatus fwWelford(void* workspace, uint64_t size, fwExecutor* executor) {
  return SecondPhase("Welford", workspace, size, executor);
}

fwStatus fwLayerNormGetWorkspaceSize(const fwTensor* x, const fwTensor* scale, const fwTensor* bias,
                                     int64_t axis, double epsilon, const fwTensor* y,
                                     const fwTensor* mean, const fwTensor* rstd, uint64_t* size,
                                     fwExecutor** executor) {
  return FirstPhase("LayerNorm", {x, scale, bias}, {y, mean, rstd}, size, executor,
                    [&] { return Attributes{{"axis", axis}, {"epsilon", epsilon}}; });
}
fwStatus fwLayerNorm(void* workspace, uint64_t size, fwExecutor* executor) {
  return SecondPhase("LayerNorm", workspace, size, executor);
}

fwStatus fwAddLayerNormGetWorkspaceSize(const fwTensor* x, const fwTensor* residual,
                                        const fwTensor* scale, const fwTensor* bias, int64_t axis,
                                        double epsilon, const fwTensor* y, const fwTensor* sum,
                                        const fwTensor* mean, const fwTensor* rstd, uint64_t* size,
                                        fwExecutor** executor) {
  return FirstPhase("AddLayerNorm", {x, residual, scale, bias}, {y, sum, mean, rstd}, size,
                    executor, [&] { return Attributes{{"axis", axis}, {"epsilon", epsilon}}; });
}
fwStatus fwAddLayerNorm(void* workspace, uint64_t size, fwExecutor* executor) {
  return SecondPhase("AddLayerNorm", workspace, size, executor);
}

fwStatus fwRMSNormGetWorkspaceSize(const fwTensor* x, const fwTensor* scale, int64_t axis,
                                   double epsilon, const fwTensor* y, const fwTensor* rstd,
                                   uint64_t* size, fwExecutor** executor) {
  return FirstPhase("RMSNorm", {x, scale}, {y, rstd}, size, executor,
                    [&] { return Attributes{{"axis", axis}, {"epsilon", epsilon}}; });
}
fwStatus fwRMSNorm(void* workspace, uint64_t size, fwExecutor* executor) {
  return SecondPhase("RMSNorm", workspace, size, executor);
}

fwStatus fwGroupNormGetWorkspaceSize(const fwTensor* x, const fwTensor* scale, const fwTensor* bias,
                                     int64_t groups, double epsilon, const fwTensor* y,
                                     uint64_t* size, fwExecutor** executor) {
  return FirstPhase("GroupNorm", {x, scale, bias}, {y}, size, executor,
                    [&] { return Attributes{{"groups", groups}, {"epsilon", epsilon}}; });
}
fwStatus fwGroupNorm(void* workspace, uint64_t size, fwExecutor* executor) {
  return SecondPhase("GroupNorm", workspace, size, executor);
}

fwStatus fwL2NormGetWorkspaceSize(const fwTensor* x, int64_t axis, double epsilon,
                                  const fwTensor* y, uint64_t* size, fwExecutor** executor) {
  return FirstPhase("L2Norm", {x}, {y}, size, executor,
                    [&] { return Attributes{{"axis", axis}, {"epsilon", epsilon}}; });
}
fwStatus fwL2Norm(void* workspace, uint64_t size, fwExecutor* executor) {
  return SecondPhase("L2Norm", workspace, size, executor);
}

fwStatus fwWelfordUpdateGetWorkspaceSize(const fwTensor* x, const fwTensor* mean,
                                         const fwTensor* m2, const fwTensor* count, int64_t length,
                                         const fwTensor* new_mean, const fwTensor* new_m2,
                                         uint64_t* size, fwExecutor** executor) {
  return FirstPhase("WelfordUpdate", {x, mean, m2, count}, {new_mean, new_m2}, size, executor,
                    [&] { return Attributes{{"length", length}}; });
}
fwStatus fwWelfordUpdate(void* workspace, uint64_t size, fwExecutor* executor) {
  return SecondPhase("WelfordUpdate", workspace, size, executor);
}

fwStatus fwWelfordFinalizeGetWorkspaceSize(const fwTensor* mean, const fwTensor* m2,
                                           const fwTensor* counts, int64_t head_count,
                                           int64_t head_length, int64_t tail_count,
                                           double correction, const fwTensor* total_mean,
                                           const fwTensor* variance, uint64_t* size,
                                           fwExecutor** executor) {
  return FirstPhase("WelfordFinalize", {mean, m2, counts}, {total_mean, variance}, size, executor,
                    [&] {
                      return Attributes{{"head_count", head_count},
                                        {"head_length", head_length},
                                        {"tail_count", tail_count},
                                        {"correction", correction}};
                    });
}
fwStatus fwWelfordFinalize(void* workspace, uint64_t size, fwExecutor* executor) {
  return SecondPhase("WelfordFinalize", workspace, size, executor);
}

fwStatus fwAcosGetWorkspaceSize(const fwTensor* x, const fwTensor* y, uint64_t* size,
                                fwExecutor** executor) {
  return FirstPhase("Acos", {x}, {y}, size, executor, [] { return Attributes{}; });
}
fwStatus fwAcos(void* workspace, uint64_t size, fwExecutor* executor) {
  return SecondPhase("Acos", workspace, size, executor);
}

fwStatus fwAtanGradGetWorkspaceSize(const fwTensor* x, const fwTensor* dy, const fwTensor* dx,
                                    uint64_t* size, fwExecutor** executor) {
  return FirstPhase("AtanGrad", {x, dy}, {dx}, size, executor, [] { return Attributes{}; });
}
fwStatus fwAtanGrad(void* workspace, uint64_t size, fwExecutor* executor) {
  return SecondPhase("AtanGrad", workspace, size, executor);
}

fwStatus fwLogAddExpGetWorkspaceSize(const fwTensor* a, const fwTensor* b, double base,
                                     double scale, double shift, const fwTensor* y, uint64_t* size,
                                     fwExecutor** executor) {
  return FirstPhase("LogAddExp", {a, b}, {y}, size, executor, [&] {
    return Attributes{{"base", base}, {"scale", scale}, {"shift", shift}, {"dtype", TypeName(y)}};
  });
}
fwStatus fwLogAddExp(void* workspace, uint64_t size, fwExecutor* executor) {
  return SecondPhase("LogAddExp", workspace, size, executor);
}

fwStatus fwProgramGetWorkspaceSize(const char* program, const fwTensor* inputs, int32_t input_count,
                                   const fwTensor* outputs, int32_t output_count, uint64_t* size,
                                   fwExecutor** executor) {
  return Guard(kFusedRegion, [&]() -> absl::Status {
    FW_RETURN_IF_ERROR(ClearResults(size, executor));
    if (program == nullptr) return IsNull("program");
    FW_ASSIGN_OR_RETURN(const auto each_input, EachOf("inputs", inputs, input_count));
    FW_ASSIGN_OR_RETURN(const auto each_output, EachOf("outputs", outputs, output_count));
    Call call(*FindOp(kFusedRegion));
    FW_RETURN_IF_ERROR(call.Bind(each_input, each_output));
    call.attributes.emplace(kProgramAttribute, std::string(program));
    return MakeExecutor(call, size, executor);
  });
}
fwStatus fwProgram(void* workspace, uint64_t size, fwExecutor* executor) {
  return SecondPhase(kFusedRegion, workspace, size, executor);
}
