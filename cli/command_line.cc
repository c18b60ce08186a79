#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <limits>

#include "absl/strings/str_cat.h"
#include "cli/help.h"

namespace fusewell::cli {
namespace {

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

}  // namespace

absl::StatusOr<Command*> ParseCommandLine(int argc, char** argv) {
  CLI::App app("", "fusewell");
  app.set_version_flag("--version", "fusewell " FUSEWELL_VERSION);
  app.require_subcommand(1);
  app.formatter_fn([](auto&&...) { return Overview(); });
  for (const auto& [name, entry] : Commands()) {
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
    return nullptr;
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    if (chosen.empty()) {
      return UsageError(absl::StrCat("'", argv[1], "' is not a command; see 'fusewell --help'"));
    }
    return UsageError(
        absl::StrCat(error.what(), "; see 'fusewell ", chosen[0]->get_name(), " --help'"));
  }
  return Commands().at(app.get_subcommands()[0]->get_name()).command.get();
}

absl::Status ParseArguments(const std::string& text, const Arguments& arguments) {
  CLI::App app;
  app.set_help_flag();
  for (const Arguments::Argument& argument : arguments.all()) AddArgument(app, argument);
  try {
    app.parse(text);
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(error.what());
  }
  return absl::OkStatus();
}

}  // namespace fusewell::cli
