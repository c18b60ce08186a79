#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "graph/status.h"
#include "proto/ge/ge_model.h"
#include "proto/model.h"
#include "proto/native/native_model.h"
#include "proto/onnx/onnx_model.h"
#include "proto/read_file.h"

namespace fusewell {
namespace {

struct Format {
  std::string_view ending;
  // Its errors give only the cause.
  absl::StatusOr<std::unique_ptr<Model>> (*open)(const std::filesystem::path&, const OpenOptions&);
};

const std::vector<Format>& Formats() {
  static const std::vector<Format> formats = {
      // ONNX
      {".onnx", OpenOnnxModel},

      // Graph Engine
      {".air", OpenGeModel},
      {".txt", OpenGeModel},

      // Fusewell's own
      {".txtpb", OpenNativeModel},
      {".binpb", OpenNativeModel},
  };
  return formats;
}

absl::StatusOr<std::unique_ptr<Model>> OpenByEnding(const std::filesystem::path& path,
                                                    const OpenOptions& options) {
  const std::string ending = EndingOf(path);
  if (options.opset != 0 && ending != ".onnx") return Invalid("only ONNX models have an opset");
  if (ending == ".om") return AlreadyCompiled();
  std::vector<std::string_view> endings;
  for (const Format& format : Formats()) {
    if (format.ending == ending) return format.open(path, options);
    endings.push_back(format.ending);
  }
  return Invalid("not a graph file: its name must end in one of ", absl::StrJoin(endings, " "));
}

}  // namespace

bool IsGraphFile(const std::filesystem::path& path) {
  return std::ranges::count(Formats(), EndingOf(path), &Format::ending) > 0;
}

absl::StatusOr<std::unique_ptr<Model>> OpenModel(const std::filesystem::path& path,
                                                 const OpenOptions& options) {
  auto model = OpenByEnding(path, options);
  if (model.ok()) return model;
  // A cause may quote names from the file, or a library's message of several lines.
  const std::string cause = absl::StrReplaceAll(
      absl::StripAsciiWhitespace(model.status().message()), {{"\n", " "}, {"\r", " "}});
  return absl::Status(model.status().code(), absl::StrCat(path.string(), ": ", cause));
}

}  // namespace fusewell
