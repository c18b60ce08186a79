// Writes generated files into a folder without losing anything that a user put there.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "absl/status/status.h"

namespace fusewell {

// `files` maps relative paths to contents. The folder keeps a list of checksums, so that a later
// call can tell its own files from edited and foreign ones. Unless `force`, one of those in the way
// is an error and nothing is written. Files that would not change are left alone.
absl::Status WriteFolder(const std::filesystem::path& folder,
                         const std::map<std::string, std::string>& files, bool force);

}  // namespace fusewell
