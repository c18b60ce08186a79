#include "ops/ascend/package.h"

#include "absl/strings/str_cat.h"

namespace fusewell::ascend {

absl::Status CheckPlatform(const Platform& platform) {
  if (platform.family != Family::kAscend910B && platform.family != Family::kAscend950) {
    return Invalid("the kernels need DataCopyPad, which ", platform.name,
                   " does not have; use an Ascend910B, Ascend910_93 or Ascend950");
  }
  return absl::OkStatus();
}

absl::StatusOr<Files> PrintPackage(absl::Span<const CustomOp> ops, const Platform& platform) {
  FW_RETURN_IF_ERROR(CheckPlatform(platform));
  const std::string_view unit = platform.family == Family::kAscend950       ? "ascend950"
                                : platform.name.starts_with("Ascend910_93") ? "ascend910_93"
                                                                            : "ascend910b";
  Files files = FixedFiles();
  std::string& list = files["ops.cmake"];
  list = absl::StrCat("set(ASCEND_COMPUTE_UNIT ", unit, ")\nset(FUSEWELL_OPS\n");
  for (const CustomOp& op : ops) {
    absl::StrAppend(&list, "  ", op.Stem(), "\n");
    PrintKernel(op, files);
    PrintHost(op, platform.family, unit, files);
  }
  list += ")\n";
  FW_RETURN_IF_ERROR(PrintSelfTest(ops, files));
  return files;
}

}  // namespace fusewell::ascend
