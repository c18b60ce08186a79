// Reads the user's rules. The format is that of rules.proto.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "fusion_rules/rule.h"

namespace fusewell {

// Every rule is validated. An error gives the line and column.
absl::StatusOr<std::vector<Rule>> ParseRules(std::string_view text);
// An error also names the file.
absl::StatusOr<std::vector<Rule>> ReadRulesFile(const std::filesystem::path& path);

}  // namespace fusewell
