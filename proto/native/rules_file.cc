#include "proto/native/rules_file.h"

#include "graph/status.h"
#include "proto/in_file.h"
#include "proto/native/attributes.h"
#include "proto/native/message_file.h"
#include "proto/native/rules.pb.h"

namespace fusewell {
namespace {

// The schema numbers its enumerators as the C++ types do.
static_assert(static_cast<int>(Role::kScalar) == pb::Rule::Role_MAX);
static_assert(static_cast<int>(Axes::kGroups) == pb::Rule::Axes_MAX);

absl::StatusOr<DType> ReadDType(const std::string& name) {
  if (const std::optional<DType> dtype = ParseDType(name)) return *dtype;
  return Invalid("'", name, "' is not an element type");
}

absl::StatusOr<Rule> ReadRule(const pb::Rule& from) {
  Rule rule{.name = from.name(),
            .formula = from.formula(),
            .axes = static_cast<Axes>(from.axes()),
            .op = from.op(),
            .domain = from.domain(),
            .inputs = {from.input().begin(), from.input().end()},
            .outputs = {from.output().begin(), from.output().end()}};
  for (const pb::Rule::Operand& operand : from.operand()) {
    rule.operands.push_back({operand.name(), static_cast<Role>(operand.role())});
    if (operand.has_absent()) rule.operands.back().absent = operand.absent();
    if (operand.has_dtype()) {
      FW_ASSIGN_OR_RETURN(rule.operands.back().dtype, ReadDType(operand.dtype()));
    }
  }
  for (const std::string& name : from.dtype()) {
    FW_ASSIGN_OR_RETURN(rule.dtypes.emplace_back(), ReadDType(name));
  }
  rule.widens = from.widens();
  FW_ASSIGN_OR_RETURN(rule.attributes, native::ReadAttributes(from.attribute()));
  FW_RETURN_IF_ERROR(CompileRule(rule).status());
  return rule;
}

}  // namespace

absl::StatusOr<std::vector<Rule>> ParseRules(std::string_view text) {
  pb::Rules file;
  native::Locations locations;
  FW_RETURN_IF_ERROR(native::ParseText(text, file, locations));
  std::vector<Rule> rules;
  for (int i = 0; i < file.rule_size(); ++i) {
    absl::StatusOr<Rule> rule = ReadRule(file.rule(i));
    FW_RETURN_IF_ERROR(locations.At("rule", i, rule.status()));
    rules.push_back(*std::move(rule));
  }
  return rules;
}

absl::StatusOr<std::vector<Rule>> ReadRulesFile(const std::filesystem::path& path) {
  return ParseFile(path, ParseRules);
}

}  // namespace fusewell
