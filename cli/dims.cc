#include "cli/dims.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "cli/command.h"

namespace fusewell::cli {

absl::StatusOr<Bindings> ParseDims(const std::vector<std::string>& arguments,
                                   const std::set<std::string>& symbols) {
  Bindings bindings;
  for (const std::string& argument : arguments) {
    const size_t sign = argument.rfind('=');
    int64_t extent = 0;
    if (sign == std::string::npos || !absl::SimpleAtoi(argument.substr(sign + 1), &extent) ||
        extent < 0) {
      return UsageError(absl::StrCat("--dim takes NAME=N, as in batch=8, not '", argument, "'"));
    }
    const std::string name = argument.substr(0, sign);
    if (!symbols.contains(name)) {
      return UsageError(absl::StrCat("--dim: no dimension here is named '", name, "'; there are: ",
                                     symbols.empty() ? "none" : absl::StrJoin(symbols, ", ")));
    }
    bindings[name] = extent;
  }
  return bindings;
}

}  // namespace fusewell::cli
