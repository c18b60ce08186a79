// Small concrete shapes on which a rewrite can be run.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/graph.h"

namespace fusewell {

// Odd, and longer than any vector of floats, so that a row has both a body and a tail.
inline constexpr int64_t kRowLength = 19;

// Both sides of a rewrite, with a static shape for every value.
struct Trial {
  Graph before;
  Graph after;

  // The number of elements of the largest value.
  int64_t Size() const;
};

// Gives every input a rank and every symbol a small value, such that both graphs are well formed.
// Static dimensions stay as they are. Empty if no such shapes are found. Where a rank is unknown
// there is a second trial at another rank, if one fits: axis 3 is axis -1 at rank 4 only.
std::vector<Trial> BindSymbols(const Graph& before, const Graph& after);

// The same rewrite on smaller tensors. Dimensions that are equal stay equal, and those that a
// reshape splits stay the product of their parts.
//
// The longest reduced extent becomes `row`; without one, rows keep their length. Constants that
// hold a row's length, such as 1/768, are changed with it. That is a guess: a constant may equal
// the length by chance, or depend on it in another way.
std::optional<Trial> Shrink(const Trial& trial, std::optional<int64_t> row);

}  // namespace fusewell
