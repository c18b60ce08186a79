#include "fusion_rules/meanings.h"

#include <algorithm>
#include <map>

#include "absl/algorithm/container.h"
#include "fusion_rules/match.h"
#include "ops/fused_node.h"

namespace fusewell {
namespace {

constexpr std::string_view kGroupNorm = "group_norm";
constexpr std::string_view kInstanceNorm = "instance_norm";

Pattern Meaning(std::string name, std::string_view formula, std::vector<Operand> operands) {
  return Pattern::Of({.name = std::move(name),
                      .formula = absl::StrCat("y = ", formula),
                      .operands = std::move(operands),
                      .outputs = {"y"}})
      .value();
}

// The larger formulas first: each hides the smaller ones that it is made of.
std::vector<Pattern> ListMeanings() {
  const Operand x = {"x"};
  const Operand z = {"z"};
  // These may be left out.
  const Operand c = {"c", Role::kScalar, 1};
  const Operand eps = {"eps", Role::kBroadcast, 0};
  const Operand g = {"g", Role::kBroadcast, 1};
  const Operand b = {"b", Role::kBroadcast, 0};
  return {
      Meaning("log_softmax", "log_softmax(x * c)", {x, c}),
      Meaning("softmax", "softmax(x * c) * g", {x, c, g}),
      Meaning("logsumexp", "log_sum_exp(x * c)", {x, c}),
      Meaning("layer_norm", "(x - mean(x)) / sqrt(variance(x) + eps) * g + b", {x, eps, g, b}),
      Meaning("std", "sqrt(variance(x) + eps)", {x, eps}),
      Meaning("std", "sqrt(variance(x) * count(x) / (count(x) - 1) + eps)", {x, eps}),
      Meaning("variance", "variance(x)", {x}),
      Meaning("rms_norm", "x / sqrt(mean(x * x) + eps) * g", {x, eps, g}),
      Meaning("rms_norm", "x / (sqrt(mean(x * x)) + eps) * g", {x, eps, g}),
      Meaning("l2_norm", "x / sqrt(sum(x * x) + eps) * g", {x, eps, g}),
      Meaning("l2_norm", "x / sqrt(maximum(sum(x * x), eps)) * g", {x, eps, g}),
      Meaning("l2_norm", "sqrt(sum(x * x))", {x}),
      Meaning("logaddexp", "log_add_exp(x, z)", {x, z}),
      Meaning("logaddexp", "maximum(x, z) + log1p(exp(-abs(x - z)))", {x, z}),
      Meaning("logaddexp", "where(is_nan(x - z), x + z, maximum(x, z) + log1p(exp(-abs(x - z))))",
              {x, z}),
      Meaning("logaddexp", "log(exp(x) + exp(z))", {x, z}),
      Meaning("atan_grad", "z / (1 + x * x)", {x, z}),
      Meaning("gelu", "0.5 * x * (1 + erf(x / sqrt(2))) * g", {x, g}),
      Meaning("gelu", "0.5 * x * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x^3))) * g",
              {x, g}),
      Meaning("silu", "x * sigmoid(x) * g", {x, g}),
  };
}

const std::vector<Pattern>& Meanings() {
  static const std::vector<Pattern> meanings = ListMeanings();
  return meanings;
}

// LayerNorm, GroupNorm and InstanceNorm are one formula. Their layouts tell them apart.
std::string_view KindOfNorm(const Region& region, const Match& match) {
  const LoopNest& nest = region.nest();
  const auto is_reduced = [&](int loop) { return nest.loops()[loop].reduced; };
  const auto has_row = [&](const std::vector<int>& dim) { return absl::c_any_of(dim, is_reduced); };
  bool spatial = false;
  for (ValueId id = 0; id < region.graph().size(); ++id) {
    const std::vector<std::vector<int>> dims = nest.DimsOf(id);
    if (nest.SetOf(id) != nest.all() || dims.size() < 3) continue;
    if (has_row(dims[1]) && !absl::c_all_of(dims[1], is_reduced)) return kGroupNorm;
    const bool from_axis_2 = !has_row(dims[0]) && !has_row(dims[1]) &&
                             std::all_of(dims.begin() + 2, dims.end(), has_row);
    const ValueId scale = match.operands[2].value;
    spatial |= from_axis_2 &&
               (scale < 0 ? dims.size() > 3 : !dims[1].empty() && nest.OrderOf(scale) == dims[1]);
  }
  return spatial && !region.guessed() ? kInstanceNorm : "layer_norm";
}

}  // namespace

std::vector<std::string_view> MeaningsOf(const Region& region) {
  const Graph& graph = region.graph();
  std::map<ValueId, Reading> readings;
  struct Found {
    std::string_view name;
    std::vector<ValueId> cone;
  };
  std::map<ValueId, Found> found;  // By root.
  std::vector<bool> claimed(graph.size());
  for (const Pattern& pattern : Meanings()) {
    // A formula is new if it accounts for a reduction, or else for its own last step.
    const auto is_new = [&](ValueId id) {
      return !claimed[id] && KindOf(graph[id].op) == OpKind::kReduce;
    };
    for (const ValueId subject : region.Subjects(pattern.reduces)) {
      Reading& reading =
          readings.try_emplace(subject, region, subject, Reading::Options{.ignore_rounding = true})
              .first->second;
      std::vector<Match> matches = FindMatches(pattern, reading);
      std::ranges::stable_sort(matches, std::greater<>(), &Match::root);
      for (const Match& match : matches) {
        const std::vector<ValueId>& cone = match.cone.values;
        // A formula that goes on from the whole of another takes its place, as the softmax that is
        // spelled exp(log_softmax(x)).
        const auto is_inside = [&](const auto& other) {
          return other.first < match.root() && std::ranges::includes(cone, other.second.cone);
        };
        const auto is_taken = [&](ValueId id) {
          return claimed[id] && region.Original(id) != subject;
        };
        if (std::erase_if(found, is_inside) == 0 &&
            (pattern.reduces ? absl::c_none_of(cone, is_new) : absl::c_any_of(cone, is_taken))) {
          continue;
        }
        for (const ValueId id : cone) claimed[id] = true;
        const std::string_view name = pattern.rule.name;
        found[match.root()] = {name == "layer_norm" ? KindOfNorm(region, match) : name, cone};
      }
    }
  }
  std::vector<std::string_view> meanings;
  for (const auto& [root, formula] : found) {
    if (!absl::c_linear_search(meanings, formula.name)) meanings.push_back(formula.name);
  }
  if (meanings.empty()) meanings.push_back(kPlainRegion);
  return meanings;
}

std::vector<std::string_view> AllMeanings() {
  std::vector<std::string_view> names = {kGroupNorm, kInstanceNorm, kPlainRegion};
  for (const Pattern& meaning : Meanings()) names.push_back(meaning.rule.name);
  return names;
}

std::string_view FusedOpOf(const Graph& body, const std::vector<std::string_view>& meanings) {
  for (const std::string_view name : {"softmax", "log_softmax", "logsumexp"}) {
    if (absl::c_linear_search(meanings, name)) return kFusedSoftmax;
  }
  for (ValueId id = 0; id < body.size(); ++id) {
    if (body[id].op == Op::kVariance) return kFusedWelford;
  }
  return kFusedRegion;
}

}  // namespace fusewell
