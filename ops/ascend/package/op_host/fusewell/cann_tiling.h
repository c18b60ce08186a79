// The tiling callbacks of every op.
#pragma once

#include <functional>
#include <numeric>

#include "cann_call.h"
#include "tiling/platform/platform_ascendc.h"

namespace fusewell::host {

// A graph with dynamic shapes is tiled where the platform can no longer be asked.
struct CompileInfo {
  int64_t cores = 0;
  int64_t ub_bytes = 0;
};

inline CompileInfo AskPlatform(fe::PlatFormInfos* info) {
  const platform_ascendc::PlatformAscendC soc(info);
  uint64_t bytes = 0;
  soc.GetCoreMemSize(platform_ascendc::CoreMemType::UB, bytes);
  // CANN holds back the top 256 bytes. They lie in the 8 KiB that AscendPlatform takes off.
  return {soc.GetCoreNumAiv(), static_cast<int64_t>((bytes + 1023) / 1024 * 1024)};
}

inline ge::graphStatus ParseCompileInfo(gert::TilingParseContext* context) {
  auto* info = context->GetCompiledInfo<CompileInfo>();
  if (info == nullptr || context->GetPlatformInfo() == nullptr) return ge::GRAPH_FAILED;
  *info = AskPlatform(context->GetPlatformInfo());
  return ge::GRAPH_SUCCESS;
}

inline CompileInfo CompileInfoOf(const gert::TilingContext& context) {
  if (context.GetPlatformInfo() != nullptr) return AskPlatform(context.GetPlatformInfo());
  const auto* parsed = context.GetCompileInfo<CompileInfo>();
  return parsed != nullptr ? *parsed : CompileInfo();
}

inline ge::graphStatus TileCall(const Operator& op, gert::TilingContext& context) {
  const CompileInfo soc = CompileInfoOf(context);
  if (soc.cores < 1) return Report(op, "the platform is not known");
  const std::optional<Call> call = ReadCall(op, context);
  if (!call) return Report(op, "an input or an attribute is missing");
  Dims element_bytes;
  for (size_t i = 0; i < op.inputs + op.outputs; ++i) {
    const auto* desc =
        i < op.inputs ? context.GetInputDesc(i) : context.GetOutputDesc(i - op.inputs);
    if (desc == nullptr) return Report(op, "an input or an output is missing");
    element_bytes.push_back(ge::GetSizeByDataType(desc->GetDataType()));
  }

  std::string error;
  const Platform platform = AscendPlatform("this SoC", op.family, soc.cores, soc.ub_bytes);
  const std::optional<Plan> plan = PlanCall(op, *call, element_bytes, platform, &error);
  if (!plan) return Report(op, error);
  // Through aclnn the caller chooses the outputs' shapes.
  const auto count = [](const Dims& dims) {
    return std::accumulate(dims.begin(), dims.end(), uint64_t{1}, std::multiplies<uint64_t>());
  };
  for (size_t i = 0; i < op.outputs; ++i) {
    const gert::StorageShape* shape = context.GetOutputShape(i);
    if (shape == nullptr || count(DimsOf(*shape)) != count(plan->output_shapes[i])) {
      return Report(op, "output " + std::to_string(i) + " must have " +
                            std::to_string(count(plan->output_shapes[i])) + " elements");
    }
  }

  auto* data = context.GetTilingData<device::TilingData>();
  size_t* workspace = context.GetWorkspaceSizes(1);
  if (data == nullptr || workspace == nullptr) return Report(op, "there is no room for the tiling");
  *data = plan->launch.data;
  workspace[0] = static_cast<size_t>(plan->launch.tiling.workspace_bytes);
  context.SetTilingKey(static_cast<uint64_t>(plan->key));
  // Cores that wait for each other must all be started at once.
  if (data->segments > 1) context.SetScheduleMode(1);
  return context.SetBlockDim(static_cast<uint32_t>(plan->launch.tiling.cores));
}

}  // namespace fusewell::host
