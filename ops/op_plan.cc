#include "ops/op_plan.h"

#include <algorithm>
#include <string>

#include "graph/status.h"
#include "ops/ascend/stage_tiling.h"
#include "ops/cann_types.h"
#include "ops/cpu/kernel.h"
#include "ops/lower.h"
#include "ops/tmp_buffers.h"

namespace fusewell {
namespace {

Tile WholeOf(const Stage& stage) {
  const bool reduces = std::ranges::any_of(stage.loops, &Loop::reduced);
  Tile whole = {1, 1};
  for (const Loop& loop : stage.loops) {
    (loop.reduced || !reduces ? whole.cols : whole.rows) *= loop.extent.constant().value_or(0);
  }
  return whole;
}

absl::StatusOr<int64_t> BytesOf(const std::vector<TmpBuffer>& buffers, Tile tile) {
  Expr total;
  for (const TmpBuffer& buffer : buffers) total = total + buffer.size;
  if (auto bytes = total.Evaluate({{kRows, tile.rows}, {kCols, tile.cols}})) return *bytes;
  return Invalid("the size of the tmp buffers overflows 64 bits");
}

absl::StatusOr<Tiling> Tiled(const Work& work, const Platform& platform, const Policy& policy) {
  std::string error;
  if (std::optional<Tiling> tiling = TileWork(work, platform, policy, &error)) return *tiling;
  return Invalid(error);
}

class Planner {
 public:
  Planner(const OpDef& op, const OpBody& body, const Platform& platform)
      : op_(op), body_(body.graph), wish_(body.wish), platform_(platform) {}

  absl::StatusOr<OpPlan> Run() && {
    FW_RETURN_IF_ERROR(CheckSizes());
    FW_ASSIGN_OR_RETURN(const std::vector<Stage> stages, Lower(body_));
    if (stages.empty()) {
      FW_RETURN_IF_ERROR(PlanNothing());
    } else if (platform_.family == Family::kCpu) {
      FW_RETURN_IF_ERROR(PlanCpu(stages));
    } else {
      for (const Stage& stage : stages) FW_RETURN_IF_ERROR(PlanAscend(stage));
    }
    return std::move(plan_);
  }

 private:
  absl::Status CheckSizes() const {
    for (ValueId value = 0; value < body_.size(); ++value) {
      const Type& type = body_[value].type;
      const std::optional<Ints> dims = StaticDims(type);
      if (!dims) return Invalid("the shape ", ToString(type), " is not static");
      FW_RETURN_IF_ERROR(ByteSize(type.dtype, *dims).status());
    }
    return absl::OkStatus();
  }

  // The first input that is not a scalar, else the first.
  const Type& MainInput() const {
    const auto found = std::ranges::find_if(
        body_.inputs(), [&](ValueId input) { return body_[input].type.shape != Shape{}; });
    return body_[found != body_.inputs().end() ? *found : body_.inputs().front()].type;
  }

  void Add(StagePlan stage, int64_t tmp_bytes) {
    plan_.block_dim = std::max(plan_.block_dim, stage.tiling.cores);
    plan_.fast_bytes = std::max(plan_.fast_bytes, stage.tiling.fast_bytes);
    plan_.tmp_bytes = std::max(plan_.tmp_bytes, tmp_bytes);
    plan_.workspace_bytes = std::max(plan_.workspace_bytes, stage.tiling.workspace_bytes);
    plan_.stages.push_back(std::move(stage));
  }

  // A device still launches one core, and still lacks a type.
  absl::Status PlanNothing() {
    Work work;
    for (const ValueId input : body_.inputs()) {
      work.has_bf16 |= body_[input].type.dtype == DType::kBF16;
    }
    if (!body_.inputs().empty()) work.type_key = CannNumberOf(MainInput().dtype);
    FW_ASSIGN_OR_RETURN(const Tiling tiling, Tiled(work, platform_, {}));
    Add({.tiling = tiling}, 0);
    return absl::OkStatus();
  }

