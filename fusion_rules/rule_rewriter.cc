#include "fusion_rules/rule_rewriter.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "fusion_rules/meanings.h"
#include "fusion_rules/rule_sides.h"
#include "fusion_rules/traffic.h"
#include "fusion_rules/verify.h"
#include "graph/text.h"

namespace fusewell {
namespace {

// The free members whose reductions the match holds.
std::vector<int> ReductionsOf(const Site& site, const Match& match) {
  std::vector<int> nodes;
  std::ranges::copy_if(site.nodes, std::back_inserter(nodes), [&](int node) {
    const ImportedNode& info = site.flow.imported().nodes[node];
    return site.flow.IsFree(node) && info.reduction >= 0 &&
           std::ranges::any_of(match.cone.values, [&](ValueId id) {
             return info.reduction <= site.body.origins[id] && site.body.origins[id] < info.end;
           });
  });
  return nodes;
}

// Whether `a` gives the result of `b` from a later subject and needs no more operands for it. A
// norm of x / 255 is also a norm of x with another epsilon, but the model's should stay.
bool IsSimpler(const Graph& graph, const Pattern& pattern, const Match& a, const Match& b) {
  const auto reduces = [&](ValueId id) { return KindOf(graph[id].op) == OpKind::kReduce; };
  if (absl::c_count_if(a.cone.values, reduces) < absl::c_count_if(b.cone.values, reduces))
    return false;
  if (a.root() != b.root() || !absl::c_linear_search(b.cone.values, a.operands[0].value))
    return false;
  for (size_t i = 1; i < a.operands.size(); ++i) {
    const auto is_absent = [&](const Binding& binding) {
      return binding.value < 0 && binding.number == pattern.rule.operands[i].absent;
    };
    if (is_absent(a.operands[i]) && !is_absent(b.operands[i])) return false;
  }
  return true;
}

bool CouldBeOneNode(Dataflow& flow, Nodes nodes) {
  for (size_t i = 1; i < nodes.size(); ++i) {
    if (!flow.CanJoin(nodes.first(i), nodes[i])) return false;
  }
  return true;
}

Verdict Unfit(const Rule& rule, std::string_view why) {
  return {absl::StrCat("it is part of a ", rule.name, ", but ", rule.op, " ", why)};
}

const HostNode& ProducerOf(const Dataflow& flow, int value) {
  return flow.host().nodes[flow.imported().values[value].producer];
}

// The emitted nodes in the host's graph. What is new is named after `result` and its node.
std::vector<HostNode> Renumber(Ledger& ledger, Emission emission, int result) {
  const HostNode& root = ProducerOf(ledger.flow(), result);
  const std::string stem = root.name.empty() ? root.op : root.name;
  std::vector<int> values;
  for (size_t i = 0; i < emission.ports.size(); ++i) {
    HostValue& value = emission.graph.values[i];
    const int existing = emission.ports[i].value;
    value.name = absl::StrCat(ledger.flow().host().values[result].name, "_", value.name);
    values.push_back(existing != kAbsent ? existing : ledger.AddValue(std::move(value)));
    if (existing != kAbsent) ledger.flow().Expose(existing);
  }
  for (HostNode& node : emission.graph.nodes) {
    for (int& value : node.inputs) value = values[value];
    for (int& value : node.outputs) value = values[value];
    const bool last = &node == &emission.graph.nodes.back();
    node.name =
        last ? root.name : absl::StrCat(stem, "_reshape_", &node - emission.graph.nodes.data());
    node.scope = root.scope;
  }
  return std::move(emission.graph.nodes);
}

}  // namespace

bool RuleRewriter::HasRule(bool that_reduces) const {
  return std::ranges::count(patterns_, that_reduces, &Pattern::reduces) > 0;
}

std::vector<RuleRewriter::Candidate> RuleRewriter::FindCandidates(const Region& region) const {
  std::vector<Candidate> candidates;
  const std::vector<ValueId> reduced = region.Subjects(true);
  for (const ValueId subject : HasRule(false) ? region.Subjects(false) : reduced) {
    for (const bool open_statistics : {false, true}) {
      const size_t count = open_statistics ? user_rules_ : patterns_.size();
      if (count == 0) continue;
      Reading reading(region, subject,
                      {.ignore_rounding = true, .open_statistics = open_statistics});
      for (size_t i = 0; i < count; ++i) {
        if (patterns_[i].reduces && !absl::c_linear_search(reduced, subject)) continue;
        for (Match& match : FindMatches(patterns_[i], reading)) {
          const auto is_simpler = [&](const Candidate& c) {
            return c.pattern == i && IsSimpler(region.graph(), patterns_[i], c.match, match);
          };
          if (absl::c_any_of(candidates, is_simpler)) continue;
          size_t size = match.cone.values.size();
          for (size_t k = 1; k < match.outputs.size(); ++k)
            size += match.outputs[k].empty() ? 0 : 1;
          candidates.push_back({i, std::move(match), size});
        }
      }
    }
  }
  const std::vector<std::string_view> meanings =
      candidates.empty() ? std::vector<std::string_view>() : MeaningsOf(region);
  for (Candidate& candidate : candidates) {
    candidate.is_namesake = absl::c_linear_search(meanings, patterns_[candidate.pattern].rule.name);
  }
  std::ranges::stable_sort(candidates, {}, [&](const Candidate& c) {
    return std::tuple(c.pattern >= user_rules_, -static_cast<int64_t>(c.size), c.pattern);
  });
  return candidates;
}

void RuleRewriter::Rewrite(Ledger& ledger, Nodes nodes) {
  const Dataflow& flow = ledger.flow();
  const Body body = CutOut(flow, nodes, Results::kAll);
  const std::optional<Graph> guessed = GuessRanks(body.graph);
  const OrRefusal<Region> region = Region::Of(guessed ? *guessed : body.graph, guessed.has_value());
  if (!region) return ledger.Leave(nodes, {region.refusal().reason});
  Site site{flow, nodes, body, *region};
  for (size_t i = 0; i < body.inputs.size(); ++i) {
    site.ports.push_back({body.inputs[i], body.graph.inputs()[i]});
  }
  for (size_t i = 0; i < body.outputs.size(); ++i) {
    site.ports.push_back({body.outputs[i], body.graph.outputs()[i]});
  }

  const auto [known, added] = candidates_.try_emplace(KeyOf(body.graph));
  if (added) known->second = FindCandidates(*region);
  std::vector<std::pair<std::vector<int>, Verdict>> other_reasons;
  for (Candidate& candidate : known->second) {
    const std::vector<int> reductions = ReductionsOf(site, candidate.match);
    if (patterns_[candidate.pattern].reduces && reductions.empty()) continue;
    const std::optional<Verdict> verdict = Apply(ledger, site, candidate);
    if (verdict && (candidate.is_namesake || verdict->failed_verification)) {
      ledger.Leave(reductions.empty() ? nodes : reductions, *verdict);
    } else if (verdict) {
      other_reasons.emplace_back(reductions, *verdict);
    }
  }
  for (const auto& [reductions, verdict] : other_reasons) ledger.Leave(reductions, verdict);
  ledger.Leave(nodes, {"no rule or builtin op for this graph computes its formula"});
}

std::optional<Verdict> RuleRewriter::Apply(Ledger& ledger, const Site& site, Candidate& candidate) {
  const Pattern& pattern = patterns_[candidate.pattern];
  OrRefusal<Fit> fit = FitMatch(site, pattern, candidate.match);
  if (!fit) return Unfit(pattern.rule, fit.refusal().reason);
  const int result = fit->outputs[0].value;
  if (fit->nodes.size() == 1 &&
      (candidate.pattern >= user_rules_ || ProducerOf(site.flow, result).op == pattern.rule.op)) {
    ledger.flow().Settle(fit->nodes[0]);
    ledger.Forget(fit->nodes[0]);
    ledger.Leave(fit->nodes, {"it is one op already"});
    return std::nullopt;
  }
  if (!CouldBeOneNode(ledger.flow(), fit->nodes))
    return Unfit(pattern.rule, "would need one of its own results");
  OrRefusal<Emission> emission = EmitRule(site, pattern, candidate.match, *fit, dialect_);
  if (!emission) return Unfit(pattern.rule, emission.refusal().reason);

  std::vector<ValueId> wiring = {static_cast<ValueId>(fit->nodes.size())};
  for (const Port& port : emission->ports) wiring.push_back(port.id);
  const auto [outcome, added] = candidate.outcomes.try_emplace(wiring);
  if (added) outcome->second = Judge(ledger, site, candidate, *fit, *emission);
  if (const auto* verdict = std::get_if<Verdict>(&outcome->second)) return *verdict;
  ledger.Replace({.nodes = fit->nodes,
                  .support = SupportOf(site.flow.imported(), fit->nodes),
                  .emitted = Renumber(ledger, std::move(*emission), result),
                  .group = std::get<int>(outcome->second)});
  return std::nullopt;
}

std::variant<int, Verdict> RuleRewriter::Judge(Ledger& ledger, const Site& site,
                                               const Candidate& candidate, const Fit& fit,
                                               const Emission& emission) {
  const Pattern& pattern = patterns_[candidate.pattern];
  const auto sides = BeforeAndAfter(site, pattern, candidate.match, fit, emission, dialect_);
  if (sides && !RoundsAlike(sides->first, sides->second)) {
    return Unfit(pattern.rule, "does not round where the graph does");
  }
  if (verify_) {
    if (const auto refusal = sides ? Verify(sides->first, sides->second) : sides.refusal()) {
      return Verdict{absl::StrCat("its rewrite to ", pattern.rule.op, " by the rule ",
                                  pattern.rule.name, " failed verification: ", refusal->reason),
                     true};
    }
  }
  const Body taken = CutOut(site.flow, fit.nodes, Results::kReadOutside);
  std::vector<FusedGroup>& groups = ledger.report().fused;
  const auto [known, added] = groups_.try_emplace(
      absl::StrCat(candidate.pattern, ";", KeyOf(taken.graph)), static_cast<int>(groups.size()));
  if (added) {
    FusedGroup& group = groups.emplace_back(
        TrafficOf(site.flow, fit.nodes, taken, GuessRanks(taken.graph).value_or(taken.graph)));
    group.op = pattern.rule.op;
    group.meaning = pattern.rule.name;
    group.formula = ToText(taken.graph);
    group.verified = verify_;
  }
  return known->second;
}

}  // namespace fusewell
