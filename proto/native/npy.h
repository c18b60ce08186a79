// NumPy's .npy files. NumPy has no bfloat16; it is stored as ml_dtypes stores it, as "<V2".
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "graph/tensor.h"

namespace fusewell {

// Reads format versions 1 to 3, in either byte order and in C or Fortran order.
absl::StatusOr<Tensor> ParseNpy(std::string_view bytes);
// An error names the file.
absl::StatusOr<Tensor> ReadNpyFile(const std::filesystem::path& path);

// What comes before the tensor's bytes in its file.
std::string NpyHeader(const Tensor& tensor);

}  // namespace fusewell
