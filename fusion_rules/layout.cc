#include "fusion_rules/layout.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "graph/axes.h"

namespace fusewell {
namespace {

std::string_view Describe(Axes axes) {
  constexpr std::string_view kPhrases[] = {"whole axes",         "one axis",
                                           "the last axis",      "trailing axes",
                                           "the axes from 2 on", "groups of channels"};
  return kPhrases[static_cast<int>(axes)];
}

}  // namespace

Layout::Layout(const Region& region, ValueId subject)
    : region_(&region),
      shape_(region.graph()[subject].type.shape.value_or(Shape())),
      dims_(region.nest().DimsOf(subject)) {}

OrRefusal<Layout> Layout::Of(const Region& region, ValueId subject, Axes wanted,
                             ValueId reduction) {
  Layout layout(region, subject);
  if (reduction < 0) return layout;
  const Node& source = region.graph()[reduction];
  Ints written;
  if (region.nest().DimsOf(source.args[0]) == layout.dims_) {
    written = NormalizeAxes(source.axes, layout.rank()).value_or(Ints());
  }
  if (region.guessed()) {
    if (wanted >= Axes::kSpatial || source.axes.empty() || std::ranges::max(source.axes) >= 0) {
      return Refuse("needs to know the rank of its input");
    }
  } else if (wanted == Axes::kGroups && layout.SplitsChannels(reduction)) {
    return layout;
  }
  for (Ints& axes : layout.Candidates(wanted, written)) {
    if (axes.empty() || !layout.ReducesExactly(axes)) continue;
    layout.axes_ = std::move(axes);
    return layout;
  }
  return Refuse("reduces only ", Describe(wanted));
}

// An axis of extent 1 may count as reduced or not, so there can be several. The source's are first.
std::vector<Ints> Layout::Candidates(Axes wanted, const Ints& written) const {
  std::vector<Ints> candidates;
  if (wanted == Axes::kAny) {
    Ints reduced = AxesBetween(0, rank());
    std::erase_if(reduced, [&](int64_t i) { return dims_[i].empty() || !IsReduced(dims_[i][0]); });
    candidates = {written, reduced, AxesBetween(0, rank())};
  }
  for (int64_t axis = rank() - 1; axis >= 0; --axis) {
    if (wanted == Axes::kOne || (wanted == Axes::kLast && axis == rank() - 1)) {
      candidates.push_back({axis});
    } else if (wanted == Axes::kTrailing || (wanted == Axes::kSpatial && axis == 2)) {
      candidates.push_back(AxesBetween(axis, rank()));
    }
  }
  std::ranges::stable_partition(candidates, [&](const Ints& axes) { return axes == written; });
  return candidates;
}

bool Layout::ReducesExactly(const Ints& axes) const {
  for (int64_t axis = 0; axis < rank(); ++axis) {
    const bool listed = absl::c_linear_search(axes, axis);
    if (!absl::c_all_of(dims_[axis], [&](int loop) { return IsReduced(loop) == listed; })) {
      return false;
    }
  }
  return true;
}

bool Layout::SplitsChannels(ValueId reduction) {
  const auto is_reduced = [&](int loop) { return IsReduced(loop); };
  if (rank() < 3 || absl::c_any_of(dims_[0], is_reduced) ||
      !absl::c_all_of(LoopsOf(AxesBetween(2, rank())), is_reduced)) {
    return false;
  }
  const auto first_reduced = absl::c_find_if(dims_[1], is_reduced);
  if (first_reduced == dims_[1].end() || !std::all_of(first_reduced, dims_[1].end(), is_reduced)) {
    return false;
  }
  Expr groups = 1;
  for (auto loop = dims_[1].begin(); loop != first_reduced; ++loop) {
    groups = groups * region_->nest().loops()[*loop].extent;
  }
  // One group is a LayerNorm, unless the source has reshaped for it as GroupNorm does.
  const Graph& graph = region_->graph();
  if (!groups.constant() || (groups == 1 && graph[graph[reduction].args[0]].type.shape == shape_)) {
    return false;
  }
  groups_ = groups.constant().value_or(0);
  axes_ = AxesBetween(1, rank());
  return true;
}

Ints Layout::axes() const {
  Ints axes = axes_;
  for (int64_t& axis : axes) axis -= region_->guessed() ? rank() : 0;
  return axes;
}

Ints Layout::OtherAxes(Role role) const {
  Ints others = AxesBetween(0, rank());
  std::erase_if(others, [&](int64_t axis) {
    return role == Role::kPerChannel ? axis == 1 : absl::c_linear_search(axes_, axis);
  });
  return others;
}

std::vector<int> Layout::LoopsOf(const Ints& axes) const {
  std::vector<int> loops;
  for (const int64_t axis : axes) loops.insert(loops.end(), dims_[axis].begin(), dims_[axis].end());
  return loops;
}

Shape Layout::ShapeOf(Role role) const {
  if (role == Role::kFull) return shape_;
  if (role == Role::kPerChannel) return {rank() > 1 ? shape_[1] : 1};
  Shape shape;
  for (const int64_t axis : role == Role::kAlongRow ? axes_ : Ints()) shape.push_back(shape_[axis]);
  return shape;
}

bool Layout::Fits(ValueId value, Role role) const {
  const LoopNest& nest = region_->nest();
  const Shape shape = region_->graph()[value].type.shape.value_or(Shape());
  const std::vector<std::vector<int>> dims = nest.DimsOf(value);
  if (role == Role::kFull) return shape == shape_ && dims == dims_;
  if (role == Role::kBroadcast) {
    const auto lines_up = [](const auto& ours, const auto& theirs) {
      return ours.empty() || ours == theirs;
    };
    return groups_ == 0 && dims.size() <= dims_.size() &&
           std::equal(dims.rbegin(), dims.rend(), dims_.rbegin(), lines_up);
  }
  if (role == Role::kPerChannel ? rank() < 2 : groups_ != 0) return false;
  return ElementCount(shape) == ElementCount(ShapeOf(role)) &&
         nest.OrderOf(value) == LoopsOf(role == Role::kPerChannel ? Ints{1} : axes_);
}

Shape Layout::ShapeOfStatistic(bool keep) const {
  if (groups_ != 0) return {shape_[0], groups_};
  Shape shape;
  for (int64_t axis = 0; axis < rank(); ++axis) {
    const bool reduced = absl::c_linear_search(axes_, axis);
    if (keep || !reduced) shape.push_back(reduced ? 1 : shape_[axis]);
  }
  return shape;
}

bool Layout::FitsStatistic(ValueId value, bool keep) const {
  return groups_ == 0 && region_->graph()[value].type.shape == ShapeOfStatistic(keep) &&
         region_->nest().OrderOf(value) == LoopsOf(OtherAxes(Role::kAlongRow));
}

}  // namespace fusewell
