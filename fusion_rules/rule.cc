// Checks a rule and parses its formula.

#include "fusion_rules/rule.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_split.h"
#include "graph/text.h"
#include "ops/loop_nest.h"

namespace fusewell {
namespace {

constexpr size_t kMaxOperands = 12;
constexpr ValueId kMaxPrimitives = 256;

const Operand* FindOperand(const Rule& rule, std::string_view name) {
  const auto found = std::ranges::find(rule.operands, name, &Operand::name);
  return found == rule.operands.end() ? nullptr : &*found;
}

std::vector<bool> NeededByFirstOutput(const Graph& graph) {
  std::vector<bool> needed(graph.size());
  needed[graph.outputs()[0]] = true;
  for (ValueId id = graph.size() - 1; id >= 0; --id) {
    for (const ValueId arg : graph[id].args) needed[arg] = needed[arg] || needed[id];
  }
  return needed;
}

absl::Status CheckFormula(const Graph& graph, const std::vector<bool>& needed) {
  if (graph.size() > kMaxPrimitives) return Invalid("its formula is too long");
  for (ValueId id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    if (node.op == Op::kInput && !needed[id]) {
      return Invalid("its first output does not depend on the operand '", node.name, "'");
    }
    const bool over_row = node.axes == Ints{-1} && node.keep;
    if (KindOf(node.op) == OpKind::kView || (KindOf(node.op) == OpKind::kReduce && !over_row)) {
      return Invalid("its formula may have no views, axes or keepdims: the match supplies them");
    }
    if (node.op == Op::kConstant && node.constant->size() != 1) {
      return Invalid("a constant in its formula must be one number");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckOp(const Rule& rule) {
  if (rule.op.empty()) return Invalid("it names no op");
  std::vector<std::string_view> passed(rule.inputs.begin(), rule.inputs.end());
  for (const std::string& input : rule.inputs) {
    if (input != "$axes" && input != "$row_shape" && FindOperand(rule, input) == nullptr) {
      return Invalid("its input '", input, "' is not an operand");
    }
  }
  constexpr std::string_view kBuiltIn[] = {"axis", "axes", "keepdims", "keepdims_bool", "groups"};
  for (const auto& [name, value] : rule.attributes) {
    const auto* text = std::get_if<std::string>(&value);
    if (text == nullptr || !text->starts_with('$')) continue;
    passed.push_back(std::string_view(*text).substr(1));
    const Operand* operand = FindOperand(rule, passed.back());
    if (operand ? operand->role != Role::kScalar
                : !absl::c_linear_search(kBuiltIn, passed.back())) {
      return Invalid("its attribute '", name, "' names ", *text, ", which is no scalar operand");
    }
  }
  for (const Operand& operand : rule.operands) {
    if (!absl::c_linear_search(passed, operand.name)) {
      return Invalid("its operand '", operand.name, "' is passed as no input or attribute");
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::pair<std::string_view, std::optional<DType>> ParseOutput(std::string_view output) {
  const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(output, ':');
  return {parts.first, ParseDType(parts.second)};
}

absl::StatusOr<Pattern> Pattern::Of(Rule rule) {
  if (rule.operands.empty() || rule.operands[0].role != Role::kFull || rule.operands[0].absent) {
    return Invalid("its first operand must be the subject, with no role and no default");
  }
  if (rule.operands.size() > kMaxOperands) return Invalid("it has too many operands");
  if (rule.outputs.empty()) return Invalid("it has no outputs");
  Pattern pattern;
  Builder builder(pattern.graph);
  Names names;
  for (const Operand& operand : rule.operands) {
    const Type type = {operand.dtype == DType::kBool ? DType::kBool : DType::kF32,
                       Shape{Expr::Symbol("rows"), Expr::Symbol("row")}};
    if (!names.emplace(operand.name, builder.Input(type, operand.name)).second) {
      return Invalid("it has two operands named '", operand.name, "'");
    }
  }
  if (const absl::Status status = ParseFormula(rule.formula, {-1}, builder, names); !status.ok()) {
    return Invalid("in its formula, ", status.message());
  }
  for (const std::string& output : rule.outputs) {
    const auto [name, dtype] = ParseOutput(output);
    const auto found = names.find(name);
    if (found == names.end() || found->second.is_number() || FindOperand(rule, name) != nullptr) {
      return Invalid("its formula computes no '", name, "'");
    }
    if (name != output && !dtype) return Invalid("its output '", output, "' names no type");
    pattern.graph.AddOutput(found->second.id());
  }
  pattern.needed = NeededByFirstOutput(pattern.graph);
  FW_RETURN_IF_ERROR(CheckFormula(pattern.graph, pattern.needed));
  std::vector<bool> along_row = {true};  // The subject is.
  for (ValueId id = 1; id < pattern.graph.size(); ++id) {
    const Node& node = pattern.graph[id];
    const bool reduces = KindOf(node.op) == OpKind::kReduce;
    pattern.reduces |= reduces;
    along_row.push_back(!reduces && std::ranges::any_of(DataOperands(node), [&](ValueId arg) {
      return along_row[arg];
    }));
  }
  for (const ValueId id : pattern.graph.outputs()) pattern.statistics.push_back(!along_row[id]);
  pattern.rule = std::move(rule);
  return pattern;
}

absl::StatusOr<Pattern> CompileRule(const Rule& rule) {
  if (rule.name.empty()) return Invalid("a rule has no name");
  absl::StatusOr<Pattern> pattern = Pattern::Of(rule);
  const absl::Status status = pattern.ok() ? CheckOp(rule) : pattern.status();
  if (!status.ok()) return Invalid("rule '", rule.name, "': ", status.message());
  return pattern;
}

}  // namespace fusewell
