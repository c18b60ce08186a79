// The forms in which GE stores a model: binary, text, or the text of one bare graph.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "proto/ge/ge_ir.pb.h"

namespace fusewell::ge_file {

enum class Form : uint8_t { kBinary, kText, kBareGraph };

struct Container {
  ModelDef model;
  Form form = Form::kBinary;  // As it was read. A bare graph stays one in text.
};

absl::StatusOr<Container> ParseBinary(std::string_view bytes);
absl::StatusOr<Container> ParseText(std::string_view text);

absl::StatusOr<std::string> PrintBinary(const Container& container);
// Fails if the model has fields that the schema does not name.
absl::StatusOr<std::string> PrintText(const Container& container);

}  // namespace fusewell::ge_file
