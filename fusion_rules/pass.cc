#include "fusion_rules/pass.h"

#include <map>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_join.h"
#include "fusion_rules/fuser.h"
#include "fusion_rules/meanings.h"
#include "fusion_rules/regions.h"
#include "fusion_rules/rule_rewriter.h"

namespace fusewell {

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
      FW_RETURN_IF_ERROR(Validate(rule));
      if (!options.disabled.contains(rule.name)) patterns.push_back(Pattern::Of(rule).value());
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

  // Shows `rewrite` the region around each reduction, or around each other node, that is free.
  void Sweep(Ledger& ledger, bool from_reductions, bool must_gain,
             absl::FunctionRef<void(Nodes)> rewrite) {
    Dataflow& flow = ledger.flow();
    const Imported& imported = flow.imported();
    std::vector<bool> seen(imported.nodes.size());
    int64_t done = 0;
    for (const int seed : imported.order) {
      ++done;
      if (done % 1024 == 0 && options.progress && done > reported) {
        options.progress(reported = done, std::ssize(imported.order));
      }
      const ImportedNode& node = imported.nodes[seed];
      if (!flow.IsFree(seed) || seen[seed] || (node.reduction >= 0) != from_reductions ||
          (!from_reductions && KindOf(imported.graph[node.end - 1].op) == OpKind::kView)) {
        continue;
      }
      const std::vector<int> grown = Grow(flow, seed);
      if (must_gain && !from_reductions && grown.size() == 1) continue;
      const OrRefusal<std::vector<int>> nodes =
          Trim(flow, grown, {options.share_support, must_gain});
      if (!nodes) {
        ledger.Leave({seed}, {nodes.refusal().reason});
        continue;
      }
      for (const int member : *nodes) seen[member] = true;
      rewrite(*nodes);
    }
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

  const auto by_rules = [&](Nodes nodes) { rules->Rewrite(ledger, nodes); };
  if (rules->HasRule(true) || !fuses) state.Sweep(ledger, true, /*must_gain=*/false, by_rules);
  if (rules->HasRule(false)) state.Sweep(ledger, false, /*must_gain=*/false, by_rules);
  if (fuses) {
    for (const int node : imported.order) {
      if (flow.IsFree(node)) ledger.Forget(node);
    }
    const auto whole = [&](Nodes nodes) { state.fuser.Rewrite(ledger, nodes); };
    state.Sweep(ledger, true, /*must_gain=*/true, whole);
    if (state.options.elementwise) state.Sweep(ledger, false, /*must_gain=*/true, whole);
    // A reduction that was left over a conflict may fuse now that its neighbours are taken.
    state.Sweep(ledger, true, /*must_gain=*/true, whole);
  }
  return std::move(ledger).Finish(state.dialect);
}

}  // namespace fusewell
