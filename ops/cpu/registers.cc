#include "ops/cpu/registers.h"

#include <algorithm>

namespace fusewell::cpu {

Slots RegistersOf(const Sweep& sweep) {
  const int size = static_cast<int>(sweep.code.size());
  std::vector<Life> lives(size);
  for (int i = 0; i < size; ++i) {
    const Action& action = sweep.code[i];
    if (action.code == Code::kConstant || IsReduction(action.code)) {
      lives[i] = {0, size};
    } else if (action.code != Code::kStore && action.code != Code::kPrefetch) {
      lives[i] = {i, i};
    }
    for (const int arg : action.args) {
      if (arg >= 0) lives[arg].last = std::max(lives[arg].last, i);
    }
  }
  return AssignSlots(lives, true);
}

}  // namespace fusewell::cpu
