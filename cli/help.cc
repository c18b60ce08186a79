#include "cli/help.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace fusewell::cli {
namespace {

constexpr std::string_view kIntroduction =
    R"(Fuses softmax, norms and other reductions in graph files.

Usage: fusewell COMMAND [ARGUMENTS]
       fusewell COMMAND --help
       fusewell --version

)";
constexpr std::string_view kNotes = R"(
Examples:
  fusewell fuse model.onnx -o fused.onnx
  fusewell explain model.onnx
  fusewell verify model.onnx fused.onnx

Graph files, by ending: .onnx; GE's .air and .txt; Fusewell's .txtpb and .binpb.
Exit codes: 0 success, 1 a check found a difference, 2 wrong command line,
            3 bad input or failed write, 4 internal error.
FUSEWELL_LOG sets the log level: off, error, warn (the default), info or debug.
)";

using Rows = std::vector<std::pair<std::string, std::string>>;

std::string Columns(const Rows& rows) {
  size_t width = 0;
  for (const auto& [term, text] : rows) width = std::max(width, term.size());
  std::string lines;
  for (const auto& [term, text] : rows)
    absl::StrAppendFormat(&lines, "  %-*s  %s\n", width, term, text);
  return lines;
}

bool IsOption(const Arguments::Argument& argument) { return argument.names.starts_with('-'); }

// " FILE" or " fused|builtin"; nothing for a flag or a positional argument.
std::string ValueOf(const Arguments::Argument& argument) {
  const std::string value =
      argument.choices.empty() ? argument.placeholder : absl::StrJoin(argument.choices, "|");
  return value.empty() || !IsOption(argument) ? "" : " " + value;
}

}  // namespace

std::string Overview() {
  Rows rows;
  for (const auto& [name, entry] : Commands()) rows.emplace_back(name, entry.info.summary);
  return absl::StrCat(kIntroduction, Columns(rows), kNotes);
}

std::string Help(const CommandInfo& command, const Arguments& arguments) {
  std::string usage = command.name;
  Rows rows;
  for (const Arguments::Argument& argument : arguments.all()) {
    const std::string& names = argument.names;
    if (argument.required) {
      absl::StrAppend(&usage, " ", names.substr(0, names.find(',')), ValueOf(argument));
    } else if (!IsOption(argument)) {
      absl::StrAppend(&usage, " [", names, "]");
    }
    rows.emplace_back(absl::StrReplaceAll(names, {{",", ", "}}) + ValueOf(argument), argument.help);
  }
  return absl::StrCat(command.summary, ".\n\nUsage: fusewell ", usage, " [OPTIONS]\n\n",
                      Columns(rows), "\nExamples:\n  ", absl::StrJoin(command.examples, "\n  "),
                      "\n");
}

}  // namespace fusewell::cli
