#include "ops/tile_program.h"

#include "absl/strings/str_cat.h"

namespace fusewell {

std::string ToString(const TileProgram& program) {
  constexpr std::string_view kLevels[] = {"uniform", "row", "element"};
  std::string text;
  for (size_t i = 0; i < program.code.size(); ++i) {
    const Instruction& step = program.code[i];
    absl::StrAppend(&text, "v", i, ": ", kLevels[static_cast<int>(step.level)], " = ",
                    NameOf(step.op));
    if (step.op == Op::kInput) absl::StrAppend(&text, " ", step.operand);
    if (step.op == Op::kConstant) absl::StrAppend(&text, " ", step.constant);
    if (step.op == Op::kShape) absl::StrAppend(&text, " ", step.extent.ToString());
    if (step.op == Op::kCast) absl::StrAppend(&text, " ", NameOf(step.dtype));
    for (const int arg : step.args) {
      if (arg >= 0) absl::StrAppend(&text, " v", arg);
    }
    text += "\n";
  }
  for (size_t i = 0; i < program.results.size(); ++i)
    absl::StrAppend(&text, "output ", i, " = v", program.results[i], "\n");
  return text;
}

}  // namespace fusewell
