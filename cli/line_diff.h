// The difference between two texts, as `diff -u` shows it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fusewell::cli {

// Hunks of lines that start with "@@", " ", "-" or "+". Empty if the lines are the same; either
// kind of line end will do.
std::vector<std::string> LineDiff(std::string_view expected, std::string_view actual);

}  // namespace fusewell::cli
