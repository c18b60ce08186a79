// The text of `--help`.
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace fusewell::cli {

std::string Overview(const std::vector<CommandInfo>& commands);
std::string Help(const CommandInfo& command, const Arguments& arguments);

}  // namespace fusewell::cli
