#include "ops/cpu/schedule.h"

#include <algorithm>

#include "absl/types/span.h"
#include "ops/lifetimes.h"

namespace fusewell::cpu {
namespace {

// Sweeps alternate: number 2p runs per row and prepares number 2p + 1, which runs per element and
// has the reductions of phase p + 1. Each value is computed as late as it can be. Outputs are
// stored after the last load, since they may be the inputs.
class Scheduler {
 public:
  Scheduler(const Dataflow& flow, absl::Span<const Goal> goals, bool inlines_rows)
      : values_(flow.values),
        goals_(goals),
        inlines_rows_(inlines_rows),
        lives_(values_.size()),
        homes_(values_.size(), -1) {}

  Schedule Run() && {
    std::vector<bool> live(values_.size());
    int last_phase = 0;
    for (const Goal& goal : goals_) {
      live[goal.value] = true;
      last_phase = std::max(last_phase, values_[goal.value].phase - (goal.per_row ? 1 : 0));
    }
    for (size_t i = values_.size(); i-- > 0;) {
      for (const int arg : values_[i].args) {
        if (arg >= 0 && live[i]) live[arg] = true;
      }
    }

    computed_.resize(2 * last_phase + 3);
    for (int phase = 0; phase <= last_phase; ++phase) {
      std::vector<bool> wanted = GoalsOf(2 * phase + 1);
      for (size_t i = 0; i < values_.size(); ++i) {
        if (live[i] && IsReduction(values_[i].code) && values_[i].phase == phase + 1)
          wanted[i] = true;
      }
      Choose(2 * phase + 1, std::move(wanted));
    }
    Choose(LastSweep(), GoalsOf(LastSweep()));

    slots_ = AssignSlots(lives_, true);
    schedule_.tiles = slots_.CountOf(kTilePool);
    schedule_.rows = slots_.CountOf(kRowsPool);
    for (int sweep = 0; sweep <= LastSweep(); ++sweep) Write(sweep);
    return std::move(schedule_);
  }

 private:
  static constexpr int kCostlyInstructions = 10;
  static constexpr int kTilePool = 0;
  static constexpr int kRowsPool = 1;

  int LastSweep() const { return static_cast<int>(computed_.size()) - 1; }
  int SweepOf(const Goal& goal) const { return goal.per_row ? LastSweep() : LastSweep() - 1; }

  std::vector<bool> GoalsOf(int sweep) const {
    std::vector<bool> wanted(values_.size());
    for (const Goal& goal : goals_) {
      if (SweepOf(goal) == sweep) wanted[goal.value] = true;
    }
    return wanted;
  }

  // Whether it is one quick instruction on one operand that varies along the row.
  bool IsQuick(const Value& value) const {
    const auto varying = std::ranges::count_if(
        value.args, [&](int arg) { return arg >= 0 && values_[arg].level == Level::kElement; });
    return value.level == Level::kElement && varying == 1 &&
           (value.code == Code::kAdd || value.code == Code::kSub || value.code == Code::kMul ||
            value.code == Code::kNeg || value.code == Code::kAbs);
  }

  bool IsCheaperThanKeeping(const Value& value) const {
    if (value.code == Code::kLoad || value.level == Level::kUniform) return true;
    if (inlines_rows_ && value.level == Level::kRow) return IsFunction(value.code);
    return IsQuick(value) && std::ranges::none_of(value.args, [&](int arg) {
             return arg >= 0 && IsQuick(values_[arg]);
           });
  }

  void Keep(int value, int until) {
    // The interpreter ends a reduction after the whole sweep, generated code after each row, so
    // neither may overwrite what that sweep still reads.
    const bool per_row = values_[value].level == Level::kRow;
    const int last = per_row && until % 2 == 1 ? until + 1 : until;
    lives_[value] = {homes_[value], std::max(last, lives_[value].last),
                     per_row ? kRowsPool : kTilePool};
  }

  // Settles what a sweep computes for the values that it wants.
  void Choose(int sweep, std::vector<bool> wanted) {
    std::vector<bool> prepared(values_.size());
    for (int i = static_cast<int>(values_.size()); i-- > 0;) {
      if (!wanted[i]) continue;
      const Value& value = values_[i];
      if (homes_[i] >= 0 && !IsCheaperThanKeeping(value)) {
        Keep(i, sweep);
      } else if (sweep % 2 == 1 && !inlines_rows_ && value.level == Level::kRow &&
                 IsFunction(value.code)) {
        prepared[i] = true;
      } else {
        homes_[i] = sweep;
        computed_[sweep].push_back(i);
        for (const int arg : value.args) {
          if (arg >= 0) wanted[arg] = true;
        }
      }
    }
    if (sweep % 2 == 0) return;
    Choose(sweep - 1, prepared);
    for (int i = 0; i < std::ssize(values_); ++i) {
      if (prepared[i]) Keep(i, sweep);
    }
  }

