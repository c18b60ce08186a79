// Diagnostics on stderr. The plugin is silent unless FUSEWELL_LOG names a level.
#pragma once

#include <string_view>

namespace fusewell::ge_live {

void LogWarning(std::string_view message);
void LogInfo(std::string_view message);

}  // namespace fusewell::ge_live
