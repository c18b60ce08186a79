#include "ops/cpu/statistics.h"

#include <algorithm>
#include <cmath>

namespace fusewell::cpu {

Partial Partial::OfPiece(Statistic statistic, const std::array<float, kMaxPieceParts>& parts,
                         int64_t count) {
  const auto n = static_cast<double>(count);
  if (statistic != Statistic::kMoments) return {parts[0], parts[1], n};
  const double offset = std::isfinite(parts[1]) ? parts[1] : 0;
  return {n * parts[0] + offset, std::max(parts[2] - offset * offset / n, 0.0), n};
}

void Partial::Merge(Statistic statistic, const Partial& next) {
  if (count_ == 0) {
    *this = next;
    return;
  }
  switch (statistic) {
    case Statistic::kSum:
      first_ += next.first_;
      break;
    case Statistic::kMax:
      if (next.first_ > first_ || std::isnan(next.first_)) first_ = next.first_;
      break;
    case Statistic::kMin:
      if (next.first_ < first_ || std::isnan(next.first_)) first_ = next.first_;
      break;
    case Statistic::kMoments: {  // Chan's formula.
      const double gap = next.first_ * count_ - first_ * next.count_;
      second_ += next.second_ + gap * gap / (count_ * next.count_ * (count_ + next.count_));
      first_ += next.first_;
      break;
    }
    case Statistic::kExpSum:
      if (next.first_ == first_) {
        second_ += next.second_;
      } else if (std::isinf(first_) || std::isinf(next.first_)) {
        // One side's sum is 0, infinite or NaN, at any scale.
        second_ += next.second_;
        first_ = std::max(first_, next.first_);
      } else if (next.first_ > first_) {
        second_ = second_ * std::exp(first_ - next.first_) + next.second_;
        first_ = next.first_;
      } else {
        second_ += next.second_ * std::exp(next.first_ - first_);
      }
      break;
  }
  count_ += next.count_;
}

std::array<float, kMaxStatisticParts> Partial::Finish(Statistic statistic) const {
  if (statistic == Statistic::kMoments) {
    return {static_cast<float>(first_ / count_), static_cast<float>(second_ / count_)};
  }
  const bool lost_nan = statistic == Statistic::kExpSum && std::isnan(second_);
  return {static_cast<float>(lost_nan ? second_ : first_), static_cast<float>(second_)};
}

}  // namespace fusewell::cpu
