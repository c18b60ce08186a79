// The statistics of a row that comes in pieces. Each piece is reduced in fp32 while it is in the
// cache, and the pieces are merged in float64.
#pragma once

#include <array>
#include <cstdint>

namespace fusewell::cpu {

enum class Statistic : uint8_t {
  kSum,
  kMax,
  kMin,
  // A piece gives a rough mean m, sum(x - m) and sum((x - m)^2); the row its mean and variance.
  kMoments,
  // Both give m = max(x) and sum(exp(x - m)), where an infinite m shifts by 0.
  kExpSum,
};

inline constexpr int kMaxPieceParts = 3;
inline constexpr int kMaxStatisticParts = 2;

// A statistic of some elements of one row.
class Partial {
 public:
  Partial() = default;  // Of no elements.
  static Partial OfPiece(Statistic statistic, const std::array<float, kMaxPieceParts>& parts,
                         int64_t count);

  void Merge(Statistic statistic, const Partial& next);
  std::array<float, kMaxStatisticParts> Finish(Statistic statistic) const;

 private:
  Partial(double first, double second, double count)
      : first_(first), second_(second), count_(count) {}

  // For moments, the sum and the sum of squared deviations.
  double first_ = 0;
  double second_ = 0;
  double count_ = 0;
};

}  // namespace fusewell::cpu
