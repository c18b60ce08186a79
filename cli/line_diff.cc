#include "cli/line_diff.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "proto/read_file.h"

namespace fusewell::cli {
namespace {

constexpr size_t kContext = 2;
// Past a table of this size, the changed stretch is shown as removed and added whole.
constexpr size_t kMaxTable = size_t{1} << 24;

using Lines = absl::Span<const std::string_view>;

struct Edit {
  char sign;
  std::string_view line;
};

std::vector<std::string_view> LinesOf(std::string_view text) {
  text = absl::StripSuffix(WithoutByteOrderMark(text), "\n");
  std::vector<std::string_view> lines = absl::StrSplit(text, '\n');
  for (std::string_view& line : lines) line = absl::StripSuffix(line, "\r");
  return lines;
}

void Append(char sign, Lines lines, std::vector<Edit>& edits) {
  for (const std::string_view line : lines) edits.push_back({sign, line});
}

// Keeps a longest common subsequence.
void Align(Lines a, Lines b, std::vector<Edit>& edits) {
  size_t i = 0;
  size_t j = 0;
  if (const size_t cells = (a.size() + 1) * (b.size() + 1); cells <= kMaxTable) {
    std::vector<int32_t> table(cells);
    const auto common = [&](size_t x, size_t y) -> int32_t& {
      return table[x * (b.size() + 1) + y];
    };
    for (size_t x = a.size(); x-- > 0;) {
      for (size_t y = b.size(); y-- > 0;) {
        common(x, y) =
            a[x] == b[y] ? common(x + 1, y + 1) + 1 : std::max(common(x + 1, y), common(x, y + 1));
      }
    }
    while (i < a.size() && j < b.size()) {
      if (a[i] == b[j]) {
        edits.push_back({' ', a[i++]});
        ++j;
      } else if (common(i + 1, j) >= common(i, j + 1)) {
        edits.push_back({'-', a[i++]});
      } else {
        edits.push_back({'+', b[j++]});
      }
    }
  }
  Append('-', a.subspan(i), edits);
  Append('+', b.subspan(j), edits);
}

std::vector<Edit> EditsOf(Lines a, Lines b) {
  const size_t head = std::ranges::mismatch(a, b).in1 - a.begin();
  const size_t tail =
      std::mismatch(a.rbegin(), a.rend() - head, b.rbegin(), b.rend() - head).first - a.rbegin();
  std::vector<Edit> edits;
  Append(' ', a.first(head), edits);
  Align(a.subspan(head, a.size() - head - tail), b.subspan(head, b.size() - head - tail), edits);
  Append(' ', a.last(tail), edits);
  return edits;
}

}  // namespace

std::vector<std::string> LineDiff(std::string_view expected, std::string_view actual) {
  const std::vector<Edit> edits = EditsOf(LinesOf(expected), LinesOf(actual));
  std::vector<std::string> diff;
  bool in_hunk = false;
  size_t line = 1;
  for (size_t i = 0; i < edits.size(); ++i) {
    const size_t first = i - std::min(i, kContext);
    const auto near = absl::MakeSpan(edits).subspan(first, i - first + kContext + 1);
    const bool shown = std::ranges::any_of(near, [](const Edit& e) { return e.sign != ' '; });
    if (shown && !in_hunk) diff.push_back(absl::StrCat("@@ line ", line, " @@"));
    if (shown) diff.push_back(edits[i].sign + std::string(edits[i].line));
    in_hunk = shown;
    if (edits[i].sign != '+') ++line;
  }
  return diff;
}

}  // namespace fusewell::cli
