// Errors that name their file.
#pragma once

#include <filesystem>
#include <string_view>

#include "graph/status.h"
#include "proto/read_file.h"

namespace fusewell {

inline absl::Status InFile(const std::filesystem::path& path, const absl::Status& status) {
  return {status.code(), absl::StrCat(path.string(), ": ", status.message())};
}

template <typename T>
absl::StatusOr<T> InFile(const std::filesystem::path& path, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return InFile(path, result.status());
}

// What `parse` makes of a file's contents.
template <typename T>
absl::StatusOr<T> ParseFile(const std::filesystem::path& path,
                            absl::StatusOr<T> (*parse)(std::string_view)) {
  FW_ASSIGN_OR_RETURN(const std::string contents, InFile(path, ReadFile(path)));
  return InFile(path, parse(contents));
}

}  // namespace fusewell
