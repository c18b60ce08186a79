// A GE graph with a line for each node, short enough to review as a golden file.
#pragma once

#include <string>

#include "dialects/ge/import.h"

namespace fusewell::ge_file {

std::string Listing(const GeGraph& graph, const HostGraph& host);

}  // namespace fusewell::ge_file
