#include "cli/view/svg.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "cli/text.h"
#include "cli/view/layout.h"

namespace fusewell::cli {
namespace {

// Labels are set in a monospaced font, so that their width is known without the font.
constexpr double kLabelCell = 7.3;
constexpr double kDetailCell = 6.1;
constexpr size_t kMaxNameBytes = 22;
constexpr size_t kMaxLineBytes = 34;
constexpr double kMargin = 2;

constexpr const char* kClasses[] = {"value", "constant", "op", "reduction", "fused"};

bool ContinuesCharacter(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

// Exporters put the particular part of a name last.
std::string Shortened(const std::string& text, size_t limit) {
  if (text.size() <= limit) return text;
  const size_t kept = limit / 4;
  size_t head = kept;
  while (head > 0 && ContinuesCharacter(text[head])) --head;
  size_t tail = text.size() - (limit - kept - 1);
  while (tail < text.size() && ContinuesCharacter(text[tail])) ++tail;
  return absl::StrCat(text.substr(0, head), "…", text.substr(tail));
}

// A character beyond ASCII may be twice as wide.
double Cells(const std::string& text) {
  double cells = 0;
  for (const char c : text) cells += ContinuesCharacter(c) ? 0 : absl::ascii_isascii(c) ? 1 : 2;
  return cells;
}

void AppendCurve(const std::vector<Point>& curve, std::string& svg) {
  svg += "<path d=\"";
  for (size_t i = 0; i < curve.size(); ++i) {
    absl::StrAppendFormat(&svg, "%c%.1f,%.1f", "MC "[std::min<size_t>(i, 2)], curve[i].x,
                          curve[i].y);
  }
  svg += "\"/>";
}

void AppendBox(const Diagram::Box& box, Point centre, Point size, std::string& svg) {
  absl::StrAppendFormat(&svg,
                        R"svg(<g class="%s" transform="translate(%.1f,%.1f)"><title>%s</title>)svg"
                        R"(<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" rx="6"/>)"
                        R"(<text y="%d">%s</text>)",
                        kClasses[static_cast<int>(box.kind)], centre.x, centre.y,
                        Escaped(box.tooltip), -size.x / 2, -size.y / 2, size.x, size.y,
                        box.detail.empty() ? 4 : -2, Escaped(box.label));
  if (!box.detail.empty()) {
    absl::StrAppend(&svg, R"(<text class="detail" y="11">)", Escaped(box.detail), "</text>");
  }
  svg += "</g>";
}

}  // namespace

std::string Escaped(std::string_view text) {
  return absl::StrReplaceAll(
      Printable(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string ToSvg(const Diagram& diagram) {
  std::vector<Diagram::Box> boxes = diagram.boxes;
  std::vector<Point> sizes;
  for (Diagram::Box& box : boxes) {
    const bool is_value = box.kind == Diagram::Kind::kValue;
    box.label = Shortened(box.label, is_value ? kMaxNameBytes : kMaxLineBytes);
    box.detail = Shortened(box.detail, kMaxLineBytes);
    const double text = std::max(Cells(box.label) * kLabelCell, Cells(box.detail) * kDetailCell);
    const bool is_tall = !box.detail.empty() || box.kind == Diagram::Kind::kFused;
    sizes.push_back({text + 18, is_tall ? 36.0 : 22.0});
  }
  const Layout layout = LayOut(diagram, sizes);
  const Point size{layout.size.x + 2 * kMargin, layout.size.y + 2 * kMargin};
  std::string svg = absl::StrFormat(R"(<svg width="%.0f" height="%.0f" viewBox="%g %g %.0f %.0f">)",
                                    size.x, size.y, -kMargin, -kMargin, size.x, size.y);
  for (const std::vector<Point>& curve : layout.curves) AppendCurve(curve, svg);
  for (size_t i = 0; i < boxes.size(); ++i) AppendBox(boxes[i], layout.centres[i], sizes[i], svg);
  return svg + "</svg>";
}

}  // namespace fusewell::cli
