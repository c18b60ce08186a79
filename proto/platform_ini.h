// CANN's description of an SoC: platform_config/<SoC>.ini.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "tiling/platform.h"

namespace fusewell {

absl::StatusOr<Platform> ParsePlatformIni(std::string_view text);

}  // namespace fusewell
