// Runs routines on any of Highway's targets. Each action is one loop over a block of floats.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "ops/cpu/registers.h"
#include "ops/cpu/simd/targets.h"
#include "ops/cpu/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/interpreter.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep

// After foreach_target.h.
#include "ops/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fusewell::cpu::HWY_NAMESPACE {

Move GatherOf(DType dtype);
Move ScatterOf(DType dtype);

namespace {

#undef FW_VECTOR
#define FW_VECTOR HWY_INLINE
#include "ops/cpu/math-inl.h"

using Function = void (*)(const float*, const float*, const float*, float*, int64_t);

template <Code kCode>
HWY_FLATTEN void Map(const float* a, const float* b, const float* c, float* out, int64_t count) {
#pragma GCC unroll 2
  for (int64_t i = 0; i < count; i += LaneCount()) {
    const V y = Apply(kCode, hn::Load(D(), a + i), hn::Load(D(), b + i), hn::Load(D(), c + i));
    hn::Store(y, D(), out + i);
  }
}

template <size_t... kCodes>
constexpr std::array<Function, kFunctions> MapsOf(std::index_sequence<kCodes...>) {
  return {Map<static_cast<Code>(kCodes)>...};
}

// Part of a tile, as `outer` runs of `width` floats. In a register, the runs are `pitch` apart.
struct Block {
  int64_t outer;
  int64_t width;
  int64_t pitch;
};

constexpr float NeutralOf(Code code) {
  return code == Code::kMax ? -kInfinity : code == Code::kMin ? kInfinity : 0;
}

template <Code kCode>
HWY_INLINE V Take(V state, V a, V b) {
  if constexpr (kCode == Code::kMax) return hn::Max(state, a);
  if constexpr (kCode == Code::kMin) return hn::Min(state, a);
  return kCode == Code::kSum ? Add(state, a) : MulAdd(a, b, state);
}

template <Code kCode>
HWY_INLINE double Join(double state, double x) {
  if constexpr (kCode == Code::kMax) return std::max(state, x);
  if constexpr (kCode == Code::kMin) return std::min(state, x);
  return state + x;
}

// Adds a block to the state of its rows, which are its lanes if `across`, else its runs.
template <Code kCode>
void Reduce(const float* a, const float* b, Block block, bool across, double* rows) {
  const int64_t n = LaneCount();
  const V neutral = Splat(NeutralOf(kCode));
  if (across) {
    for (int64_t i = 0; i < block.width; i += n) {
      V state = neutral;
      for (int64_t at = i; at < block.outer * block.pitch; at += block.pitch) {
        state = Take<kCode>(state, hn::Load(D(), a + at), hn::Load(D(), b + at));
      }
      HWY_ALIGN float lanes[kMaxLanes];
      hn::Store(state, D(), lanes);
      for (int64_t k = 0; k < n; ++k) rows[i + k] = Join<kCode>(rows[i + k], lanes[k]);
    }
    return;
  }
  for (int64_t run = 0; run < block.outer; ++run, a += block.pitch, b += block.pitch) {
    const auto take = [&](V state, int64_t i) HWY_ATTR {
      return Take<kCode>(state, hn::Load(D(), a + i), hn::Load(D(), b + i));
    };
    V s0 = neutral, s1 = neutral, s2 = neutral, s3 = neutral;
    int64_t i = 0;
    for (; i + 4 * n <= block.width; i += 4 * n) {
      s0 = take(s0, i);
      s1 = take(s1, i + n);
      s2 = take(s2, i + 2 * n);
      s3 = take(s3, i + 3 * n);
    }
    for (; i < block.width; i += n) {
      s0 = Select(hn::FirstN(D(), static_cast<size_t>(block.width - i)), take(s0, i), s0);
    }
    constexpr Code kJoin = kCode == Code::kSumOfProducts ? Code::kSum : kCode;
    const V all = Take<kJoin>(Take<kJoin>(s0, s1, s1), Take<kJoin>(s2, s3, s3), s3);
    rows[run] = Join<kCode>(rows[run], kCode == Code::kMax   ? hn::ReduceMax(D(), all)
                                       : kCode == Code::kMin ? hn::ReduceMin(D(), all)
                                                             : hn::ReduceSum(D(), all));
  }
}

// An action, with all that it needs at hand. Registers are offsets in floats.
struct Bound {
  Code code;
  float constant;
  int64_t out;
  std::array<int64_t, 3> in;
  Operand memory;
  Function function = nullptr;
  Move move = nullptr;
  decltype(&Reduce<Code::kSum>) reduce = nullptr;
};

struct BoundSweep {
  bool per_row;
  std::vector<Bound> code;
};

BoundSweep Bind(const Routine& routine, const Sweep& sweep) {
  static constexpr std::array kMaps = MapsOf(std::make_index_sequence<kFunctions>());
  const Slots registers = RegistersOf(sweep);
  const auto register_of = [&](size_t action) { return registers.slot[action] * kRegisterFloats; };
  BoundSweep bound{sweep.per_row};
  for (const Action& action : sweep.code) {
    const int64_t out = register_of(bound.code.size());
    Bound& step = bound.code.emplace_back(Bound{action.code, action.constant, out});
    for (size_t k = 0; k < step.in.size() && action.args[0] >= 0; ++k) {
      step.in[k] = register_of(action.args[action.args[k] < 0 ? 0 : k]);
    }
    if (action.operand >= 0) step.memory = routine.operands[action.operand];
    if (IsFunction(action.code)) step.function = kMaps[static_cast<size_t>(action.code)];
    if (action.code == Code::kLoad) step.move = GatherOf(step.memory.dtype);
    if (action.code == Code::kStore) step.move = ScatterOf(step.memory.dtype);
    if (action.code == Code::kSum) step.reduce = Reduce<Code::kSum>;
    if (action.code == Code::kSumOfProducts) step.reduce = Reduce<Code::kSumOfProducts>;
    if (action.code == Code::kMax) step.reduce = Reduce<Code::kMax>;
    if (action.code == Code::kMin) step.reduce = Reduce<Code::kMin>;
  }
  return bound;
}

class Interpreter final : public Executable {
 public:
  explicit Interpreter(const Routine& routine) : across_rows_(routine.across_rows) {
    for (const Sweep& sweep : routine.sweeps) sweeps_.push_back(Bind(routine, sweep));
  }

