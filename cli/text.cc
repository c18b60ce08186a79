#include "cli/text.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace fusewell::cli {

std::string Printable(std::string_view text) {
  std::string printable(text);
  std::ranges::replace_if(printable, absl::ascii_iscntrl, ' ');
  return printable;
}

void PrintLine(std::string_view line) { std::puts(Printable(line).c_str()); }

void PrintField(std::string_view label, const std::vector<std::string>& lines, int width) {
  for (const std::string& line : lines) {
    PrintLine(absl::StrFormat("  %-*s %s", width, std::exchange(label, ""), line));
  }
}

std::string Counted(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string ByteText(int64_t bytes) {
  auto amount = static_cast<double>(bytes);
  std::string_view unit = "B";
  for (const std::string_view larger : {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}) {
    if (std::abs(amount) < 1024) break;
    amount /= 1024;
    unit = larger;
  }
  return absl::StrFormat("%g %s", std::round(amount * 10) / 10, unit);
}

std::vector<std::string> WrapList(const std::vector<std::string>& items, size_t width) {
  std::vector<std::string> lines;
  for (const std::string& item : items) {
    if (!lines.empty()) lines.back() += ',';
    if (lines.empty() || lines.back().size() + 1 + item.size() >= width) {
      lines.push_back(item);
    } else {
      absl::StrAppend(&lines.back(), " ", item);
    }
  }
  return lines;
}

}  // namespace fusewell::cli
