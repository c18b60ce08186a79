// `--dim NAME=N`: the extents of symbolic dimensions.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/expr.h"

namespace fusewell::cli {

// Each name must be one of `symbols`, so that a misspelt one is not ignored.
absl::StatusOr<Bindings> ParseDims(const std::vector<std::string>& arguments,
                                   const std::set<std::string>& symbols);

}  // namespace fusewell::cli
