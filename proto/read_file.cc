#include "proto/read_file.h"

#include <cerrno>
#include <climits>
#include <fstream>

#include "absl/strings/ascii.h"
#include "graph/status.h"

namespace fusewell {

std::string EndingOf(const std::filesystem::path& path) {
  return absl::AsciiStrToLower(path.extension().string());
}

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) return Invalid("not a regular file");
  if (error) return absl::ErrnoToStatus(error.value(), "cannot read");
  if (size > INT_MAX)
    return Invalid("larger than 2 GiB, the most that Fusewell reads from one file");
  std::ifstream file(path, std::ios::binary);
  if (!file) return absl::ErrnoToStatus(errno, "cannot read");
  std::string contents(size, '\0');
  if (!file.read(contents.data(), static_cast<std::streamsize>(size))) {
    return absl::DataLossError("cannot read all of it");
  }
  return contents;
}

}  // namespace fusewell
