#include "fusion_rules/pass.h"

#include <algorithm>
#include <map>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_join.h"
#include "fusion_rules/fuser.h"
#include "fusion_rules/grow.h"
#include "fusion_rules/meanings.h"
#include "fusion_rules/rule_rewriter.h"
#include "fusion_rules/trim.h"

namespace fusewell {
namespace {

constexpr int64_t kProgressStep = 1024;  // Nodes.

// A reduction whose region came to nothing.
struct Attempt {
  int seed;
  std::vector<int> grown;
};

// The nodes that regions grow from, in order.
struct Seeds {
  std::vector<int> reductions;
  std::vector<int> elementwise;
};

Seeds SeedsOf(const Imported& imported) {
  Seeds seeds;
  for (const int index : imported.order) {
    const ImportedNode& node = imported.nodes[index];
    if (node.standing != Standing::kFusable) continue;
    if (node.reduction >= 0) {
      seeds.reductions.push_back(index);
    } else if (KindOf(imported.graph[node.end - 1].op) != OpKind::kView) {
      seeds.elementwise.push_back(index);
    }
  }
  return seeds;
}

bool AreFree(const Dataflow& flow, Nodes nodes) {
  return std::ranges::all_of(nodes, [&](int node) { return flow.IsFree(node); });
}

// A reduction that was left over a conflict may fuse once another region has taken a neighbour.
std::vector<int> WorthRetrying(const Dataflow& flow, const std::vector<Attempt>& attempts) {
  std::vector<int> seeds;
  for (const auto& [seed, grown] : attempts) {
    if (!AreFree(flow, grown)) seeds.push_back(seed);
  }
  return seeds;
}

}  // namespace

struct Pass::State {
  const Dialect& dialect;
  PassOptions options;
  Report report;
  Fuser fuser{options};
  std::map<int64_t, RuleRewriter> rewriters;  // By opset, which decides the builtin rules.
  int64_t reported = 0;  // The progress of the current graph, which later sweeps do not set back.

  absl::Status CheckDisabled(const std::vector<Rule>& builtin) const {
    std::set<std::string_view> names;
    for (const std::string_view name : AllMeanings()) names.insert(name);
    for (const Rule& rule : builtin) names.insert(rule.name);
    for (const Rule& rule : options.rules) names.insert(rule.name);
    for (const std::string& name : options.disabled) {
      if (names.contains(name)) continue;
      return Invalid("there is no rule '", name, "' to disable; there are ",
                     absl::StrJoin(names, ", "));
    }
    return absl::OkStatus();
  }

  absl::Status Compile(const std::vector<Rule>& rules, std::vector<Pattern>& patterns) const {
    for (const Rule& rule : rules) {
      FW_ASSIGN_OR_RETURN(Pattern pattern, CompileRule(rule));
      if (!options.disabled.contains(rule.name)) patterns.push_back(std::move(pattern));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<RuleRewriter*> RewriterFor(const HostGraph& graph) {
    if (!rewriters.contains(graph.opset)) {
      const std::vector<Rule> builtin = dialect.BuiltinRules(graph);
      if (rewriters.empty()) FW_RETURN_IF_ERROR(CheckDisabled(builtin));
      std::vector<Pattern> patterns;
      FW_RETURN_IF_ERROR(Compile(options.rules, patterns));
      const size_t user_rules = patterns.size();
      if (options.emit == Emit::kBuiltin) FW_RETURN_IF_ERROR(Compile(builtin, patterns));
      rewriters.try_emplace(graph.opset, dialect, std::move(patterns), user_rules, options.verify);
    }
    return &rewriters.at(graph.opset);
  }

  // Shows `rewrite` the region around each seed that is free and in no earlier one.
  std::vector<Attempt> Sweep(Ledger& ledger, Nodes seeds, bool must_gain,
                             absl::FunctionRef<void(Nodes)> rewrite) {
    Dataflow& flow = ledger.flow();
    const int64_t total = std::ssize(flow.imported().order);
    std::vector<bool> seen(total);
    std::vector<Attempt> refused;
    for (size_t i = 0; i < seeds.size(); ++i) {
      const int seed = seeds[i];
      const int64_t done = total * static_cast<int64_t>(i) / std::ssize(seeds);
      if (options.progress && done >= reported + kProgressStep)
        options.progress(reported = done, total);
      if (!flow.IsFree(seed) || seen[seed]) continue;
      const bool reduces = flow.imported().nodes[seed].reduction >= 0;
      std::vector<int> grown = Grow(flow, seed);
      if (must_gain && !reduces && grown.size() == 1) continue;
      const OrRefusal<std::vector<int>> nodes =
          Trim(flow, grown, {options.share_support, must_gain});
      if (!nodes) {
        ledger.Leave({seed}, {nodes.refusal().reason});
        if (reduces) refused.push_back({seed, std::move(grown)});
        continue;
      }
      rewrite(*nodes);
      // What a rule leaves of a region may read differently in a region of its own.
      if (!AreFree(flow, *nodes)) continue;
      for (const int member : *nodes) seen[member] = true;
    }
    return refused;
  }
};

Pass::Pass(const Dialect& dialect, PassOptions options)
    : state_(new State{dialect, std::move(options)}) {}
Pass::~Pass() = default;

const Report& Pass::report() const { return state_->report; }

absl::StatusOr<Patch> Pass::Run(const HostGraph& graph) {
  State& state = *state_;
  state.reported = 0;
  const bool fuses = state.options.emit == Emit::kFused;
  FW_ASSIGN_OR_RETURN(RuleRewriter * rules, state.RewriterFor(graph));
  FW_ASSIGN_OR_RETURN(const Imported imported,
                      Import(graph, state.dialect,
                             fuses ? state.dialect.HostKeeps(graph) : std::vector<std::string>()));
  Dataflow flow(imported);
  Ledger ledger(flow, state.report);

  const Seeds seeds = SeedsOf(imported);
  const auto by_rules = [&](Nodes nodes) { rules->Rewrite(ledger, nodes); };
  if (rules->HasRule(true) || !fuses)
    state.Sweep(ledger, seeds.reductions, /*must_gain=*/false, by_rules);
  if (rules->HasRule(false)) state.Sweep(ledger, seeds.elementwise, /*must_gain=*/false, by_rules);
  if (fuses) {
    for (const int node : imported.order) {
      if (flow.IsFree(node)) ledger.Forget(node);
    }
    const auto whole = [&](Nodes nodes) { state.fuser.Rewrite(ledger, nodes); };
    const std::vector<Attempt> refused =
        state.Sweep(ledger, seeds.reductions, /*must_gain=*/true, whole);
    if (state.options.elementwise)
      state.Sweep(ledger, seeds.elementwise, /*must_gain=*/true, whole);
    state.Sweep(ledger, WorthRetrying(flow, refused), /*must_gain=*/true, whole);
    if (state.options.elementwise && state.options.transposes)
      state.Sweep(ledger, state.options.transposes(graph), /*must_gain=*/false, whole);
  }
  return std::move(ledger).Finish(state.dialect);
}

}  // namespace fusewell
