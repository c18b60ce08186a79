#include "ops/cpu/overlap.h"

#include <algorithm>
#include <functional>

namespace fusewell::cpu {
namespace {

int Intern(Routine& routine, const Operand& operand) {
  const auto found = std::ranges::find(routine.operands, operand);
  if (found != routine.operands.end()) return static_cast<int>(found - routine.operands.begin());
  routine.operands.push_back(operand);
  return static_cast<int>(routine.operands.size()) - 1;
}

}  // namespace

void Pipeline(Routine& routine, const std::vector<int>& lags, int bases) {
  Sweep fused{.when = kWholeTurn};
  for (size_t k = 0; k < lags.size(); ++k) {
    Sweep& sweep = routine.sweeps[k];
    sweep.when = OnlySweep(k) | (sweep.per_row ? kWholeTurn : 0);
    fused.cost += sweep.cost;
    const int before = static_cast<int>(fused.code.size());
    for (Action& action : sweep.code) {
      if (action.operand >= 0) {
        Operand operand = routine.operands[action.operand];
        operand.base += (lags.back() - lags[k]) * bases;
        action.operand = Intern(routine, operand);
      }
      if (sweep.per_row) continue;
      for (int& arg : fused.code.emplace_back(action).args) arg = arg < 0 ? arg : arg + before;
    }
  }
  routine.sweeps.push_back(std::move(fused));
}

bool AddStreaming(Routine& routine, const std::vector<int>& outputs, int64_t alignment) {
  const auto last = std::find_if(routine.sweeps.rbegin(), routine.sweeps.rend(),
                                 [](const Sweep& sweep) { return !sweep.per_row; });
  if (last == routine.sweeps.rend()) return false;
  const bool shifts = alignment == kFloatBytes;
  if (!shifts && !routine.across_rows && routine.cols > 0 && routine.cols % kMaxLanes != 0)
    return false;

  const Axis vector_axis = routine.across_rows ? kRow : kCol;
  std::vector<Action*> stores;
  for (Action& action : last->code) {
    if (action.code != Code::kStore) continue;
    const Operand& operand = routine.operands[action.operand];
    if (std::ranges::count(outputs, operand.base) == 0 || operand.dtype == DType::kBool) continue;
    if (shifts && operand.dtype != DType::kF32) return false;
    for (const Axis axis : {kRow, kLine, kCol}) {
      if (axis != vector_axis && operand.strides[axis] % alignment != 0) return false;
    }
    stores.push_back(&action);
  }
  for (Action* store : stores) {
    Operand operand = routine.operands[store->operand];
    operand.streamed_bytes = alignment;
    store->operand = Intern(routine, operand);
  }
  return !stores.empty();
}

void AddPrefetch(Routine& routine, Operand operand, int64_t cols) {
  std::vector<Sweep*> sweeps;
  for (Sweep& sweep : routine.sweeps) {
    if (!sweep.per_row && (sweep.when & kWholeTurn) != 0) sweeps.push_back(&sweep);
  }
  std::ranges::stable_sort(sweeps, std::greater(), &Sweep::cost);
  int rest = 0;
  for (const Sweep* sweep : sweeps) rest += sweep->cost;
  // Each takes all that is left, or half of it by moving at half the pace.
  for (int64_t& pace = operand.strides[kCol]; Sweep* sweep : sweeps) {
    rest -= sweep->cost;
    const bool takes_all = cols == 0 || pace == 1 || sweep->cost > 2 * rest;
    if (!takes_all) pace /= 2;
    sweep->code.push_back({.code = Code::kPrefetch, .operand = Intern(routine, operand)});
    if (takes_all) break;
    operand.offset += cols * pace;
  }
}

}  // namespace fusewell::cpu
