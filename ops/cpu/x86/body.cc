#include "ops/cpu/x86/body.h"

#include <algorithm>

namespace fusewell::cpu::x86 {
namespace {

using Xbyak::util::ptr;

// Interleaving more points gains nothing.
constexpr int kMostWidth = 4;
// What the longest sequence of the encoder, and the end of a reduction, must find free.
constexpr int kFewestRegisters = 6;

bool Exists(const Home& home) { return home.reg >= 0 || home.memory; }

// The most vector registers that the values which vary along `inner` need at once.
int Pressure(const Trace& trace, Axis inner, Isa isa) {
  std::vector<int> last_use(trace.size(), -1);
  for (int i = 0; i < std::ssize(trace); ++i) {
    for (const int arg : trace[i].args) {
      if (arg >= 0) last_use[arg] = i;
    }
  }
  std::vector<int> change(trace.size());
  for (size_t i = 0; i < trace.size(); ++i) {
    if (last_use[i] < 0 || (trace[i].varies & Along(inner)) == 0 ||
        (isa.avx512 && trace[i].is_mask()))
      continue;
    ++change[i];
    --change[last_use[i]];
  }
  int live = 0;
  int most = 1;
  for (const int step : change) most = std::max(most, live += step);
  return most;
}

}  // namespace

Body::Body(Assembler& code, Pointers& pointers, const Trace& trace, Axis inner, int accumulators)
    : code_(code),
      pointers_(pointers),
      trace_(trace),
      inner_(inner),
      registers_(code),
      encoder_(code, registers_, pointers, trace),
      foldable_(trace.size()),
      hoisted_(trace.size() * kMostRows),
      table_(trace.size() * kMostRows * kMostCols) {
  std::vector<int> uses(trace.size());
  for (int i = 0; i < std::ssize(trace); ++i) {
    if (trace[i].micro == Micro::kReduce) reductions_.push_back(i);
    // A store could come after another that overwrites what it was to load.
    for (const int arg : trace[i].args) {
      if (arg >= 0) uses[arg] += trace[i].micro == Micro::kStore ? 2 : 1;
    }
  }
  for (size_t i = 0; i < trace.size(); ++i) {
    const int operand = trace[i].operand;
    foldable_[i] = trace[i].micro == Micro::kLoad && uses[i] == 1 &&
                   pointers.operand(operand).dtype == DType::kF32 &&
                   !pointers.IsBroadcast(operand) && pointers.IsInRegister(operand);
  }
  const int pressure = Pressure(trace, inner, code.isa);
  const int spare =
      code.isa.vector_registers() - accumulators * static_cast<int>(reductions_.size()) - 2;
  width_ = std::clamp<int>(spare / pressure, 1, kMostWidth);
  working_registers_ = std::max(width_ * pressure + 2, kFewestRegisters);
  accumulators_.resize(reductions_.size() * kMostRows);
  accumulator_count_ = accumulators;
  for (size_t reduction = 0; reduction < reductions_.size(); ++reduction) {
    for (int number = 0; number < accumulators; ++number) {
      accumulators_[reduction * kMostRows + number] =
          NewHome(registers_.unpinned() > kFewestRegisters);
    }
  }
}

Home Body::NewHome(bool in_register) {
  if (in_register) return {.reg = registers_.Pin()};
  const int slot = code_.NewSlot();
  return {.slot = slot, .memory = code_.Slot(slot)};
}

void Body::Release(size_t size) {
  for (; held_.size() > size; held_.pop_back()) {
    Home& home = *held_.back();
    if (home.reg >= 0) registers_.Unpin(home.reg);
    if (home.slot >= 0) code_.FreeSlot(home.slot);
    home = {};
  }
}

Home& Body::HoistedAt(int uop, int row) {
  return hoisted_[uop * kMostRows + ((trace_[uop].varies & Along(kRow)) != 0 ? row : 0)];
}

void Body::ClearAccumulators() {
  for (size_t reduction = 0; reduction < reductions_.size(); ++reduction) {
    for (int number = 0; number < accumulator_count_; ++number) {
      const Home& home = accumulators_[reduction * kMostRows + number];
      const Xbyak::Xmm reg = home.reg >= 0 ? code_.Vector(home.reg) : registers_.Temporary();
      encoder_.Clear(static_cast<Code>(trace_[reductions_[reduction]].immediate), reg);
      if (home.memory) code_.vmovaps(ptr[*home.memory], reg);
      registers_.Next();
    }
  }
}

Xbyak::Xmm Body::Accumulator(size_t reduction, int number) {
  const Home& home = accumulators_[reduction * kMostRows + number];
  if (!home.memory) return code_.Vector(home.reg);
  const Xbyak::Xmm reg = registers_.Temporary();
  code_.vmovaps(reg, ptr[*home.memory]);
  return reg;
}

Value*& Body::ValueAt(int uop, const Point& point) {
  const Axes varies = trace_[uop].varies;
  const int row = (varies & Along(kRow)) != 0 ? point.row : 0;
  const int col = (varies & Along(kCol)) != 0 ? point.col : 0;
  return table_[(uop * kMostRows + row) * kMostCols + col];
}

// Its operands have been instantiated, unless they are hoisted or constant.
void Body::Instantiate(int index, const Point& point) {
  const Uop& uop = trace_[index];
  if (!uop.is_effect() && ValueAt(index, point) != nullptr) return;
  Value& value = values_.emplace_back();
  value.in_k = code_.isa.avx512 && uop.is_mask();
  const auto move_into = [&](const Home& home) {
    value.reg = home.reg;
    value.pinned = home.reg >= 0;
    value.memory = home.memory;
  };
  if (!uop.is_effect()) ValueAt(index, point) = &value;
  if (const Home& home = HoistedAt(index, point.row); Exists(home)) return move_into(home);
  if (uop.micro == Micro::kConstant)
    return move_into({.memory = code_.ConstantNumber(uop.immediate)});

  Instance instance{.uop = &uop, .result = &value, .ragged = point.ragged};
  if (uop.operand >= 0) {
    const Operand& operand = pointers_.operand(uop.operand);
    const Axis axis = pointers_.vector_axis();
    const auto bytes = [&](Axis along, int steps) {
      return steps * operand.strides[along] * (along == axis ? code_.isa.lanes() : 1);
    };
    instance.bytes = bytes(kRow, point.row) + bytes(kCol, point.col);

    if (uop.micro == Micro::kPrefetch &&
        bytes(axis, axis == kRow ? point.row : point.col) % kCacheLine != 0)
      return;
    if (foldable_[index] && !point.ragged)
      return move_into({.memory = pointers_.At(uop.operand, instance.bytes)});
  }
  if (uop.micro == Micro::kReduce) {
    const auto reduction = std::ranges::find(reductions_, index) - reductions_.begin();
    move_into(accumulators_[reduction * kMostRows + point.accumulator]);
    instance.first = point.first;
    // Across rows each lane has its own result, and idle ones are never stored.
    instance.ragged &= pointers_.vector_axis() == kCol;
  }
  for (size_t k = 0; k < uop.args.size() && uop.args[k] >= 0; ++k) {
    Instantiate(uop.args[k], point);
    instance.args[k] = ValueAt(uop.args[k], point);
  }
  instances_.push_back(instance);
}

void Body::Flush() {
  int position = static_cast<int>(instances_.size());
  for (const auto& [value, home] : exports_) value->uses.push_back(position);
  while (position-- > 0) {
    for (Value* arg : instances_[position].args) {
      if (arg != nullptr) arg->uses.push_back(position);
    }
  }
  for (const Instance& instance : instances_) encoder_.Encode(instance);
  for (const auto& [value, home] : exports_) {
    if (value->in_k) {
      code_.kmovw(ptr[home->memory.value()], registers_.Mask(*value));
    } else if (home->memory) {
      code_.vmovaps(ptr[*home->memory], registers_.Register(*value));
    } else {
      code_.vmovups(code_.Vector(home->reg), registers_.Any(*value));
    }
    registers_.Next();
  }
  values_.clear();
  instances_.clear();
  exports_.clear();
  std::ranges::fill(table_, nullptr);
}

void Body::Emit(absl::Span<const Point> points) {
  // All that a hoisted value was made of is not needed again.
  std::vector<bool> needed(trace_.size());
  for (int i = static_cast<int>(trace_.size()); i-- > 0;) {
    needed[i] = (needed[i] || trace_[i].is_effect()) && !Exists(HoistedAt(i, 0));
    for (const int arg : trace_[i].args) {
      if (arg >= 0 && needed[i]) needed[arg] = true;
    }
  }
  // Interleaving the points hides the latency of long chains.
  const size_t groups = (points.size() + width_ - 1) / width_;
  for (size_t group = 0; group < groups; ++group) {
    for (int i = 0; i < std::ssize(trace_); ++i) {
      for (size_t k = group * points.size() / groups;
           needed[i] && k < (group + 1) * points.size() / groups; ++k) {
        Instantiate(i, points[k]);
      }
    }
  }
  Flush();
}

void Body::Hoist(Axes axes, absl::Span<const Point> points) {
  // Those that stay the same while something that uses them varies. What the innermost loop uses
  // deserves a register.
  std::vector<int> merit(trace_.size());
  for (const Uop& uop : trace_) {
    for (const int arg : uop.args) {
      if (arg < 0 || (uop.varies & axes) == 0 || (trace_[arg].varies & axes) != 0) continue;
      merit[arg] = std::max(merit[arg], (uop.varies & Along(inner_)) != 0 ? 2 : 1);
    }
  }
  std::vector<std::pair<Home*, Home>> made;
  for (int i = 0; i < std::ssize(trace_); ++i) {
    if (merit[i] == 0 || Exists(HoistedAt(i, 0))) continue;
    const bool per_row = (trace_[i].varies & Along(kRow)) != 0;
    for (const Point& point : points.first(per_row ? points.size() : 1)) {
      const bool in_register = merit[i] == 2 && registers_.unpinned() > working_registers_ &&
                               !(code_.isa.avx512 && trace_[i].is_mask());
      if (trace_[i].micro == Micro::kConstant && !in_register) continue;
      Instantiate(i, point);
      made.emplace_back(&HoistedAt(i, point.row), NewHome(in_register));
      exports_.emplace_back(ValueAt(i, point), nullptr);
    }
  }
  for (size_t k = 0; k < made.size(); ++k) {
    *made[k].first = made[k].second;
    exports_[k].second = made[k].first;
    held_.push_back(made[k].first);
  }
  Flush();
}

}  // namespace fusewell::cpu::x86
