#include "ops/cpu/x86/allocator.h"

#include <algorithm>

#include "graph/status.h"

namespace fusewell::cpu::x86 {

using Xbyak::util::ptr;

Allocator::Allocator(Assembler& code)
    : code_(code), vectors_(code.isa.vector_registers()), masks_(8) {
  masks_[0].pinned = masks_[1].pinned = true;
}

int Allocator::Pin() {
  const auto last = std::find_if(vectors_.rbegin(), vectors_.rend(),
                                 [](const State& state) { return !state.pinned; });
  last->pinned = true;
  return static_cast<int>(&*last - vectors_.data());
}

int Allocator::unpinned() const {
  return static_cast<int>(std::ranges::count(vectors_, false, &State::pinned));
}

// A free register, else that of the value which is needed last.
int Allocator::Take(std::vector<State>& file) {
  State* best = nullptr;
  for (State& state : file) {
    if (state.pinned || state.locked) continue;
    if (best == nullptr || state.value == nullptr ||
        state.value->uses.back() > best->value->uses.back())
      best = &state;
    if (state.value == nullptr) break;
  }
  FW_ASSERT(best != nullptr);
  if (best->value != nullptr) Evict(*best);
  best->locked = true;
  locked_.push_back(best);
  return static_cast<int>(best - file.data());
}

void Allocator::Evict(State& state) {
  Value& value = *state.value;
  if (!value.memory) {
    value.slot = code_.NewSlot();
    value.memory = code_.Slot(value.slot);
    value.in_k ? code_.kmovw(ptr[*value.memory], Xbyak::Opmask(value.reg))
               : code_.vmovups(ptr[*value.memory], code_.Vector(value.reg));
  }
  value.reg = -1;
  state.value = nullptr;
}

void Allocator::Bring(Value& value) {
  if (value.reg >= 0) return;
  value.reg = Take(FileOf(value));
  FileOf(value)[value.reg].value = &value;
  value.in_k ? code_.kmovw(Xbyak::Opmask(value.reg), ptr[value.memory.value()])
             : code_.vmovups(code_.Vector(value.reg), ptr[value.memory.value()]);
}

void Allocator::Use(Value& value) {
  value.uses.pop_back();
  if (value.pinned) return;
  if (value.reg >= 0) {
    State& state = FileOf(value)[value.reg];
    state.locked = true;
    locked_.push_back(&state);
  }
  if (value.uses.empty()) dead_.push_back(&value);
}

Xbyak::Xmm Allocator::Register(Value& value) {
  Bring(value);
  Use(value);
  return code_.Vector(value.reg);
}

Xbyak::Opmask Allocator::Mask(Value& value) {
  Bring(value);
  Use(value);
  return Xbyak::Opmask(value.reg);
}

Source Allocator::Any(Value& value) {
  // One load serves all the copies of an unrolled loop, if it displaces nothing.
  const auto is_free = [](const State& state) {
    return !state.pinned && !state.locked && state.value == nullptr;
  };
  if (value.reg >= 0 || (value.uses.size() > 1 && std::ranges::any_of(vectors_, is_free))) {
    return Source(Register(value));
  }
  Use(value);
  return Source(value.memory.value());
}

int Allocator::Define(Value& value) {
  std::vector<State>& file = FileOf(value);
  const auto spent = std::ranges::find_if(
      dead_, [&](const Value* old) { return old->reg >= 0 && old->in_k == value.in_k; });
  value.reg = spent == dead_.end() ? Take(file) : std::exchange((*spent)->reg, -1);
  file[value.reg].value = &value;
  return value.reg;
}

Xbyak::Xmm Allocator::Overwrite(Value& from, Value& value) {
  const bool last = IsLastUse(from);
  Use(from);
  if (last) {
    value.reg = std::exchange(from.reg, -1);
  } else {
    value.reg = Take(vectors_);
    from.reg >= 0 ? code_.vmovaps(code_.Vector(value.reg), code_.Vector(from.reg))
                  : code_.vmovups(code_.Vector(value.reg), ptr[from.memory.value()]);
  }
  vectors_[value.reg].value = &value;
  return code_.Vector(value.reg);
}

Xbyak::Xmm Allocator::Temporary() { return code_.Vector(Take(vectors_)); }

void Allocator::Next() {
  for (State* state : locked_) state->locked = false;
  for (Value* value : dead_) {
    if (value->reg >= 0) FileOf(*value)[value->reg].value = nullptr;
    if (value->slot >= 0) code_.FreeSlot(value->slot);
  }
  locked_.clear();
  dead_.clear();
}

}  // namespace fusewell::cpu::x86
