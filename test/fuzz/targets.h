// The fuzz targets: one for each format that Fusewell reads.
#pragma once

#include <string>
#include <string_view>

namespace fusewell::fuzz {

// Reads `bytes` as `format`, the ending of its files in inputs/. Bad input must only be refused.
// What is accepted must print as something that is accepted too; if not, this aborts.
// `verify` has the pass run each rewrite of a graph.
void Try(const std::string& format, std::string_view bytes, bool verify);

}  // namespace fusewell::fuzz
