// An op's name, shapes and attributes, as a command line spells them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ops/registry.h"

namespace fusewell::cli {

// In any case, with or without underscores: "LayerNorm", "layer_norm".
absl::StatusOr<const OpDef*> ParseOpName(std::string_view name);

// "10x100" or "10,100"; "scalar" has no dimensions.
absl::StatusOr<Ints> ParseExtents(std::string_view flag, std::string_view text);

// One shape stands for the op's usual inputs, and one dtype for all of them.
absl::StatusOr<std::vector<std::optional<Type>>> ParseInputs(
    const OpDef& op, const std::vector<std::string>& shapes,
    const std::vector<std::string>& dtypes);

// Each is NAME=VALUE.
absl::StatusOr<Attributes> ParseAttributes(const OpDef& op, const std::vector<std::string>& texts);

}  // namespace fusewell::cli
