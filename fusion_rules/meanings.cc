#include "fusion_rules/meanings.h"

#include <algorithm>
#include <map>

#include "absl/algorithm/container.h"
#include "fusion_rules/match.h"
#include "ops/fused_node.h"

namespace fusewell {
namespace {

struct Meaning {
  std::string_view name;
  std::string_view formula;
};

// The larger formulas first: each hides the smaller ones that it is made of. x is the subject. The
// scale g and the bias b may be left out, and so may eps and the factor c.
constexpr Meaning kMeanings[] = {
    {"log_softmax", "log_softmax(x * c)"},
    {"softmax", "softmax(x * c) * g"},
    {"logsumexp", "log_sum_exp(x * c)"},
    {"layer_norm", "(x - mean(x)) / sqrt(variance(x) + eps) * g + b"},
    {"std", "sqrt(variance(x) + eps)"},
    {"std", "sqrt(variance(x) * count(x) / (count(x) - 1) + eps)"},
    {"variance", "variance(x)"},
    {"rms_norm", "x / sqrt(mean(x * x) + eps) * g"},
    {"rms_norm", "x / (sqrt(mean(x * x)) + eps) * g"},
    {"l2_norm", "x / sqrt(sum(x * x) + eps) * g"},
    {"l2_norm", "x / sqrt(maximum(sum(x * x), eps)) * g"},
    {"l2_norm", "sqrt(sum(x * x))"},
    {"logaddexp", "log_add_exp(x, z)"},
    {"logaddexp", "maximum(x, z) + log1p(exp(-abs(x - z)))"},
    {"logaddexp", "where(is_nan(x - z), x + z, maximum(x, z) + log1p(exp(-abs(x - z))))"},
    {"logaddexp", "log(exp(x) + exp(z))"},
    {"atan_grad", "z / (1 + x * x)"},
    {"gelu", "0.5 * x * (1 + erf(x / sqrt(2))) * g"},
    {"gelu", "0.5 * x * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x^3))) * g"},
    {"silu", "x * sigmoid(x) * g"},
};

constexpr std::string_view kGroupNorm = "group_norm";
constexpr std::string_view kInstanceNorm = "instance_norm";

const std::vector<Pattern>& Patterns() {
  static const std::vector<Pattern> patterns = [] {
    const Operand optional[] = {{"c", Role::kScalar, 1},
                                {"eps", Role::kBroadcast, 0},
                                {"g", Role::kBroadcast, 1},
                                {"b", Role::kBroadcast, 0},
                                {"z", Role::kFull}};
    std::vector<Pattern> result;
    for (const Meaning& meaning : kMeanings) {
      Rule rule{.formula = absl::StrCat("y = ", meaning.formula, " "),
                .operands = {{"x"}},
                .outputs = {"y"}};
      for (const Operand& operand : optional) {
        const auto has = [&](std::string_view before, std::string_view after) {
          return rule.formula.find(absl::StrCat(before, operand.name, after)) != std::string::npos;
        };
        if (has(" ", " ") || has(" ", ")") || has("(", ")")) rule.operands.push_back(operand);
      }
      result.push_back(Pattern::Of(std::move(rule)).value());
    }
    return result;
  }();
  return patterns;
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
  std::map<ValueId, std::string_view> found;  // By root.
  std::vector<bool> claimed(graph.size());
  for (size_t i = 0; i < Patterns().size(); ++i) {
    const Pattern& pattern = Patterns()[i];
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
        // The exponential of a log-softmax is a softmax.
        const Node& last = graph[match.root()];
        if (last.op == Op::kExp && found.erase(last.args[0]) > 0)
          found[match.root()] = kMeanings[i].name;
        if (pattern.reduces ? absl::c_none_of(match.cone.values, is_new)
                            : absl::c_any_of(match.cone.values, [&](ValueId id) {
                                return claimed[id] && region.Original(id) != subject;
                              })) {
          continue;
        }
        for (const ValueId id : match.cone.values) claimed[id] = true;
        const std::string_view name = kMeanings[i].name;
        found[match.root()] = name == "layer_norm" ? KindOfNorm(region, match) : name;
      }
    }
  }
  std::vector<std::string_view> meanings;
  for (const auto& [root, name] : found) {
    if (!absl::c_linear_search(meanings, name)) meanings.push_back(name);
  }
  if (meanings.empty()) meanings.push_back(kPlainRegion);
  return meanings;
}

std::vector<std::string_view> AllMeanings() {
  std::vector<std::string_view> names = {kGroupNorm, kInstanceNorm, kPlainRegion};
  for (const Meaning& meaning : kMeanings) names.push_back(meaning.name);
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
