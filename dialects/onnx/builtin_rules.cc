#include "dialects/onnx/builtin_rules.h"

#include <string>
#include <utility>

#include "dialects/onnx/ops.h"

namespace fusewell::onnx_ops {
namespace {

// The float types of an op that gained bf16 at opset `bf16_since`.
std::vector<DType> Floats(int64_t opset, int64_t bf16_since) {
  if (opset >= bf16_since) return {DType::kF32, DType::kF16, DType::kBF16};
  return {DType::kF32, DType::kF16};
}

// Up to opset 12 the row is every axis from `axis` on.
Rule SoftmaxRule(const std::string& name, std::string op, int64_t opset) {
  return {.name = name,
          .formula = "y = " + name + "(x)",
          .operands = {{"x"}},
          .axes = opset >= 13 ? Axes::kOne : Axes::kTrailing,
          .dtypes = Floats(opset, 13),
          .op = std::move(op),
          .inputs = {"x"},
          .outputs = {"y"},
          .attributes = {{"axis", "$axis"}}};
}

Rule StandardizeRule(std::string name, std::string op, Axes axes, Role weights,
                     Attributes attributes, std::vector<DType> dtypes = {}) {
  attributes["epsilon"] = "$eps";
  const bool stashes = op != "InstanceNormalization";  // The others default to stash_type fp32.
  return {.name = std::move(name),
          .formula = "y = (x - mean(x)) / sqrt(variance(x) + eps) * g + b",
          .operands = {{"x"}, {"g", weights, 1}, {"b", weights, 0}, {"eps", Role::kScalar, 0}},
          .axes = axes,
          .dtypes = std::move(dtypes),
          .op = std::move(op),
          .inputs = {"x", "g", "b"},
          .outputs = {"y"},
          .attributes = std::move(attributes),
          .widens = stashes};
}

Rule RmsNormRule() {
  return {.name = "rms_norm",
          .formula = "y = x / sqrt(mean(x * x) + eps) * g",
          .operands = {{"x"}, {"g", Role::kAlongRow, 1}, {"eps", Role::kScalar, 0}},
          .axes = Axes::kTrailing,
          .op = "RMSNormalization",
          .inputs = {"x", "g"},
          .outputs = {"y"},
          .attributes = {{"axis", "$axis"}, {"epsilon", "$eps"}},
          .widens = true};
}

Rule LogSumExpRule(int64_t opset) {
  Rule rule = {.name = "logsumexp",
               .formula = "y = log_sum_exp(x)",
               .operands = {{"x"}},
               .dtypes = Floats(opset, 13),
               .op = "ReduceLogSumExp",
               .inputs = {"x"},
               .outputs = {"y"},
               .attributes = {{"keepdims", "$keepdims"}}};
  if (opset >= 18) {
    rule.inputs.emplace_back("$axes");
  } else {
    rule.attributes["axes"] = "$axes";
  }
  return rule;
}

}  // namespace

// Left out on purpose: GroupNormalization-18, which is deprecated and has one weight per group;
// LpNormalization, which turns the NaN of a row of zeros into 0; and MeanVarianceNormalization,
// whose epsilon runtimes treat differently.
std::vector<Rule> BuiltinRules(int64_t opset) {
  if (opset < kOldestOpset || opset > kNewestOpset) return {};
  std::vector<Rule> rules = {SoftmaxRule("log_softmax", "LogSoftmax", opset),
                             SoftmaxRule("softmax", "Softmax", opset)};
  if (opset >= 21) {
    rules.push_back(StandardizeRule("group_norm", "GroupNormalization", Axes::kGroups,
                                    Role::kPerChannel, {{"num_groups", "$groups"}}));
  }
  if (opset >= 17) {
    rules.push_back(StandardizeRule("layer_norm", "LayerNormalization", Axes::kTrailing,
                                    Role::kAlongRow, {{"axis", "$axis"}}));
  }
  rules.push_back(StandardizeRule("instance_norm", "InstanceNormalization", Axes::kSpatial,
                                  Role::kPerChannel, {}, Floats(opset, 22)));
  if (opset >= 23) rules.push_back(RmsNormRule());
  rules.push_back(LogSumExpRule(opset));
  return rules;
}

}  // namespace fusewell::onnx_ops
