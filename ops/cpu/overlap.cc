#include "ops/cpu/overlap.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace fusewell::cpu {
namespace {

constexpr uint32_t kEveryVersion = kOrdinaryStores | kStreamedQuads | kStreamedLines;

int Intern(Routine& routine, const Operand& operand) {
  const auto found = std::ranges::find(routine.operands, operand);
  if (found != routine.operands.end()) return static_cast<int>(found - routine.operands.begin());
  routine.operands.push_back(operand);
  return static_cast<int>(routine.operands.size()) - 1;
}

// A rough count of the instructions.
int CostOf(const Sweep& sweep) {
  int cost = 0;
  for (const Action& action : sweep.code) {
    cost += IsCostly(action.code) ? 10 : 1;
  }
  return cost;
}

}  // namespace

void Pipeline(Routine& routine, const std::vector<int>& lags, int bases) {
  Sweep fused{.when = kEveryVersion};
  for (size_t k = 0; k < lags.size(); ++k) {
    Sweep& sweep = routine.sweeps[k];
    sweep.when = OnlySweep(k) | (sweep.per_row ? kEveryVersion : 0);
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

uint32_t AddStreaming(Routine& routine, const std::vector<int>& outputs) {
  size_t last = routine.sweeps.size() - 1;
  while (last > 0 && routine.sweeps[last].per_row) --last;
  const Axis vector_axis = routine.across_rows ? kRow : kCol;
  int64_t alignment = routine.sweeps[last].per_row ? 0 : kCacheLine;
  std::vector<size_t> stores;
  for (size_t i = 0; i < routine.sweeps[last].code.size(); ++i) {
    const Action& action = routine.sweeps[last].code[i];
    if (action.code != Code::kStore) continue;
    const Operand& operand = routine.operands[action.operand];
    if (std::ranges::count(outputs, operand.base) == 0 || operand.dtype == DType::kBool) continue;
    stores.push_back(i);
    for (const Axis axis : {kRow, kLine, kCol}) {
      if (axis != vector_axis) alignment = std::gcd(alignment, operand.strides[axis]);
    }
  }
  // A cache line that is streamed in part and stored in part, or left unfinished, is slow.
  const bool ragged = !routine.across_rows && routine.cols > 0 && routine.cols % kMaxLanes != 0;
  if (stores.empty() || ragged) return kOrdinaryStores;

  uint32_t versions = kOrdinaryStores;
  for (const auto& [version, bytes] :
       {std::pair{kStreamedQuads, kQuadBytes}, {kStreamedLines, kCacheLine}}) {
    if (alignment < bytes || (routine.across_rows && version == kStreamedQuads)) continue;
    Sweep sweep = routine.sweeps[last];
    sweep.when = version;
    for (const size_t i : stores) {
      Operand operand = routine.operands[sweep.code[i].operand];
      operand.streamed_bytes = bytes;
      sweep.code[i].operand = Intern(routine, operand);
    }
    routine.sweeps[last].when &= ~version;
    routine.sweeps.insert(routine.sweeps.begin() + static_cast<ptrdiff_t>(last) + 1,
                          std::move(sweep));
    versions |= version;
  }
  return versions;
}

void AddPrefetch(Routine& routine, Operand operand, int64_t cols) {
  std::vector<Sweep*> sweeps;
  for (Sweep& sweep : routine.sweeps) {
    if (!sweep.per_row) sweeps.push_back(&sweep);
  }
  std::ranges::stable_sort(sweeps, std::greater(),
                           [](const Sweep* sweep) { return CostOf(*sweep); });
  // Each takes half of what is left, by moving at half the pace.
  for (int64_t& pace = operand.strides[kCol]; Sweep* sweep : sweeps) {
    const bool takes_all = cols == 0 || pace == 1 || sweep == sweeps.back();
    if (!takes_all) pace /= 2;
    sweep->code.push_back({.code = Code::kPrefetch, .operand = Intern(routine, operand)});
    if (takes_all) break;
    operand.offset += cols * pace;
  }
}

}  // namespace fusewell::cpu
