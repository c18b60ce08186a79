// The report as one HTML page, with no script and no reference to another file.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "cli/fusion.h"
#include "cli/view/diagram.h"

namespace fusewell::cli {

// `diagrams` has an entry for each of Fusion::origins.
std::string Page(std::string_view title, const Fusion& fusion,
                 const std::map<int, BeforeAndAfter>& diagrams);

}  // namespace fusewell::cli
