// Writes the package of the corpus into a folder, and what builds it on the model: generate FOLDER
#include <cstdio>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "ops/ascend/package.h"
#include "ops/ascend/spelling.h"
#include "proto/write_folder.h"
#include "test/ascend/corpus/corpus.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

// CANN compiles an entry point once for each signature. Here each gets a name of its own.
constexpr std::string_view kSignature = R"(
#define $0 $0_$1
#define DTYPE_$2 $3
#include "op_kernel/$0.cpp"
#undef DTYPE_$2
#undef $0
static const auto* $0_$1_added = &(npu::Registered("$4").kernels[$1] = [](uint8_t** a) { $0_$1($5); });
)";

constexpr std::string_view kHost = R"(#include "op_host/$0/$0_def.cpp"
#include "op_host/$0/$0_infershape.cpp"
#include "op_host/$0/$0_tiling.cpp"
)";

constexpr std::string_view kEntry = R"(
#define aclnn$0GetWorkspaceSize(...) npu::PlanEntry("$0", __VA_ARGS__)
#define aclnn$0 npu::LaunchEntry
)";

ascend::Files Generate() {
  std::vector<ascend::CustomOp> ops;
  for (const Entry& entry : Corpus()) ops.push_back(entry.op);
  ascend::Files files = Must(ascend::PrintPackage(ops, *FindPlatform("Ascend910B4")));
  for (const char* header : {"register/op_def_registry.h", "register/op_impl_registry.h",
                             "tiling/platform/platform_ascendc.h"}) {
    files[absl::StrCat("include/", header)] = "#include \"test/ascend/model/cann.h\"\n";
  }
  files["include/acl/acl.h"] = files["include/aclnn/acl_meta.h"] =
      "#include \"test/ascend/model/acl.h\"\n";
  files["all_kernels.cc"] = "#include \"test/ascend/model/cann.h\"\n";
  for (const ascend::CustomOp& op : ops) {
    files["all_hosts.cc"] += absl::Substitute(kHost, op.Stem());
    files["include/aclnn_" + op.Stem() + ".h"] = absl::Substitute(kEntry, op.host.type);
    std::vector<std::string> args;
    while (args.size() < op.ports.size() + 2) args.push_back(absl::StrCat("a[", args.size(), "]"));
    const ascend::CustomOp::Port& first = op.ports[0];
    for (size_t i = 0; i < first.types.size(); ++i) {
      files["all_kernels.cc"] += absl::Substitute(
          kSignature, op.Stem(), i, absl::AsciiStrToUpper(first.name),
          ascend::DeviceTypeOf(first.types[i]), op.host.type, absl::StrJoin(args, ", "));
    }
  }
  return files;
}

}  // namespace
}  // namespace fusewell::test

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::runtime_error("usage: generate FOLDER");
    const absl::Status status = fusewell::WriteFolder(argv[1], fusewell::test::Generate(), true);
    if (!status.ok()) throw std::runtime_error(status.ToString());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
