#include "proto/write_folder.h"

#include <set>
#include <system_error>
#include <vector>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "graph/status.h"
#include "proto/atomic_file.h"
#include "proto/read_file.h"

namespace fusewell {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kListName = ".fusewell-checksums";

std::string EntryOf(std::string_view path, std::string_view contents) {
  const auto checksum = static_cast<uint32_t>(absl::ComputeCrc32c(contents));
  return absl::StrCat(absl::Hex(checksum, absl::kZeroPad8), " ", path);
}

absl::Status Write(const fs::path& path, std::string_view contents) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error) return absl::UnavailableError(path.parent_path().string() + ": " + error.message());
  return WriteFileAtomically(path, contents);
}

}  // namespace

absl::Status WriteFolder(const fs::path& folder, const std::map<std::string, std::string>& files,
                         bool force) {
  const std::string list = ReadFile(folder / kListName).value_or("");
  std::set<std::string> entries = absl::StrSplit(list, '\n', absl::SkipEmpty());
  std::vector<std::string> changed;
  for (const auto& [path, contents] : files) {
    const absl::StatusOr<std::string> old = ReadFile(folder / path);
    std::error_code ignored;
    const bool ours = old.ok() ? *old == contents || entries.contains(EntryOf(path, *old))
                               : !fs::exists(folder / path, ignored);
    if (!ours && !force) {
      return absl::FailedPreconditionError(
          (folder / path).string() +
          " was edited or is not Fusewell's; choose another folder, or replace it with --force");
    }
    if (!old.ok() || *old != contents) changed.push_back(path);
    entries.insert(EntryOf(path, contents));
  }
  // The list goes first and only grows, so a call that is cut short can be repeated.
  FW_RETURN_IF_ERROR(Write(folder / kListName, absl::StrJoin(entries, "\n") + "\n"));
  for (const std::string& path : changed) FW_RETURN_IF_ERROR(Write(folder / path, files.at(path)));
  return absl::OkStatus();
}

}  // namespace fusewell
