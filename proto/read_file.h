// Reads a whole file.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace fusewell {

// Refuses a file over 2 GiB, which is protobuf's limit. The caller adds the file's name to errors.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path);

inline std::string_view WithoutByteOrderMark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

// ".onnx" and so on, in lower case.
std::string EndingOf(const std::filesystem::path& path);

}  // namespace fusewell