  int OperandAt(Place place) {
    std::vector<Place>& places = schedule_.places;
    const auto found = std::ranges::find(places, place);
    if (found != places.end()) return static_cast<int>(found - places.begin());
    places.push_back(place);
    return static_cast<int>(places.size()) - 1;
  }

  int OperandOf(int value) {
    if (values_[value].code == Code::kLoad) return OperandAt(values_[value].place);
    const bool per_row = lives_[value].pool == kRowsPool;
    return OperandAt({per_row ? Place::Kind::kRows : Place::Kind::kTile, slots_.slot[value]});
  }

  void Write(int number) {
    Sweep sweep{.per_row = number % 2 == 0};
    std::vector<int> actions(values_.size(), -1);
    const auto append = [&](const Action& action) {
      sweep.code.push_back(action);
      return static_cast<int>(sweep.code.size()) - 1;
    };
    // What this sweep does not compute is loaded just before its first use.
    const auto fetch = [&](int i) {
      if (actions[i] >= 0) return actions[i];
      return actions[i] = values_[i].code == Code::kConstant
                              ? append({.constant = values_[i].constant})
                              : append({.code = Code::kLoad, .operand = OperandOf(i)});
    };

    std::ranges::reverse(computed_[number]);
    for (const int i : computed_[number]) {
      if (values_[i].level == Level::kElement || IsReduction(values_[i].code)) {
        sweep.cost += IsCostly(values_[i].code) ? kCostlyInstructions : 1;
        schedule_.costly |= IsCostly(values_[i].code);
      }
      if (values_[i].args == kNoArgs) continue;
      Action action{
          .code = values_[i].code, .args = values_[i].args, .constant = values_[i].constant};
      for (int& arg : action.args) arg = arg < 0 ? arg : fetch(arg);
      if (IsReduction(action.code)) action.operand = OperandOf(i);
      actions[i] = append(action);
    }
    std::vector<Action> stores;
    for (const int i : computed_[number]) {
      if (lives_[i].first == number && !IsReduction(values_[i].code)) {
        stores.push_back({Code::kStore, {actions[i], -1, -1}, OperandOf(i)});
      }
    }
    for (const Goal& goal : goals_) {
      if (SweepOf(goal) != number) continue;
      stores.push_back({Code::kStore, {fetch(goal.value), -1, -1}, OperandAt(goal.place)});
    }
    sweep.cost += static_cast<int>(stores.size());
    sweep.code.insert(sweep.code.end(), stores.begin(), stores.end());
    if (!sweep.code.empty()) schedule_.sweeps.push_back(std::move(sweep));
  }

  const std::vector<Value>& values_;
  const absl::Span<const Goal> goals_;
  const bool inlines_rows_;
  std::vector<Life> lives_;                 // Of the values that are kept, in sweeps.
  std::vector<int> homes_;                  // The sweep that last computed each value.
  std::vector<std::vector<int>> computed_;  // Per sweep.
  Slots slots_;
  Schedule schedule_;
};

}  // namespace

Passes PassesOf(const Stage& stage, const RowForm& form) {
  const Dataflow flow = DataflowOf(stage, form);
  const auto schedule = [&](absl::Span<const Goal> goals) {
    return goals.empty() ? Schedule() : Scheduler(flow, goals, form.inlines_rows).Run();
  };
  if (form.rows != RowsAre::kStreamed) return {.last = schedule(flow.outputs)};

  Passes passes{.statistics = flow.statistics};
  for (int pass = 0;; ++pass) {
    std::vector<int> statistics;
    std::vector<Goal> pieces;
    for (int k = 0; k < std::ssize(flow.statistics); ++k) {
      if (flow.statistics[k].pass != pass) continue;
      statistics.push_back(k);
      pieces.insert(pieces.end(), flow.statistics[k].parked.begin(),
                    flow.statistics[k].parked.end());
      for (int part = k * kMaxPieceParts; const int value : flow.statistics[k].parts) {
        pieces.push_back({value, {Place::Kind::kPiece, part++}, true});
      }
    }
    if (statistics.empty()) break;
    passes.reducing.push_back({schedule(pieces), std::move(statistics)});
  }
  std::vector<Goal> per_row;
  std::vector<Goal> per_element;
  for (const Goal& goal : flow.outputs) (goal.per_row ? per_row : per_element).push_back(goal);
  passes.row_outputs = schedule(per_row);
  passes.last = schedule(per_element);
  return passes;
}

}  // namespace fusewell::cpu
