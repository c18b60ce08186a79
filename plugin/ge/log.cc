#include "plugin/ge/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <cstdlib>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"

namespace fusewell::ge_live {
namespace {

// Not from spdlog's registry, which the host's process may be using.
void Log(spdlog::level::level_enum level, std::string_view message) {
  const char* variable = std::getenv("FUSEWELL_LOG");
  if (variable == nullptr) return;
  spdlog::logger logger("fusewell", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger.set_level(spdlog::level::from_str(absl::AsciiStrToLower(variable)));
  logger.log(level, absl::Utf8SafeCEscape(message));
}

}  // namespace

void LogWarning(std::string_view message) { Log(spdlog::level::warn, message); }
void LogInfo(std::string_view message) { Log(spdlog::level::info, message); }

}  // namespace fusewell::ge_live
