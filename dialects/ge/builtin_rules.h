// CANN's own fused ops, as rules. They compile on a stock toolkit.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "fusion_rules/rule.h"
#include "tiling/platform.h"

namespace fusewell {

inline constexpr Family kDefaultGeFamily = Family::kAscend910B;

// Of an SoC such as "Ascend910B4", or by its own name.
std::optional<Family> GeFamilyOf(std::string_view soc);

// The ops that have kernels on `family`. For an SoC of no known family, those that every SoC has.
std::vector<Rule> GeBuiltinRules(std::optional<Family> family);

}  // namespace fusewell
