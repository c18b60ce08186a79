// Seeded choices for property tests. They are the same with every standard library.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <iterator>
#include <random>
#include <ranges>

namespace fusewell::test {

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  // From `lo` to `hi`, both included.
  int64_t Between(int64_t lo, int64_t hi) {
    return lo + static_cast<int64_t>(engine_() % static_cast<uint64_t>(hi - lo + 1));
  }
  bool OneIn(int64_t count) { return Between(1, count) == 1; }

  template <typename Range>
  auto Pick(const Range& options) {
    return *std::next(std::begin(options), Between(0, std::ssize(options) - 1));
  }
  template <typename T>
  T Pick(std::initializer_list<T> options) {
    return Pick<std::initializer_list<T>>(options);
  }

 private:
  std::mt19937_64 engine_;
};

// The seeds of a property test. FUSEWELL_ROUND=n takes the n-th batch of as many other seeds.
inline auto Seeds(uint64_t count) {
  const char* round = std::getenv("FUSEWELL_ROUND");  // NOLINT(concurrency-mt-unsafe)
  const uint64_t first = round == nullptr ? 0 : count * std::strtoull(round, nullptr, 10);
  return std::views::iota(first, first + count);
}

}  // namespace fusewell::test
