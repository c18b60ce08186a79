// The graph files of Huawei's Graph Engine: .air, and text dumps.
#pragma once

#include <filesystem>
#include <memory>

#include "proto/model.h"

namespace fusewell {

// Why an .om file cannot be opened.
absl::Status AlreadyCompiled();

absl::StatusOr<std::unique_ptr<Model>> OpenGeModel(const std::filesystem::path& path,
                                                   const OpenOptions& options);

}  // namespace fusewell
