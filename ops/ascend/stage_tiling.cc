#include "ops/ascend/stage_tiling.h"

#include <algorithm>
#include <string>

#include "graph/status.h"
#include "ops/ascend/schedule.h"
#include "ops/cann_types.h"

namespace fusewell::ascend {
namespace {

const Access& AccessOf(const Stage& stage, const Schedule::Operand& operand) {
  return (operand.is_output ? stage.outputs : stage.inputs)[operand.index];
}

absl::StatusOr<host::Nest> NestOf(const Stage& stage) {
  const Schedule schedule = ScheduleOf(stage);
  host::Nest nest{.reduces = schedule.reduces, .slots = schedule.slots};
  for (const Loop& loop : stage.loops) {
    const std::optional<int64_t> extent = loop.extent.constant();
    if (!extent) return Invalid("tiling needs a number for ", loop.extent.ToString());
    nest.loops.push_back({*extent, loop.reduced});
  }
  for (const Schedule::Operand& operand : schedule.operands) {
    const Access& access = AccessOf(stage, operand);
    // A dimension of extent 1 has no loop here, so none of them is broadcast.
    const host::Dims shape(access.dims.size());
    nest.operands.push_back({operand.is_output, operand.per_row, SizeOf(access.dtype),
                             host::StridesOf(shape, access.dims, nest.loops)});
  }
  nest.type_key = CannNumberOf(AccessOf(stage, schedule.operands.front()).dtype);
  return nest;
}

}  // namespace

std::vector<TmpBuffer> TmpBuffers(const Stage& stage) {
  const Schedule schedule = ScheduleOf(stage);
  int narrowest = 4;
  for (const Schedule::Operand& operand : schedule.operands) {
    if (!operand.per_row) narrowest = std::min(narrowest, SizeOf(AccessOf(stage, operand).dtype));
  }
  std::vector<TmpBuffer> buffers = host::TmpBuffersOf(schedule.slots, narrowest);
  std::erase_if(buffers, [](const TmpBuffer& buffer) { return buffer.size == 0; });
  return buffers;
}

absl::StatusOr<StageWork> WorkOf(const Stage& stage) {
  FW_ASSIGN_OR_RETURN(const host::Nest nest, NestOf(stage));
  std::string error;
  std::optional<host::Arrangement> arranged =
      host::Arrange(nest, DefaultPolicy(Family::kAscend910B), &error);
  if (!arranged) return Invalid(error);
  for (const std::vector<Access>* side : {&stage.inputs, &stage.outputs}) {
    arranged->work.has_bf16 |= std::ranges::count(*side, DType::kBF16, &Access::dtype) != 0;
  }
  return StageWork{arranged->work, arranged->policy};
}

absl::StatusOr<Tiling> TileStage(const Stage& stage, const Platform& platform) {
  FW_ASSIGN_OR_RETURN(const host::Nest nest, NestOf(stage));
  std::string error;
  const std::optional<host::Launch> launch =
      host::PlanLaunch(nest, platform, DefaultPolicy(platform.family), &error);
  if (!launch) return Invalid(error);
  return launch->tiling;
}

}  // namespace fusewell::ascend
