#include "proto/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <optional>
#include <random>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "graph/status.h"

namespace fusewell {

namespace {

// The descriptor that `path` stands for, as /dev/stdout does for 1. Where that is redirected to a
// file, the name looks like any other link to a file, but must not be replaced.
std::optional<int> DescriptorNamedBy(std::filesystem::path path) {
  constexpr int kMaxLinks = 40;
  std::error_code error;
  for (int links = 0; links < kMaxLinks && std::filesystem::is_symlink(path, error); ++links) {
    if (int number = 0; std::filesystem::equivalent(path.parent_path(), "/proc/self/fd", error) &&
                        absl::SimpleAtoi(path.filename().string(), &number)) {
      return number;
    }
    path = path.parent_path() / std::filesystem::read_symlink(path, error);
  }
  return std::nullopt;
}

}  // namespace

bool IsStream(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_other(path, ignored) || DescriptorNamedBy(path).has_value();
}

bool IsStandardOutput(const std::filesystem::path& path) {
  return DescriptorNamedBy(path) == STDOUT_FILENO;
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (named_) unlink(temporary_.c_str());
}

absl::Status AtomicFile::Failure(int error_number) const {
  return absl::ErrnoToStatus(error_number, absl::StrCat(path_.string(), ": cannot write"));
}

absl::Status AtomicFile::Open() {
  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (const std::optional<int> own = DescriptorNamedBy(path_);
      own || (exists && !S_ISREG(old.st_mode))) {
    descriptor_ = own ? fcntl(*own, F_DUPFD_CLOEXEC, 0) : open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    return descriptor_ < 0 ? Failure(errno) : absl::OkStatus();
  }
  const std::filesystem::path folder = path_.has_parent_path() ? path_.parent_path() : ".";
  std::random_device random;
  temporary_ = folder / absl::StrCat(".fusewell-", absl::Hex(random()), absl::Hex(random()));
  const mode_t mode = exists ? old.st_mode & 0777 : 0666;
  // A file without a name leaves nothing behind if the process is killed. NFS has none.
  descriptor_ = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  if (descriptor_ < 0) {
    descriptor_ = open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    if (descriptor_ < 0) return Failure(errno);
    named_ = true;
  }
  if (exists) fchmod(descriptor_, mode);  // Undoes the umask, where the file system has modes.
  return absl::OkStatus();
}

absl::Status AtomicFile::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return Failure(errno);
    if (written > 0) bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status AtomicFile::Commit() {
  if (temporary_.empty()) return absl::OkStatus();
  if (fsync(descriptor_) != 0) return Failure(errno);
  if (!named_) {
    const std::string self = absl::StrCat("/proc/self/fd/", descriptor_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      return Failure(errno);
    }
    named_ = true;
  }
  if (rename(temporary_.c_str(), path_.c_str()) != 0) return Failure(errno);
  named_ = false;
  return absl::OkStatus();
}

absl::Status WriteFileAtomically(const std::filesystem::path& path, std::string_view contents) {
  AtomicFile file(path);
  FW_RETURN_IF_ERROR(file.Open());
  FW_RETURN_IF_ERROR(file.Write(contents));
  return file.Commit();
}

}  // namespace fusewell
