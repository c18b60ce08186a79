#include "ops/ascend/op_type.h"

#include <cstdint>

#include "absl/strings/str_cat.h"

namespace fusewell::ascend {

std::string OpTypeOf(std::string_view fused_op, std::string_view program) {
  // FNV-1a. The type is stored in graphs and packages, so the hash may never change.
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : program) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return absl::StrCat(fused_op, "X", absl::Hex(hash, absl::kZeroPad16));
}

}  // namespace fusewell::ascend
