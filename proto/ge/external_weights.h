// Weights that a GE model keeps in files beside it, one file for each.
#pragma once

#include <filesystem>
#include <string_view>

#include "absl/status/statusor.h"
#include "proto/ge/ge_ir.pb.h"
#include "proto/weight_files.h"

namespace fusewell::ge_file {

inline constexpr std::string_view kLocation = "location";

// Of a Const.
bool IsExternal(const OpDef& op);
// Fails unless the bytes are all there, inside the model's folder.
absl::StatusOr<Extent> Locate(const OpDef& op, WeightFiles& files);

// Copies the weights next to `output`, under the same names. A different file of such a name is
// left as it is, because another model may need it, and `model` is given another name instead.
absl::Status CopyWeights(ModelDef& model, WeightFiles& files, const std::filesystem::path& output);

}  // namespace fusewell::ge_file
