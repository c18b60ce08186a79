// Whether tensors of a region are laid out as a rule's op needs them.
#pragma once

#include <optional>

#include "fusion_rules/region.h"
#include "fusion_rules/rule.h"

namespace fusewell {

// The subject, as the op would be given it.
class Layout {
 public:
  // `reduction` is one of the source's, or -1 for a formula that has none.
  static OrRefusal<Layout> Of(const Region& region, ValueId subject, Axes wanted,
                              ValueId reduction);

  // Counted from the end where the rank is a guess.
  Ints axes() const;
  Ints OtherAxes(Role role) const;  // The subject's axes that a weight does not have.
  int64_t rank() const { return std::ssize(shape_); }
  int64_t groups() const { return groups_; }  // 0 unless the axes are Axes::kGroups.

  // The shape in which the op takes an operand. A scalar stands for Role::kBroadcast.
  Shape ShapeOf(Role role) const;
  // Whether `value`, in that shape, can be the operand.
  bool Fits(ValueId value, Role role) const;

  Shape ShapeOfStatistic(bool keep) const;
  bool FitsStatistic(ValueId value, bool keep) const;

 private:
  Layout(const Region& region, ValueId subject);

  bool IsReduced(int loop) const { return region_->nest().loops()[loop].reduced; }
  bool ReducesExactly(const Ints& axes) const;
  std::vector<Ints> Candidates(Axes wanted, const Ints& written) const;
  bool SplitsChannels(ValueId reduction);
  std::vector<int> LoopsOf(const Ints& axes) const;

  const Region* region_;
  Shape shape_;
  std::vector<std::vector<int>> dims_;
  Ints axes_;
  int64_t groups_ = 0;
};

}  // namespace fusewell
