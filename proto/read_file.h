// Reads a whole file.
#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace fusewell {

// Refuses a file over 2 GiB, which is protobuf's limit. The caller adds the file's name to errors.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path);

}  // namespace fusewell
