// Words and layout for reports on a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fusewell::cli {

// Names come from models, which may hold line breaks and terminal escapes. Those become spaces.
std::string Printable(std::string_view text);
// One line on stdout, made printable.
void PrintLine(std::string_view line = {});

// Indented lines, with `label` in a column of `width` beside the first.
void PrintField(std::string_view label, const std::vector<std::string>& lines, int width = 12);

// "1 node", "3 nodes"
std::string Counted(int64_t count, std::string_view noun);
// "512 B", "1.5 MiB"
std::string ByteText(int64_t bytes);

// The items with commas between them, on as few lines of `width` as hold them whole.
std::vector<std::string> WrapList(const std::vector<std::string>& items, size_t width);

}  // namespace fusewell::cli
