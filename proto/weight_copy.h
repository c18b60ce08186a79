// Copies weights beside a model's new file. No file is ever overwritten: another model may need it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "proto/atomic_file.h"
#include "proto/weight_files.h"

namespace fusewell {

struct WeightCopy {
  std::string name;                  // From the model's folder.
  std::unique_ptr<AtomicFile> file;  // Null if that file has these bytes already.

  absl::Status Commit() const { return file ? file->Commit() : absl::OkStatus(); }
};

// Writes the `size` bytes that `produce` hands over to the first of `name(0)`, `name(1)`,
// ... that is free or holds just those bytes. `output` is the model's file.
absl::StatusOr<WeightCopy> CopyBeside(const std::filesystem::path& output,
                                      absl::FunctionRef<std::string(int)> name, int64_t size,
                                      absl::FunctionRef<absl::Status(Consume)> produce);

}  // namespace fusewell
