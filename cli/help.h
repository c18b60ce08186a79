// The text of `--help`.
#pragma once

#include <string>

#include "cli/command.h"

namespace fusewell::cli {

std::string Overview();
std::string Help(const CommandInfo& command, const Arguments& arguments);

}  // namespace fusewell::cli
