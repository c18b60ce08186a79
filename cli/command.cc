#include "cli/command.h"

#include "absl/strings/cord.h"

namespace fusewell::cli {
namespace {

constexpr std::string_view kUsageMark = "fusewell/usage";

std::map<std::string, Registration>& Registrations() {
  static std::map<std::string, Registration> registrations;
  return registrations;
}

}  // namespace

absl::Status UsageError(std::string_view message) {
  absl::Status status = absl::InvalidArgumentError(message);
  status.SetPayload(kUsageMark, absl::Cord());
  return status;
}

Exit ExitFor(const absl::Status& failure) {
  return failure.GetPayload(kUsageMark) ? Exit::kUsage : Exit::kFailure;
}

bool Register(CommandInfo info, std::unique_ptr<Command> command) {
  std::string name = info.name;
  return Registrations()
      .emplace(std::move(name), Registration{std::move(info), std::move(command)})
      .second;
}

const std::map<std::string, Registration>& Commands() { return Registrations(); }

}  // namespace fusewell::cli
