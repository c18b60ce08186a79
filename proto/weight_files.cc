#include "proto/weight_files.h"

#include <algorithm>
#include <fstream>

#include "graph/status.h"

namespace fusewell {
namespace {

namespace fs = std::filesystem;

// Empty if the folder does not exist.
fs::path FolderOf(const fs::path& file) {
  std::error_code ignored;
  return fs::canonical(file.has_parent_path() ? file.parent_path() : ".", ignored);
}

bool IsInside(const fs::path& file, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

}  // namespace

absl::Status Stream(const Extent& extent, Consume consume) {
  constexpr int64_t kBlockSize = 1 << 20;
  std::ifstream file(extent.file, std::ios::binary);
  file.seekg(extent.offset);
  std::string block;
  for (int64_t left = extent.length; left > 0; left -= std::ssize(block)) {
    block.resize(std::min(left, kBlockSize));
    if (!file.read(block.data(), std::ssize(block))) {
      return absl::DataLossError(absl::StrCat("cannot read the weights in ", extent.file.string()));
    }
    FW_RETURN_IF_ERROR(consume(block));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadExtent(const Extent& extent) {
  std::string bytes;
  bytes.reserve(extent.length);
  FW_RETURN_IF_ERROR(Stream(extent, [&](std::string_view block) {
    bytes += block;
    return absl::OkStatus();
  }));
  return bytes;
}

WeightFiles::WeightFiles(const fs::path& model_path) : folder_(FolderOf(model_path)) {
  std::error_code ignored;
  target_folder_ = fs::canonical(model_path, ignored).parent_path();
}

absl::StatusOr<Extent> WeightFiles::Find(const std::string& location) {
  if (const auto found = files_.find(location); found != files_.end()) return found->second;
  const auto bad = [&](std::string_view cause) {
    return Invalid("its external data file '", location, "' ", cause);
  };
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || location.find('\0') != std::string::npos) return bad("has no valid name");
  if (relative.is_absolute()) return bad("has an absolute path");
  if (*relative.begin() == "..") return bad("is outside the model's folder");
  std::error_code error;
  const fs::path file = fs::canonical(folder_ / location, error);
  if (error) return bad("cannot be read: " + error.message());
  if (!IsInside(file, folder_) && !IsInside(file, target_folder_)) {
    return bad("is a link to a file outside the model's folder");
  }
  const auto size = static_cast<int64_t>(fs::file_size(file, error));
  if (error) return bad("is not a regular file");
  return files_[location] = {file, 0, size};
}

absl::StatusOr<bool> WeightFiles::ReachableFrom(const fs::path& output) const {
  const fs::path folder = FolderOf(output);
  bool reachable = true;
  for (const auto& [location, extent] : files_) {
    if (extent.file == folder / output.filename()) {
      return Invalid(output.string(), ": the model keeps its weights in this file");
    }
    // Not through a link: the output is no link itself, so a runtime would refuse to follow one.
    reachable &= extent.file == (folder / location).lexically_normal();
  }
  return reachable;
}

}  // namespace fusewell