  void Run(const Frame& frame) const override {
    for (const BoundSweep& sweep : sweeps_) {
      const auto [rows, lines, cols] = frame.extents;
      if (sweep.per_row) {
        RunSweep(sweep, frame, {rows, 1, 1}, true, {kRegisterFloats, 1, 1});
      } else if (across_rows_) {
        RunSweep(sweep, frame, frame.extents, true,
                 {kLanesAcross, 1, kRegisterFloats / kLanesAcross});
      } else {
        const int64_t width = std::clamp(RoundUp(cols, LaneCount()), LaneCount(), kRegisterFloats);
        RunSweep(sweep, frame, frame.extents, false, {kRegisterFloats / width, 1, width});
      }
    }
  }

 private:
  static constexpr int64_t kLanesAcross = 64;

  static double* StateOf(const Bound& step, const Frame& frame) {
    return reinterpret_cast<double*>(frame.registers + step.out);
  }

  // The order of a row's sum follows from `most`, which therefore ignores the number of rows.
  static void RunSweep(const BoundSweep& sweep, const Frame& frame, const PerAxis& extents,
                       bool across, const PerAxis& most) {
    const auto block_at = [&](const PerAxis& at) {
      const int64_t rows = std::min(most[kRow], extents[kRow] - at[kRow]);
      const int64_t cols = std::min(most[kCol], extents[kCol] - at[kCol]);
      return across ? Block{cols, rows, RoundUp(rows, LaneCount())}
                    : Block{rows, cols, RoundUp(cols, LaneCount())};
    };
    const Block largest = block_at({});
    for (const Bound& step : sweep.code) {
      if (step.code != Code::kConstant) continue;
      for (int64_t i = 0; i < largest.outer * largest.pitch; i += LaneCount()) {
        hn::Store(Splat(step.constant), D(), frame.registers + step.out + i);
      }
    }
    for (int64_t row = 0; row < extents[kRow]; row += most[kRow]) {
      const int64_t rows = std::min(most[kRow], extents[kRow] - row);
      for (const Bound& step : sweep.code) {
        if (step.reduce != nullptr)
          std::fill_n(StateOf(step, frame), RoundUp(rows, LaneCount()), NeutralOf(step.code));
      }
      for (int64_t line = 0; line < extents[kLine]; ++line) {
        for (int64_t col = 0; col < extents[kCol]; col += most[kCol]) {
          RunBlock(sweep, frame, {row, line, col}, block_at({row, line, col}), across);
        }
      }
      for (const Bound& step : sweep.code) {
        if (step.reduce == nullptr) continue;
        auto* results = reinterpret_cast<float*>(Address(step.memory, frame, {row, 0, 0}));
        const double* state = StateOf(step, frame);
        for (int64_t r = 0; r < rows; ++r) results[r] = static_cast<float>(state[r]);
      }
    }
  }

  static char* Address(const Operand& memory, const Frame& frame, const PerAxis& at) {
    return frame.bases[memory.base] + memory.offset + at[kRow] * memory.strides[kRow] +
           at[kLine] * memory.strides[kLine] + at[kCol] * memory.strides[kCol];
  }

  static void RunBlock(const BoundSweep& sweep, const Frame& frame, const PerAxis& at, Block block,
                       bool across) {
    float* const registers = frame.registers;
    for (const Bound& step : sweep.code) {
      const auto [a, b, c] = step.in;
      if (step.function != nullptr) {
        step.function(registers + a, registers + b, registers + c, registers + step.out,
                      block.outer * block.pitch);
      } else if (step.move != nullptr) {
        const bool loads = step.code == Code::kLoad;
        float* const floats = registers + (loads ? step.out : a);
        // Leftovers in the padding could be denormal, and slow.
        for (int64_t run = 1; loads && block.width != block.pitch && run <= block.outer; ++run) {
          hn::Store(Splat(1), D(), floats + run * block.pitch - LaneCount());
        }
        step.move(Address(step.memory, frame, at), floats,
                  {block.outer, step.memory.strides[across ? kCol : kRow], block.pitch},
                  {block.width, step.memory.strides[across ? kRow : kCol], 1});
      } else if (step.reduce != nullptr) {
        step.reduce(registers + a, registers + b, block, across, StateOf(step, frame));
      }
    }
  }

  const bool across_rows_;
  std::vector<BoundSweep> sweeps_;
};

}  // namespace

std::shared_ptr<const Executable> Interpret(const Routine& routine) {
  return std::make_shared<const Interpreter>(routine);
}

}  // namespace fusewell::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
