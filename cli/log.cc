#include "cli/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/ansicolor_sink.h>

#include <cstdlib>
#include <memory>

#include "cli/text.h"
#include "graph/status.h"

namespace fusewell::cli {
namespace {

spdlog::logger& Logger() {
  static spdlog::logger logger("fusewell",
                               std::make_shared<spdlog::sinks::ansicolor_stderr_sink_mt>());
  return logger;
}

void Log(spdlog::level::level_enum level, std::string_view message) {
  Logger().log(level, Printable(message));
}

}  // namespace

absl::Status StartLogging() {
  const char* variable = std::getenv("FUSEWELL_LOG");
  const std::string name = variable != nullptr && *variable != '\0' ? variable : "warn";
  const spdlog::level::level_enum level = spdlog::level::from_str(name);
  if (level == spdlog::level::off && name != "off") {
    return Invalid("FUSEWELL_LOG is '", name, "'; use off, error, warn, info or debug");
  }
  Logger().set_level(level);
  Logger().set_pattern(level < spdlog::level::warn ? "%T.%e %n: %^%l%$: %v" : "%n: %^%l%$: %v");
  return absl::OkStatus();
}

void LogWarning(std::string_view message) { Log(spdlog::level::warn, message); }
void LogInfo(std::string_view message) { Log(spdlog::level::info, message); }
void LogDebug(std::string_view message) { Log(spdlog::level::debug, message); }

}  // namespace fusewell::cli
