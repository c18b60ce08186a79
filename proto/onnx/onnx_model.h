// ONNX files.
#pragma once

#include "proto/model.h"

namespace fusewell {

absl::StatusOr<std::unique_ptr<Model>> OpenOnnxModel(const std::filesystem::path& path,
                                                     const OpenOptions& options);

}  // namespace fusewell
