// The pass's report in the words that `fuse`, `explain`, `view` and `golden` share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/fusion.h"
#include "cli/json.h"

namespace fusewell::cli {

// "Fused 19 regions (3 distinct, all verified): 412 nodes became 271."
std::string Headline(const Fusion& fusion);
// "Left 2 reductions"
std::string LeftText(const Report& report);
// "13 x layer_norm -> FusedWelford"
std::string Title(const FusedGroup& group);
// "Softmax 'a' and 5 more were left because ...."
std::string Sentence(const LeftGroup& group);
// The same for a group of Report::retried.
std::string RetriedSentence(const LeftGroup& group);

// Puts the extents that `--dim` gives into the traffic figures.
absl::Status BindDims(const std::vector<std::string>& dims, Report& report);
// The part of the traffic that is saved, from 0 to 1. A symbolic dimension counts as a large one.
std::optional<double> SavedShare(const FusedGroup& group);
// "saves 12 MiB of 14 MiB (86%)"
std::string SavingText(const FusedGroup& group);

Json::Object ToJson(const Fusion& fusion);

}  // namespace fusewell::cli
