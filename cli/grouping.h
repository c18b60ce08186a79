// Makes repeated layers look alike in a report.
//
// Where shape inference loses track of a dimension it makes up a symbol, and a new one in each
// layer: `max('?d3', batch)`, then `max('?d3', '?d4', batch)`. The pass must tell those apart. A
// reader is better served by `batch`.
#pragma once

#include <vector>

#include "fusion_rules/report.h"

namespace fusewell::cli {

// Takes each made-up dimension to be the one that it is broadcast with, and merges the groups that
// are then alike. Returns the former index of each group that remains.
std::vector<int> MergeAlike(std::vector<FusedGroup>& groups);

}  // namespace fusewell::cli
