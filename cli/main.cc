// Parses the command line, runs one command, and turns its outcome into an exit code.
#include <CLI/CLI.hpp>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <limits>
#include <map>
#include <new>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "cli/command.h"
#include "cli/help.h"
#include "cli/log.h"
#include "cli/text.h"

namespace fusewell::cli {
namespace {

constexpr std::string_view kUsageMark = "fusewell/usage";

struct Entry {
  CommandInfo info;
  std::unique_ptr<Command> command;
};

std::map<std::string, Entry>& Commands() {
  static std::map<std::string, Entry> commands;
  return commands;
}

Exit Complain(Exit code, std::string_view message) {
  std::fprintf(stderr, "fusewell: %s\n", Printable(message).c_str());
  return code;
}

void AddArgument(CLI::App& app, const Arguments::Argument& argument) {
  CLI::Option* option = std::visit(
      [&]<typename T>(T* target) {
        if constexpr (std::is_same_v<T, bool>) {
          return app.add_flag(argument.names, *target, argument.help);
        } else {
          return app.add_option(argument.names, *target, argument.help);
        }
      },
      argument.target);
  option->required(argument.required);
  // A repeated option takes one value each time, so that it does not swallow a positional.
  if (argument.names.starts_with('-')) option->allow_extra_args(false);
  if (!argument.choices.empty()) option->check(CLI::IsMember(argument.choices));
  if (argument.minimum) {
    const CLI::Range range(*argument.minimum, int64_t{std::numeric_limits<int32_t>::max()});
    option->check(range.description(""));
  }
}

Exit Main(int argc, char** argv) {
  CLI::App app("", "fusewell");
  app.set_version_flag("--version", "fusewell " FUSEWELL_VERSION);
  app.require_subcommand(0, 1);
  std::vector<CommandInfo> commands;
  app.formatter_fn([&](auto&&...) { return Overview(commands); });
  for (auto& [name, entry] : Commands()) {
    commands.push_back(entry.info);
    Arguments arguments;
    entry.command->Declare(arguments);
    CLI::App* subcommand = app.add_subcommand(name);
    subcommand->formatter_fn([help = Help(entry.info, arguments)](auto&&...) { return help; });
    for (const Arguments::Argument& argument : arguments.all()) AddArgument(*subcommand, argument);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    app.exit(help);
    return Exit::kSuccess;
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    if (chosen.empty()) {
      return Complain(Exit::kUsage,
                      absl::StrCat("'", argv[1], "' is not a command; see 'fusewell --help'"));
    }
    return Complain(Exit::kUsage, absl::StrCat(error.what(), "; see 'fusewell ",
                                               chosen[0]->get_name(), " --help'"));
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return Exit::kUsage;
  }
  if (const absl::Status logging = StartLogging(); !logging.ok()) {
    return Complain(Exit::kUsage, logging.message());
  }

  const absl::StatusOr<Exit> outcome =
      Commands().at(app.get_subcommands()[0]->get_name()).command->Run();
  if (const absl::Status& status = outcome.status(); !status.ok()) {
    return Complain(status.GetPayload(kUsageMark) ? Exit::kUsage : Exit::kFailure,
                    status.message());
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    return Complain(Exit::kFailure,
                    absl::StrCat("cannot write to standard output: ", std::strerror(errno)));
  }
  return *outcome;
}

Exit GuardedMain(int argc, char** argv) {
  // A write past `ulimit -f` then fails as one to a full disk does, and is cleaned up.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return Main(argc, argv);
  } catch (const std::bad_alloc&) {
    return Complain(Exit::kFailure, "out of memory");
  } catch (const std::exception& error) {
    return Complain(Exit::kInternal, error.what());
  }
}

}  // namespace

absl::Status UsageError(std::string_view message) {
  absl::Status status = absl::InvalidArgumentError(message);
  status.SetPayload(kUsageMark, absl::Cord());
  return status;
}

absl::Status Arguments::Parse(const std::string& text) const {
  CLI::App app;
  app.set_help_flag();
  for (const Argument& argument : all_) AddArgument(app, argument);
  try {
    app.parse(text);
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(error.what());
  }
  return absl::OkStatus();
}

bool Register(CommandInfo info, std::unique_ptr<Command> command) {
  std::string name = info.name;
  return Commands().emplace(std::move(name), Entry{std::move(info), std::move(command)}).second;
}

}  // namespace fusewell::cli

int main(int argc, char** argv) { return static_cast<int>(fusewell::cli::GuardedMain(argc, argv)); }
