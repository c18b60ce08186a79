#include "dialects/native/dialect.h"

#include <algorithm>
#include <array>

#include "graph/text.h"
#include "ops/fused_node.h"
#include "ops/registry.h"

namespace fusewell {
namespace {

constexpr auto kReducingFormulas = std::to_array<std::string_view>(
    {"finite_max", "softmax", "log_softmax", "log_sum_exp", "standardize", "rms_normalize"});

bool CallsFunction(const HostNode& node) { return node.domain.empty() && IsFunction(node.op); }

const OpDef* RegisteredOp(const HostNode& node) {
  return node.domain.empty() || node.domain == kDomain ? FindOp(node.op) : nullptr;
}

struct Keywords {
  Ints axes;
  bool keep = true;
  std::optional<DType> to;
};

OrRefusal<Keywords> KeywordsOf(const HostNode& node) {
  const std::optional<Op> op = ParseOp(node.op);
  const bool elementwise = op && KindOf(*op) == OpKind::kElementwise;
  Keywords keywords;
  for (const auto& [name, value] : node.attributes) {
    const auto* list = std::get_if<Ints>(&value);
    const auto* flag = std::get_if<bool>(&value);
    const auto* text = std::get_if<std::string>(&value);
    if (name == "axes" && list && !elementwise) {
      keywords.axes = *list;
    } else if (name == "keepdims" && flag && !elementwise && op != Op::kReshape) {
      keywords.keep = *flag;
    } else if (name == "allowzero" && flag && op == Op::kReshape) {
      keywords.keep = !*flag;
    } else if (name == "to" && text && op == Op::kCast) {
      keywords.to = ParseDType(*text);
      if (!keywords.to) return Refuse("'", *text, "' is not an element type");
    } else {
      return Refuse(node.op, " takes no attribute '", name, "' of that kind");
    }
  }
  return keywords;
}

OrRefusal<std::vector<Val>> ExpandFunction(const HostNode& node, Operands operands,
                                           Builder& builder) {
  const OrRefusal<Keywords> keywords = KeywordsOf(node);
  if (!keywords) return keywords.refusal();
  std::vector<Val> args;
  for (const std::optional<Val>& operand : operands) {
    if (!operand) return Refuse(node.op, " has no optional operands");
    args.push_back(*operand);
  }
  if (keywords->to && args.size() == 1) return std::vector<Val>{Cast(args[0], *keywords->to)};
  return std::vector<Val>{CallFunction(builder, node.op, args, keywords->axes, keywords->keep)};
}

OrRefusal<std::vector<Val>> AllResults(const HostNode& node, Operands operands, Builder& builder) {
  if (CallsFunction(node)) return ExpandFunction(node, operands, builder);
  const OpDef* op = RegisteredOp(node);
  if (op == nullptr) return Refuse("Fusewell does not know the op ", node.op);
  absl::StatusOr<std::vector<Val>> results = ExpandOp(*op, builder, operands, node.attributes);
  if (!results.ok()) return Refuse(results.status().message());
  return *std::move(results);
}

// y = function(x, parameters...), as one node.
Rule WholeOp(std::string name, const std::string& function, bool has_epsilon, bool may_drop_axes) {
  Rule rule{.name = std::move(name),
            .formula = absl::StrCat("y = ", function, has_epsilon ? "(x, eps)" : "(x)"),
            .operands = {{"x"}},
            .op = function,
            .inputs = {"x"},
            .outputs = {"y"},
            .attributes = {{"axes", std::string("$axes")}}};
  if (has_epsilon) {
    rule.operands.push_back({"eps", Role::kBroadcast, 0});
    rule.inputs.emplace_back("eps");
  }
  if (may_drop_axes) rule.attributes.emplace("keepdims", std::string("$keepdims_bool"));
  return rule;
}

class Native : public Dialect {
 public:
  OrRefusal<std::vector<Val>> Expand(const HostGraph& /*graph*/, const HostNode& node,
                                     Operands operands, Builder& builder) const override {
    OrRefusal<std::vector<Val>> results = AllResults(node, operands, builder);
    if (!results) return results;
    if (node.outputs.size() > results->size()) {
      return Refuse(node.op, " cannot have ", node.outputs.size(), " outputs");
    }
    results->erase(results->begin() + std::ssize(node.outputs), results->end());
    return results;
  }

  bool Reduces(const HostNode& node) const override {
    if (const OpDef* op = RegisteredOp(node)) return fusewell::Reduces(*op);
    if (!CallsFunction(node)) return false;
    const std::optional<Op> op = ParseOp(node.op);
    return op ? KindOf(*op) == OpKind::kReduce : std::ranges::count(kReducingFormulas, node.op) > 0;
  }

  std::string ReshapeOp() const override { return "reshape"; }

  std::vector<Rule> BuiltinRules(const HostGraph& /*graph*/) const override {
    return {WholeOp("layer_norm", "standardize", true, false),
            WholeOp("rms_norm", "rms_normalize", true, false),
            WholeOp("softmax", "softmax", false, false),
            WholeOp("log_softmax", "log_softmax", false, false),
            WholeOp("log_sum_exp", "log_sum_exp", false, true),
            WholeOp("variance", "variance", false, true)};
  }
};

}  // namespace

const Dialect& NativeDialect() {
  static const Native dialect;
  return dialect;
}

bool IsNativeOp(const HostNode& node) {
  return CallsFunction(node) || RegisteredOp(node) != nullptr;
}

}  // namespace fusewell