  absl::Status PlanCpu(const std::vector<Stage>& stages) {
    std::vector<cpu::TensorLayout> layouts;
    for (const ValueId input : body_.inputs()) {
      layouts.push_back({StaticDims(body_[input].type).value_or(Ints())});
    }
    const cpu::KernelOptions options{.threads = static_cast<int>(platform_.cores), .tile = wish_};
    FW_ASSIGN_OR_RETURN(const cpu::Kernel kernel, cpu::Kernel::Plan(body_, layouts, options));
    FW_ASSERT(kernel.tilings().size() == stages.size());
    for (size_t i = 0; i < stages.size(); ++i) {
      StagePlan stage{WholeOf(stages[i]), TmpBuffersOf(stages[i], Family::kCpu),
                      kernel.tilings()[i]};
      FW_ASSIGN_OR_RETURN(const int64_t tmp_bytes, BytesOf(stage.tmp_buffers, stage.whole));
      Add(std::move(stage), tmp_bytes);
    }
    plan_.workspace_bytes = static_cast<int64_t>(kernel.workspace_bytes());
    return absl::OkStatus();
  }

  absl::Status PlanAscend(const Stage& stage) {
    StagePlan plan{WholeOf(stage), TmpBuffersOf(stage, platform_.family)};
    if (op_.is_fused() && platform_.has_padded_copy) {
      // `emit-ascend` writes a package for it, so this must be that package's tiling.
      FW_ASSIGN_OR_RETURN(plan.tiling, ascend::TileStage(stage, platform_));
      FW_ASSIGN_OR_RETURN(const int64_t tmp_bytes, BytesOf(plan.tmp_buffers, plan.whole));
      Add(std::move(plan), tmp_bytes);
      return absl::OkStatus();
    }
    FW_ASSIGN_OR_RETURN(ascend::StageWork job, ascend::WorkOf(stage));
    Work& work = job.work;
    work.wish = wish_;
    // A segment leaves one block for each statistic.
    work.partial_bytes =
        platform_.block_bytes *
        std::ranges::count(stage.program.code, OpKind::kReduce,
                           [](const Instruction& step) { return KindOf(step.op); });
    if (op_.tune != nullptr) op_.tune(job.policy, MainInput().dtype);
    std::vector<TmpBuffer> for_whole = plan.tmp_buffers;
    // CANN's calls take whole rows that lie side by side. Anything else is our own kernel's work.
    if (op_.ascend_tmp != nullptr && !work.transposed) {
      if (work.reduces && !work.streamed_tmp) work.streamed_tmp = work.tmp;
      if (!work.reduces) work.streamed_tmp.reset();
      // Only our own kernel reads past its last operand.
      std::erase_if(work.queues, [](const Queue& q) { return q.holds == Queue::Holds::kScalar; });
      const Type tile = {MainInput().dtype, Shape{Expr::Symbol(kRows), Expr::Symbol(kCols)}};
      plan.tmp_buffers = work.tmp = op_.ascend_tmp(tile, platform_.family);
      for_whole = op_.ascend_tmp(MainInput(), platform_.family);
    }
    FW_ASSIGN_OR_RETURN(plan.tiling, Tiled(work, platform_, job.policy));
    FW_ASSIGN_OR_RETURN(const int64_t tmp_bytes, BytesOf(for_whole, plan.whole));
    Add(std::move(plan), tmp_bytes);
    return absl::OkStatus();
  }

  const OpDef& op_;
  const Graph& body_;
  const Tile wish_;
  const Platform& platform_;
  OpPlan plan_;
};

}  // namespace

absl::StatusOr<OpPlan> PlanOp(const OpDef& op, absl::Span<const std::optional<Type>> inputs,
                              const Attributes& attributes, const Platform& platform) {
  FW_ASSIGN_OR_RETURN(const OpBody body, BodyOf(op, inputs, attributes));
  absl::StatusOr<OpPlan> plan = Planner(op, body, platform).Run();
  return plan.ok() ? plan : Invalid(op.name, ": ", plan.status().message());
}

}  // namespace fusewell
