// Diagrams and names as markup.
#pragma once

#include <string>
#include <string_view>

#include "cli/view/diagram.h"

namespace fusewell::cli {

// Text that stays text in an element or a quoted attribute.
std::string Escaped(std::string_view text);

// An inline <svg>. The page supplies its styles and the marker #arrow.
std::string ToSvg(const Diagram& diagram);

}  // namespace fusewell::cli
