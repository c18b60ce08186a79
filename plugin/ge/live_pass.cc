// Decides what to emit into a live graph, and runs the pass over it.

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <set>

#include "dialects/ge/builtin_rules.h"
#include "dialects/ge/dialect.h"
#include "dialects/ge/new_node.h"
#include "fusion_rules/pass.h"
#include "ops/ascend/region.h"
#include "plugin/ge/live_editor.h"
#include "plugin/ge/live_reader.h"
#include "plugin/ge/log.h"

namespace fusewell::ge_live {
namespace {

using OpTypes = std::set<std::string, std::less<>>;

std::optional<Family> FamilyOf(const FwGeHost& host) {
  const std::string_view soc = host.soc;
  // To GE this is the full name of a first-generation 910.
  if (soc == "Ascend910B") return Family::kAscend910;
  if (!soc.empty()) return GeFamilyOf(soc);
  const char* variable = std::getenv("FUSEWELL_PLATFORM");
  return variable != nullptr ? GeFamilyOf(variable) : kDefaultGeFamily;
}

std::vector<Rule> RulesFor(const FwGeHost& host, const OpTypes& types) {
  std::vector<Rule> rules = GeBuiltinRules(FamilyOf(host));
  // An older toolkit lacks some ops. A GE with no operator library at all says nothing by that.
  if (types.contains("MatMul"))
    std::erase_if(rules, [&](const Rule& rule) { return !types.contains(rule.op); });
  return rules;
}

void Log(const Report& report) {
  for (const FusedGroup& group : report.fused) {
    LogInfo(absl::StrCat(group.instances.size(), " x ", group.meaning, " -> ", group.op));
  }
  for (const LeftGroup& group : report.left) {
    LogInfo(absl::StrCat(group.nodes.size(), " x ", group.op, " left because ", group.reason));
  }
  for (const LeftGroup& group : report.retried) {
    LogInfo(absl::StrCat(group.nodes.size(), " x ", group.op, " fused another way because ",
                         group.reason));
  }
}

// Returns whether the graph changed.
absl::StatusOr<bool> Rewrite(const FwGeHost& host, const Dialect& dialect, PassOptions options) {
  FW_ASSIGN_OR_RETURN(const GeGraph graph, ReadGraph(host));
  FW_ASSIGN_OR_RETURN(const GeImport imported, ImportGeGraph(graph));
  Pass pass(dialect, std::move(options));
  FW_ASSIGN_OR_RETURN(const Patch patch, pass.Run(imported.host));
  if (!patch.replacements.empty())
    FW_RETURN_IF_ERROR(ApplyEdit(PlanGeEdit(graph, imported, patch), imported, host));
  Log(pass.report());
  return !patch.replacements.empty();
}

// Fusewell's own ops go first, where a package has given GE their prototypes.
absl::Status Fuse(const FwGeHost& host, bool& changed) {
  const FwGeAttribute listed = host.op_types(host.self);
  const OpTypes types(listed.strings, listed.strings + listed.size);
  const GeDialect dialect(RulesFor(host, types));
  if (std::ranges::any_of(types, IsGeFusedType)) {
    const auto accept = [&](const HostNode& node, const Graph& body) -> std::optional<Refusal> {
      if (types.contains(GeFusedType(node))) return ascend::Refuses(body);
      return Refuse("GE has no prototype of ", GeFusedType(node));
    };
    FW_ASSIGN_OR_RETURN(changed, Rewrite(host, dialect, {.emit = Emit::kFused, .accept = accept}));
  }
  FW_ASSIGN_OR_RETURN(const bool more, Rewrite(host, dialect, {.emit = Emit::kBuiltin}));
  changed = changed || more;
  return absl::OkStatus();
}

}  // namespace
}  // namespace fusewell::ge_live

bool fusewell_ge_fuse(const FwGeHost* host) {
  bool changed = false;
  absl::Status status;
  try {
    status = fusewell::ge_live::Fuse(*host, changed);
  } catch (const std::exception& error) {
    status = absl::InternalError(error.what());
  }
  if (!status.ok())
    fusewell::ge_live::LogWarning(absl::StrCat("left the graph unfused: ", status.message()));
  return changed;
}
