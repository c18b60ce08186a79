// Names what a region computes, for reports and for the type of its op.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fusion_rules/region.h"

namespace fusewell {

inline constexpr std::string_view kPlainRegion = "region";

// The formulas that the region holds, in the order in which it computes them; else kPlainRegion.
std::vector<std::string_view> MeaningsOf(const Region& region);

// Every name that MeaningsOf may return.
std::vector<std::string_view> AllMeanings();

// kFusedSoftmax, kFusedWelford or kFusedRegion.
std::string_view FusedOpOf(const Graph& body, const std::vector<std::string_view>& meanings);

}  // namespace fusewell
