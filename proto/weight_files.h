// The files in which a model keeps its weights. The model names them, so the names are not trusted.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace fusewell {

// A run of bytes in a file.
struct Extent {
  std::filesystem::path file;
  int64_t offset = 0;
  int64_t length = 0;
};

using Consume = absl::FunctionRef<absl::Status(std::string_view)>;
// Hands over the bytes in blocks of bounded size.
absl::Status Stream(const Extent& extent, Consume consume);
absl::StatusOr<std::string> ReadExtent(const Extent& extent);

class WeightFiles {
 public:
  explicit WeightFiles(const std::filesystem::path& model_path);

  // All of the file that the model calls `location`, with links resolved. Fails unless it lies in
  // the model's folder. If the model is itself a link, as in a Hugging Face cache, the folder of
  // its target counts too.
  absl::StatusOr<Extent> Find(const std::string& location);
  // Whether a model written to `output` reaches the files found so far under the same names.
  // Fails if it would overwrite one.
  absl::StatusOr<bool> ReachableFrom(const std::filesystem::path& output) const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path target_folder_;
  std::map<std::string, Extent> files_;  // By location.
};

}  // namespace fusewell
