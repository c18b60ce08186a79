#include "proto/weight_copy.h"

#include <fstream>
#include <string>
#include <utility>

#include "graph/status.h"

namespace fusewell {
namespace {

namespace fs = std::filesystem;
using Produce = absl::FunctionRef<absl::Status(Consume)>;

// A link does not count: a reader follows one only from a model that is a link itself.
bool Holds(const fs::path& path, int64_t size, Produce produce) {
  std::error_code error;
  if (fs::is_symlink(path, error) || std::cmp_not_equal(fs::file_size(path, error), size)) {
    return false;
  }
  std::ifstream file(path, std::ios::binary);
  std::string old;
  const auto compare = [&](std::string_view block) {
    old.resize(block.size());
    const bool same = file.read(old.data(), std::ssize(old)) && old == block;
    return same ? absl::OkStatus() : absl::CancelledError();
  };
  return produce(compare).ok();
}

}  // namespace

absl::StatusOr<WeightCopy> CopyBeside(const fs::path& output,
                                      absl::FunctionRef<std::string(int)> name, int64_t size,
                                      Produce produce) {
  if (IsStream(output)) {
    return Invalid(output.string(), ": a model with external data must go to a regular file");
  }
  for (int number = 0;; ++number) {
    WeightCopy copy = {name(number)};
    if (copy.name == output.filename()) continue;
    const fs::path path = output.parent_path() / copy.name;
    if (std::error_code ignored; fs::exists(fs::symlink_status(path, ignored))) {
      if (Holds(path, size, produce)) return copy;
      continue;
    }
    // The output's own folder is not made: that it is missing is an error.
    fs::path folder = output.parent_path();
    for (const fs::path& part : fs::path(copy.name).parent_path()) {
      std::error_code ignored;
      fs::create_directory(folder /= part, ignored);
    }
    copy.file = std::make_unique<AtomicFile>(path);
    FW_RETURN_IF_ERROR(copy.file->Open());
    FW_RETURN_IF_ERROR(produce([&](std::string_view block) { return copy.file->Write(block); }));
    return copy;
  }
}

}  // namespace fusewell
