// Writes a file whole or not at all: a kill or a full disk leaves what was there before.
#pragma once

#include <filesystem>
#include <string_view>

#include "absl/status/status.h"

namespace fusewell {

// A device, a pipe, or a name for one of this process's descriptors, such as /dev/stdout.
bool IsStream(const std::filesystem::path& path);
bool IsStandardOutput(const std::filesystem::path& path);

// The new contents go to a hidden file in the same folder, which Commit renames over `path`. An old
// file's mode bits are kept. A symbolic link is replaced, not followed, so that the shared blobs of
// a model cache stay as they are. A stream is simply written to. Errors name `path`.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path) : path_(std::move(path)) {}
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();  // Discards what was not committed.

  absl::Status Open();
  int descriptor() const { return descriptor_; }
  absl::Status Write(std::string_view bytes) const;
  absl::Status Commit();

  // The error for a failed system call on this file.
  absl::Status Failure(int error_number) const;

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;  // Empty when writing to a stream.
  int descriptor_ = -1;
  bool named_ = false;  // Whether `temporary_` exists yet.
};

absl::Status WriteFileAtomically(const std::filesystem::path& path, std::string_view contents);

}  // namespace fusewell
