// Runs one command, and turns its outcome into an exit code.

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "cli/command_line.h"
#include "cli/help.h"
#include "cli/log.h"
#include "cli/text.h"
#include "graph/status.h"

namespace fusewell::cli {
namespace {

Exit Complain(Exit code, std::string_view message) {
  std::fprintf(stderr, "fusewell: %s\n", Printable(message).c_str());
  return code;
}

absl::StatusOr<Exit> RunCommandLine(int argc, char** argv) {
  if (argc < 2) {
    std::fputs(Overview().c_str(), stderr);
    return Exit::kUsage;
  }
  FW_ASSIGN_OR_RETURN(Command* const command, ParseCommandLine(argc, argv));
  if (command == nullptr) return Exit::kSuccess;
  FW_RETURN_IF_ERROR(StartLogging());
  FW_ASSIGN_OR_RETURN(const Exit outcome, command->Run());
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    return absl::ErrnoToStatus(errno, "cannot write to standard output");
  }
  return outcome;
}

Exit Main(int argc, char** argv) {
  // A write past `ulimit -f` then fails as one to a full disk does, and is cleaned up.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const absl::StatusOr<Exit> outcome = RunCommandLine(argc, argv);
    return outcome.ok() ? *outcome
                        : Complain(ExitFor(outcome.status()), outcome.status().message());
  } catch (const std::bad_alloc&) {
    return Complain(Exit::kFailure, "out of memory");
  } catch (const std::exception& error) {
    return Complain(Exit::kInternal, error.what());
  }
}

}  // namespace
}  // namespace fusewell::cli

int main(int argc, char** argv) { return static_cast<int>(fusewell::cli::Main(argc, argv)); }
