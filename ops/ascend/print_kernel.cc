// op_kernel/<op>.h, with a class for each kernel, and op_kernel/<op>.cpp, the entry point.
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "ops/ascend/package.h"
#include "ops/ascend/spelling.h"

namespace fusewell::ascend {
namespace {

constexpr std::string_view kHeader = R"(// $0
//
$1#pragma once

#include "fusewell/kernel.h"

namespace fusewell::device {
$2
}  // namespace fusewell::device
)";

constexpr std::string_view kClass = R"(
$0class $1 : public Kernel {
 public:
  __aicore__ inline void Init($2,
                              const TilingData* tiling, AscendC::TPipe* pipe) {
    InitBuffers(tiling, pipe, /*tiles=*/$3, /*rows=*/$4);
$5  }

  __aicore__ inline void Process() {
    while (walk_.NextTile()) {
$6    }
  }

 private:
$7$8};
)";

constexpr std::string_view kEntry = R"(#include "$0.h"

extern "C" __global__ __aicore__ void $0(
    $1, GM_ADDR workspace, GM_ADDR tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
  REGISTER_TILING_DEFAULT(fusewell::device::TilingData);
  GET_TILING_DATA_WITH_STRUCT(fusewell::device::TilingData, tiling_data, tiling);
  AscendC::TPipe pipe;
  $2
}
)";

constexpr std::string_view kBranch = R"(if (TILING_KEY_IS($0)) {
$3    fusewell::device::$1 kernel;
    kernel.Init($2, &tiling_data, &pipe);
    kernel.Process();
  })";

constexpr std::string_view kSplitTask =
    R"(    // Cores share rows, and SyncAll needs this kind of task.
    KERNEL_TASK_TYPE($0, KERNEL_TYPE_MIX_AIV_1_0);
)";

std::string ClassName(const CustomOp& op, size_t index) {
  return absl::StrCat(op.host.type, "Kernel", op.schedules.size() > 1 ? absl::StrCat(index) : "");
}

// The ports that a kernel binds, or only its inputs or its outputs.
std::string Names(const CustomOp& op, const host::Kernel& kernel, std::string_view format,
                  std::optional<bool> inputs = std::nullopt) {
  std::vector<std::string> names;
  for (const host::Kernel::Operand& operand : kernel.operands) {
    if (inputs && *inputs != (static_cast<size_t>(operand.port) < op.host.inputs)) continue;
    names.push_back(absl::Substitute(format, op.ports[operand.port].name));
  }
  return absl::StrJoin(names, ", ");
}

std::string Method(std::string_view comment, std::string_view name, std::string_view body) {
  return absl::StrCat("  // ", comment, "\n  __aicore__ inline void ", name, "() {\n",
                      Prefixed("    ", body), "  }\n\n");
}

std::string PrintClass(const CustomOp& op, size_t index) {
  const Schedule& schedule = op.schedules[index];
  const host::Kernel& kernel = op.host.kernels[index];
  std::string binds = schedule.reduces ? "    BindWorkspace(workspace);\n" : "";
  std::string members;
  for (size_t i = 0; i < kernel.operands.size(); ++i) {
    const CustomOp::Port& port = op.ports[kernel.operands[i].port];
    absl::SubstituteAndAppend(&binds, "    Bind($0_, $0, $1);\n", port.name, i);
    absl::SubstituteAndAppend(&members, "  $0Operand<$1> $2_;\n",
                              kernel.operands[i].per_row ? "Row" : "",
                              port.varies() ? "T" : DeviceTypeOf(port.types[0]), port.name);
  }

  const std::string inputs = Names(op, kernel, "$0_", true);
  std::string step = absl::StrCat(inputs.empty() ? "" : absl::StrCat("CopyIn(", inputs, ");\n"),
                                  "Compute();\nCopyOut(", Names(op, kernel, "$0_", false), ");");
  std::string methods =
      Method(schedule.reduces ? "A tile of whole rows." : "One tile.", "Compute", schedule.compute);
  if (schedule.reduces) {
    step = absl::StrCat("if (tiling_->streamed != 0) {\n  Stream();\n} else {\n",
                        Prefixed("  ", step), "}");
    methods += Method("Rows that do not fit the UB are read once for each pass over them.",
                      "Stream", schedule.stream);
  }
  return absl::Substitute(
      kClass, op.ports[0].varies() ? "template <typename T>\n" : "", ClassName(op, index),
      Names(op, kernel, "GM_ADDR $0") + (schedule.reduces ? ", GM_ADDR workspace" : ""),
      schedule.slots.tiles, schedule.slots.rows, binds, Prefixed("      ", step), methods, members);
}

}  // namespace

void PrintKernel(const CustomOp& op, Files& files) {
  // CANN compiles the entry once for each signature, with a macro for each port's type.
  const std::string type =
      op.ports[0].varies() ? absl::StrCat("<DTYPE_", absl::AsciiStrToUpper(op.ports[0].name), ">")
                           : "";
  std::string classes;
  std::vector<std::string> branches;
  for (size_t index = 0; index < op.schedules.size(); ++index) {
    classes += PrintClass(op, index);
    const bool reduces = op.schedules[index].reduces;
    const auto branch = [&](int number, std::string_view task) {
      const std::string args =
          Names(op, op.host.kernels[index], "$0") + (reduces ? ", workspace" : "");
      branches.push_back(
          absl::Substitute(kBranch, number, ClassName(op, index) + type, args, task));
    };
    branch(host::KeyOf(static_cast<int>(index), false), "");
    const int split = host::KeyOf(static_cast<int>(index), true);
    if (reduces) branch(split, absl::Substitute(kSplitTask, split));
  }
  const std::string parameters =
      absl::StrJoin(op.ports, ", ", [](std::string* out, const CustomOp::Port& port) {
        absl::StrAppend(out, "GM_ADDR ", port.name);
      });
  const std::string path = "op_kernel/" + op.Stem();
  files[path + ".h"] =
      absl::Substitute(kHeader, op.host.type, Prefixed("//   ", op.formula), classes);
  files[path + ".cpp"] =
      absl::Substitute(kEntry, op.Stem(), parameters, absl::StrJoin(branches, " else "));
}

}  // namespace fusewell::ascend
