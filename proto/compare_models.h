// Compares two graph files, subgraphs and functions included.
#pragma once

#include <filesystem>
#include <functional>

#include "absl/status/statusor.h"
#include "fusion_rules/compare.h"

namespace fusewell {

// A fused node must be right both as its program and, in ONNX, as its function.
// Of two ONNX opsets, the earlier is converted to the later first, as `fuse --opset` does.
absl::StatusOr<Comparison> CompareModels(
    const std::filesystem::path& before, const std::filesystem::path& after,
    const std::function<void(int64_t, int64_t)>& progress = {});

}  // namespace fusewell
