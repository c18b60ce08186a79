#include "cli/report.h"

#include <algorithm>
#include <cmath>

#include "cli/dims.h"
#include "cli/text.h"

namespace fusewell::cli {
namespace {

constexpr int64_t kLargeExtent = 256;

Json ToJson(const Expr& bytes) {
  return bytes.constant() ? Json(*bytes.constant()) : Json(bytes.ToString());
}

Json ToJson(const FusedGroup& group) {
  return Json::Object{{"meaning", group.meaning},
                      {"op", group.op},
                      {"count", group.instances.size()},
                      {"formula", group.formula},
                      {"tmp_buffers", group.tmp_buffers},
                      {"bytes_before", ToJson(group.bytes_before)},
                      {"bytes_after", ToJson(group.bytes_after)},
                      {"bytes_saved", ToJson(group.bytes_before - group.bytes_after)},
                      {"verified", group.verified},
                      {"instances", group.instances}};
}

Json ToJson(const LeftGroup& group) {
  return Json::Object{{"op", group.op},
                      {"reason", group.reason},
                      {"failed_verification", group.failed_verification},
                      {"nodes", group.nodes}};
}

template <typename Group>
Json::Array ToJson(const std::vector<Group>& groups) {
  Json::Array array;
  for (const Group& group : groups) array.push_back(ToJson(group));
  return array;
}

std::string TrafficText(const Expr& bytes) {
  return bytes.constant() ? ByteText(*bytes.constant()) : bytes.ToString() + " bytes";
}

std::string VerifiedText(const std::vector<FusedGroup>& groups) {
  const int64_t verified = std::ranges::count(groups, true, &FusedGroup::verified);
  if (verified == 0) return "not verified";
  if (verified < std::ssize(groups)) return absl::StrCat(verified, " verified");
  return verified == 1 ? "verified" : "all verified";
}

std::string Because(const LeftGroup& group, std::string_view outcome) {
  const size_t others = group.nodes.size() - 1;
  return absl::StrCat(group.op, " '", group.nodes.front(), "'",
                      others == 0 ? " was " : absl::StrCat(" and ", others, " more were "), outcome,
                      " because ", group.reason, ".");
}

}  // namespace

std::string LeftText(const Report& report) {
  int64_t count = 0;
  for (const LeftGroup& group : report.left) count += std::ssize(group.nodes);
  return count == 0 ? "Left no reduction" : "Left " + Counted(count, "reduction");
}

std::string Headline(const Fusion& fusion) {
  const Report& report = fusion.report;
  const std::string nodes = Counted(fusion.nodes_before, "node");
  if (report.fused.empty()) return absl::StrCat("Fused nothing in ", nodes, ".");
  int64_t count = 0;
  for (const FusedGroup& group : report.fused) count += std::ssize(group.instances);
  const int64_t distinct = std::ssize(report.fused);
  return absl::StrCat("Fused ", Counted(count, "region"), " (",
                      distinct < count ? absl::StrCat(distinct, " distinct, ") : "",
                      VerifiedText(report.fused), "): ", nodes, " became ", fusion.nodes_after,
                      ".");
}

std::string Title(const FusedGroup& group) {
  return absl::StrCat(group.instances.size(), " x ", group.meaning, " -> ", group.op);
}

std::string Sentence(const LeftGroup& group) { return Because(group, "left"); }
std::string RetriedSentence(const LeftGroup& group) { return Because(group, "fused another way"); }

absl::Status BindDims(const std::vector<std::string>& dims, Report& report) {
  std::set<std::string> symbols;
  for (const FusedGroup& group : report.fused) symbols.merge(group.bytes_before.Symbols());
  FW_ASSIGN_OR_RETURN(const Bindings bindings, ParseDims(dims, symbols));
  const auto bind = [&](const std::string& symbol) {
    const auto found = bindings.find(symbol);
    return found == bindings.end() ? Expr::Symbol(symbol) : Expr(found->second);
  };
  for (FusedGroup& group : report.fused) {
    group.bytes_before = group.bytes_before.Substitute(bind);
    group.bytes_after = group.bytes_after.Substitute(bind);
  }
  return absl::OkStatus();
}

std::optional<double> SavedShare(const FusedGroup& group) {
  const auto evaluate = [](const Expr& bytes) {
    return bytes.Substitute([](const std::string&) { return Expr(kLargeExtent); }).constant();
  };
  const std::optional<int64_t> before = evaluate(group.bytes_before);
  const std::optional<int64_t> after = evaluate(group.bytes_after);
  if (!before || !after || *before <= 0) return std::nullopt;
  return 1 - static_cast<double>(*after) / static_cast<double>(*before);
}

std::string SavingText(const FusedGroup& group) {
  const Expr saved = group.bytes_before - group.bytes_after;
  if (saved == 0) return "saves nothing";
  std::string text = absl::StrCat("saves ", TrafficText(saved));
  const bool is_exact = group.bytes_before.constant().has_value();
  if (is_exact) absl::StrAppend(&text, " of ", TrafficText(group.bytes_before));
  if (const std::optional<double> share = SavedShare(group)) {
    absl::StrAppend(&text, is_exact ? " (" : " (about ", std::lround(*share * 100), "%)");
  }
  return text;
}

Json::Object ToJson(const Fusion& fusion) {
  return {{"nodes_before", fusion.nodes_before},
          {"nodes_after", fusion.nodes_after},
          {"fused", ToJson(fusion.report.fused)},
          {"left", ToJson(fusion.report.left)},
          {"retried", ToJson(fusion.report.retried)}};
}

}  // namespace fusewell::cli
