#include "cli/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/ansicolor_sink.h>

#include <cstdlib>
#include <memory>

#include "absl/log/globals.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "cli/command.h"
#include "cli/text.h"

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
  const spdlog::level::level_enum level = spdlog::level::from_str(absl::AsciiStrToLower(name));
  if (level == spdlog::level::off && !absl::EqualsIgnoreCase(name, "off")) {
    return UsageError(
        absl::StrCat("FUSEWELL_LOG is '", name, "'; use off, error, warn, info or debug"));
  }
  // Protobuf logs some faults of a file, which then get an error of ours.
  if (level > spdlog::level::debug) absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  Logger().set_level(level);
  Logger().set_pattern(level < spdlog::level::warn ? "%T.%e %n: %^%l%$: %v" : "%n: %^%l%$: %v");
  return absl::OkStatus();
}

void LogWarning(std::string_view message) { Log(spdlog::level::warn, message); }
void LogInfo(std::string_view message) { Log(spdlog::level::info, message); }
void LogDebug(std::string_view message) { Log(spdlog::level::debug, message); }

}  // namespace fusewell::cli
