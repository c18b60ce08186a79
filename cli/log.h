// Diagnostics on stderr. FUSEWELL_LOG sets the level: off, error, warn (the default), info, debug.
#pragma once

#include <string_view>

#include "absl/status/status.h"

namespace fusewell::cli {

// Fails if FUSEWELL_LOG is not a level.
absl::Status StartLogging();

void LogWarning(std::string_view message);
void LogInfo(std::string_view message);
void LogDebug(std::string_view message);

}  // namespace fusewell::cli
