#include "dialects/ge/builtin_rules.h"

#include <string>
#include <utility>

#include "graph/status.h"

namespace fusewell {
namespace {

constexpr size_t kMaxRank = 8;

Rule SoftmaxRule(const std::string& name, std::string op, Axes axes) {
  return {.name = name,
          .formula = "y = " + name + "(x)",
          .operands = {{"x"}},
          .axes = axes,
          .op = std::move(op),
          .inputs = {"x"},
          .outputs = {"y"},
          .attributes = {{"axes", "$axes"}}};
}

// `statistic` is the third output: the variance "v", or "rstd".
Rule LayerNormRule(std::string op, std::string statistic) {
  return {.name = "layer_norm",
          .formula =
              "m = mean(x); v = variance(x); rstd = 1 / sqrt(v + eps);"
              "y = (x - m) * rstd * g + b",
          .operands = {{"x"},
                       {"g", Role::kAlongRow, 1},
                       {"b", Role::kAlongRow, 0},
                       {"eps", Role::kScalar, 0}},
          .axes = Axes::kTrailing,
          .op = std::move(op),
          .inputs = {"x", "g", "b"},
          .outputs = {"y", "m", std::move(statistic)},
          .attributes = {
              {"begin_norm_axis", "$axis"}, {"begin_params_axis", "$axis"}, {"epsilon", "$eps"}}};
}

Rule AddLayerNormRule() {
  return {.name = "add_layer_norm",
          .formula =
              "s = x + r; m = mean(s); rstd = 1 / sqrt(variance(s) + eps);"
              "y = (s - m) * rstd * g + b",
          .operands = {{"x"},
                       {"r"},
                       {"g", Role::kAlongRow, 1},
                       {"b", Role::kAlongRow, 0},
                       {"eps", Role::kScalar, 0}},
          .axes = Axes::kLast,
          .op = "AddLayerNorm",
          .inputs = {"x", "r", "g", "b"},
          .outputs = {"y", "m:f32", "rstd:f32", "s"},
          .attributes = {{"epsilon", "$eps"}}};
}

Rule RmsNormRule() {
  return {.name = "rms_norm",
          .formula = "rstd = 1 / sqrt(mean(x * x) + eps); y = x * rstd * g",
          .operands = {{"x"}, {"g", Role::kAlongRow, 1}, {"eps", Role::kScalar, 0}},
          .axes = Axes::kTrailing,
          .op = "RmsNorm",
          .inputs = {"x", "g"},
          .outputs = {"y", "rstd:f32"},
          .attributes = {{"epsilon", "$eps"}}};
}

Rule AddRmsNormRule() {
  return {.name = "add_rms_norm",
          .formula = "s = x + r; rstd = 1 / sqrt(mean(s * s) + eps); y = s * rstd * g",
          .operands = {{"x"}, {"r"}, {"g", Role::kAlongRow, 1}, {"eps", Role::kScalar, 0}},
          .axes = Axes::kTrailing,
          .op = "AddRmsNorm",
          .inputs = {"x", "r", "g"},
          .outputs = {"y", "rstd:f32", "s"},
          .attributes = {{"epsilon", "$eps"}}};
}

// Its statistics drop the reduced axis, so they take over nothing.
Rule GroupNormRule() {
  return {.name = "group_norm",
          .formula = "y = (x - mean(x)) / sqrt(variance(x) + eps) * g + b",
          .operands = {{"x"},
                       {"g", Role::kPerChannel, 1},
                       {"b", Role::kPerChannel, 0},
                       {"eps", Role::kScalar, 0}},
          .axes = Axes::kGroups,
          .dtypes = {DType::kF32, DType::kF16},
          .op = "GroupNorm",
          .inputs = {"x", "g", "b"},
          .outputs = {"y"},
          .attributes = {{"num_groups", "$groups"}, {"eps", "$eps"}}};
}

// `of` is applied to the population's variance (correction 0) or the sample's (correction 1).
Rule SpreadRule(std::string name, std::string op, std::string_view of, int64_t correction) {
  const std::string_view variance =
      correction == 0 ? "variance(x)" : "variance(x) * count(x) / (count(x) - 1)";
  return {
      .name = std::move(name),
      .formula = absl::StrCat("m = mean(x); y = ", of, "(", variance, ")"),
      .operands = {{"x"}},
      .op = std::move(op),
      .inputs = {"x"},
      .outputs = {"y", "m"},
      .attributes = {{"dim", "$axes"}, {"correction", correction}, {"keepdim", "$keepdims_bool"}}};
}

// The kernel does not subtract the maximum, so it may not stand for a spelling that does.
Rule LogSumExpRule() {
  return {.name = "logsumexp",
          .formula = "y = log(sum(exp(x)))",
          .operands = {{"x"}},
          .op = "ReduceLogSumExp",
          .inputs = {"x", "$axes"},
          .outputs = {"y"},
          .attributes = {{"keep_dims", "$keepdims_bool"}}};
}

std::optional<Refusal> WithinCannLimits(const Type& subject, const Attributes& /*emitted*/) {
  if (!subject.shape || subject.shape->size() <= kMaxRank) return std::nullopt;
  return Refuse("CANN's ops take at most ", kMaxRank, " axes");
}

}  // namespace

std::optional<Family> GeFamilyOf(std::string_view soc) {
  const std::optional<Platform> platform = FindPlatform(soc);
  const std::optional<Family> family = platform ? platform->family : ParseFamily(soc);
  return family == Family::kCpu ? std::nullopt : family;
}

std::vector<Rule> GeBuiltinRules(std::optional<Family> family) {
  const bool is_950 = family == Family::kAscend950;
  const Axes softmax_axes = family && !is_950 ? Axes::kAny : Axes::kOne;
  std::vector<Rule> rules = {SoftmaxRule("softmax", "SoftmaxV2", softmax_axes)};
  if (family) {
    rules.push_back(SoftmaxRule("log_softmax", "LogSoftmaxV2", softmax_axes));
    if (family == Family::kAscend910) {
      rules.push_back(LayerNormRule("LayerNorm", "v"));
    } else {
      rules.insert(rules.end(), {AddLayerNormRule(), LayerNormRule("LayerNormV3", "rstd"),
                                 AddRmsNormRule(), RmsNormRule()});
    }
    rules.push_back(GroupNormRule());
    for (const int64_t correction : {0, 1}) {
      rules.push_back(SpreadRule("std", "ReduceStdV2", "sqrt", correction));
      if (is_950) rules.push_back(SpreadRule("variance", "ReduceVar", "", correction));
    }
    rules.push_back(LogSumExpRule());
  }
  const bool has_bf16 = is_950 || family == Family::kAscend910B;
  for (Rule& rule : rules) {
    if (!has_bf16) rule.dtypes = {DType::kF32, DType::kF16};
    rule.widens = true;
    rule.guard = WithinCannLimits;
  }
  return rules;
}

}  // namespace fusewell
