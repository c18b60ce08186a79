#include "cli/view/page.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/text.h"
#include "cli/view/style.h"
#include "cli/view/svg.h"
#include "ops/tmp_buffers.h"

namespace fusewell::cli {
namespace {

// With more distinct regions than this only the first starts open, so that the rest read as a list.
constexpr size_t kMaxOpen = 3;

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
)";
constexpr std::string_view kArrow =
    R"(<svg width="0" height="0"><marker id="arrow" markerWidth="6" markerHeight="6" refX="6" )"
    R"(refY="3" orient="auto"><path d="M0,0L6,3L0,6z"/></marker></svg>)";

// `content` is markup.
std::string Tag(std::string_view name, std::string_view content, std::string_view css_class = {}) {
  const std::string attribute = css_class.empty() ? "" : absl::StrCat(" class=\"", css_class, "\"");
  return absl::StrCat("<", name, attribute, ">", content, "</", name, ">");
}

std::string List(const std::vector<std::string>& items) {
  std::string html;
  for (const std::string& item : items) html += Tag("li", Escaped(item));
  return Tag("ol", html);
}

std::string Formula(const std::string& formula) {
  std::string html;
  for (const std::string_view line : absl::StrSplit(formula, '\n')) html += Escaped(line) + "\n";
  return Tag("h3", "Formula") + Tag("pre", html);
}

std::string TmpBuffers(const std::vector<std::string>& attribute) {
  if (attribute.empty()) return "";
  std::string rows;
  for (const std::string& text : attribute) {
    const auto [platform, buffer] = ParseTmpBuffer(text).value();
    const std::string kind =
        absl::StrCat(NameOf(buffer.space), " memory, per ", NameOf(buffer.lifetime));
    rows += Tag("tr", Tag("td", Escaped(platform)) + Tag("td", kind, "dim") +
                          Tag("td", Tag("code", Escaped(buffer.size.ToString()))));
  }
  return Tag("h3", "Tmp buffers, in bytes for a tile of rows &times; cols") + Tag("table", rows);
}

std::string Traffic(const FusedGroup& group) {
  return Tag("h3", "Memory traffic") + Tag("p", "Each " + Escaped(SavingText(group)) + ".");
}

std::string Places(const FusedGroup& group) {
  std::vector<std::string> places;
  places.reserve(group.instances.size());
  for (const auto& nodes : group.instances) places.push_back(absl::StrJoin(nodes, ", "));
  return Tag(
      "details",
      Tag("summary", "The nodes taken, in " + Counted(std::ssize(places), "place")) + List(places));
}

std::string Summary(const FusedGroup& group) {
  std::string html = absl::StrCat(
      Tag("b", absl::StrCat(group.instances.size(), " &times; ", Escaped(group.meaning))), " ",
      Tag("span",
          absl::StrCat(Counted(std::ssize(group.instances[0]), "node"), " &rarr; ",
                       Escaped(group.op), group.verified ? ", verified" : ", not verified",
                       ", first at ", Tag("code", Escaped(group.instances[0].back()))),
          "dim"));
  if (const std::optional<double> share = SavedShare(group)) {
    const double percent = std::max(*share, 0.0) * 100;
    const std::string bar = absl::StrFormat(R"(<span style="width:%.0f%%"></span>)", percent);
    html += Tag("span", absl::StrFormat("%.0f%% less traffic%s", percent, Tag("span", bar, "bar")),
                "saving");
  }
  return Tag("summary", html);
}

std::string Region(const FusedGroup& group, const BeforeAndAfter& diagrams, bool open) {
  const std::string panes =
      Tag("div", Tag("h3", "Before") + Tag("figure", ToSvg(diagrams.before))) +
      Tag("div", Tag("h3", "After") + Tag("figure", ToSvg(diagrams.after)) +
                     Formula(group.formula) + Traffic(group) + TmpBuffers(group.tmp_buffers) +
                     Places(group));
  return absl::StrCat(open ? "<details open>" : "<details>", Summary(group),
                      Tag("div", panes, "panes"), "</details>\n");
}

// The regions that take the most nodes come first.
std::string Fused(const Fusion& fusion, const std::map<int, BeforeAndAfter>& diagrams) {
  const std::vector<FusedGroup>& groups = fusion.report.fused;
  if (groups.empty()) return "";
  std::vector<int> order(groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int i) {
    return groups[i].instances.size() * groups[i].instances[0].size();
  });
  std::string html = R"(<h2 id="fused">Fused</h2>)";
  Progress progress("Drawing");
  int64_t done = 0;
  for (const int i : order) {
    html +=
        Region(groups[i], diagrams.at(fusion.origins[i]), done == 0 || groups.size() <= kMaxOpen);
    progress.Set("Drawing", ++done, std::ssize(order));
  }
  return html;
}

std::string Left(const std::vector<LeftGroup>& groups) {
  if (groups.empty()) return "";
  std::string html = R"(<h2 id="left">Left</h2>)";
  for (const LeftGroup& group : groups) {
    const std::string summary =
        Tag("summary", Escaped(Sentence(group)), group.failed_verification ? "bad" : "");
    html += Tag("details", summary + List(group.nodes)) + "\n";
  }
  return html;
}

}  // namespace

std::string Page(std::string_view title, const Fusion& fusion,
                 const std::map<int, BeforeAndAfter>& diagrams) {
  const Report& report = fusion.report;
  std::string left = LeftText(report);
  if (!report.left.empty()) left = absl::StrCat(R"(<a href="#left">)", left, "</a>");
  std::string retried;
  for (const LeftGroup& group : report.retried)
    retried += Tag("p", Escaped(RetriedSentence(group)), "bad");
  return absl::StrCat(kHead, Tag("title", "Fusewell: " + Escaped(title)), Tag("style", kStyleSheet),
                      "</head><body>\n", kArrow, Tag("h1", Escaped(title)),
                      Tag("p", absl::StrCat(Headline(fusion), " ", left, ".")), "\n",
                      Fused(fusion, diagrams), Left(report.left), retried, "</body></html>\n");
}

}  // namespace fusewell::cli
