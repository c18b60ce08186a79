// The source of a CANN custom operator package.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "ops/ascend/custom_op.h"
#include "tiling/platform.h"

namespace fusewell::ascend {

using Files = std::map<std::string, std::string>;  // By relative path.

// Fails for a platform that cannot run the kernels.
absl::Status CheckPlatform(const Platform& platform);

absl::StatusOr<Files> PrintPackage(absl::Span<const CustomOp> ops, const Platform& platform);

// Its parts.
Files FixedFiles();
void PrintKernel(const CustomOp& op, Files& files);
// `unit` is CANN's name for the SoC: "ascend910b".
void PrintHost(const CustomOp& op, Family family, std::string_view unit, Files& files);
absl::Status PrintSelfTest(absl::Span<const CustomOp> ops, Files& files);

}  // namespace fusewell::ascend
