// Fusewell's own graph files, .txtpb and .binpb. The format is that of graph.proto.
#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "proto/model.h"

namespace fusewell {

// An error gives the line and column.
absl::StatusOr<std::unique_ptr<Model>> ParseTextModel(std::string_view text);
absl::StatusOr<std::unique_ptr<Model>> ParseBinaryModel(std::string_view bytes);

// For OpenModel.
absl::StatusOr<std::unique_ptr<Model>> OpenNativeModel(const std::filesystem::path& path,
                                                       const OpenOptions& options);

}  // namespace fusewell
