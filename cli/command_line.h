// Parses a command line. CLI11's header takes seconds to compile, so only command_line.cc has it.
#pragma once

#include <string>

#include "cli/command.h"

namespace fusewell::cli {

// The command that was named, with its arguments filled in. Null once --help or --version has been
// answered.
absl::StatusOr<Command*> ParseCommandLine(int argc, char** argv);

// Fills the targets of `arguments` from text that is written as in a shell.
absl::Status ParseArguments(const std::string& text, const Arguments& arguments);

}  // namespace fusewell::cli
