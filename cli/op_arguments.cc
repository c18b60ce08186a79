#include "cli/op_arguments.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "cli/command.h"
#include "graph/status.h"

namespace fusewell::cli {
namespace {

std::optional<Ints> ParseInts(std::string_view text) {
  Ints values;
  if (text.empty()) return values;
  for (const std::string_view part : absl::StrSplit(text, absl::ByAnyChar("x,"))) {
    if (!absl::SimpleAtoi(part, &values.emplace_back())) return std::nullopt;
  }
  return values;
}

// Text that is not of the default's kind stays text, and the op then says what it takes.
Attribute ParseLike(const Attribute& fallback, std::string_view text) {
  if (std::holds_alternative<std::string>(fallback)) return std::string(text);
  if (int64_t integer = 0; absl::SimpleAtoi(text, &integer)) return integer;
  if (double number = 0; absl::SimpleAtod(text, &number)) return number;
  if (bool flag = false; absl::SimpleAtob(text, &flag)) return flag;
  if (std::optional<Ints> list = ParseInts(text)) return *std::move(list);
  return std::string(text);
}

}  // namespace

absl::StatusOr<const OpDef*> ParseOpName(std::string_view name) {
  const std::string plain = absl::StrReplaceAll(name, {{"_", ""}});
  for (const OpDef& op : AllOps()) {
    if (absl::EqualsIgnoreCase(op.name, plain)) return &op;
  }
  return UsageError(absl::StrCat("there is no op '", name, "'; see 'fusewell ops'"));
}

absl::StatusOr<Ints> ParseExtents(std::string_view flag, std::string_view text) {
  const std::optional<Ints> extents = text == "scalar" ? Ints{} : ParseInts(text);
  if (extents && std::ranges::none_of(*extents, [](int64_t n) { return n < 0; })) return *extents;
  return UsageError(
      absl::StrCat(flag, " takes extents like 10x100, or 'scalar', not '", text, "'"));
}

absl::StatusOr<std::vector<std::optional<Type>>> ParseInputs(
    const OpDef& op, const std::vector<std::string>& shapes,
    const std::vector<std::string>& dtypes) {
  if (shapes.empty()) return UsageError(absl::StrCat(op.name, " needs --shape, as in 10x100"));
  if (dtypes.size() > 1 && dtypes.size() != shapes.size()) {
    return UsageError("give one --dtype, or one for each --shape");
  }
  std::vector<std::optional<Type>> inputs;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const std::string name = dtypes.empty() ? "float32" : dtypes[dtypes.size() == 1 ? 0 : i];
    const std::optional<DType> dtype = ParseDType(name);
    if (!dtype) {
      return UsageError(
          absl::StrCat("--dtype takes a name like float32 or bf16, not '", name, "'"));
    }
    FW_ASSIGN_OR_RETURN(const Ints dims, ParseExtents("--shape", shapes[i]));
    FW_RETURN_IF_ERROR(ByteSize(*dtype, dims).status());
    const Type type = {*dtype, ShapeOf(dims)};
    if (shapes.size() == 1 && !op.is_fused()) return TypicalInputs(op, type);
    inputs.emplace_back(type);
  }
  return inputs;
}

absl::StatusOr<Attributes> ParseAttributes(const OpDef& op, const std::vector<std::string>& texts) {
  Attributes attributes;
  for (const std::string& text : texts) {
    const size_t sign = text.find('=');
    if (sign == std::string::npos) {
      return UsageError(absl::StrCat("--attr takes NAME=VALUE, as in axis=1, not '", text, "'"));
    }
    const std::string name = text.substr(0, sign);
    const auto known = std::ranges::find(op.attributes, name, &AttributeDef::name);
    attributes[name] = ParseLike(known != op.attributes.end() ? known->fallback : Attribute(),
                                 text.substr(sign + 1));
  }
  return attributes;
}

}  // namespace fusewell::cli
