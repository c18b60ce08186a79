#include "test/fuzz/targets.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>

#include "absl/strings/str_cat.h"
#include "graph/text.h"
#include "ops/fused_node.h"
#include "ops/tmp_buffers.h"
#include "proto/model.h"
#include "proto/native/npy.h"
#include "proto/native/rules_file.h"
#include "proto/platform_ini.h"

namespace fusewell::fuzz {
namespace {

void Require(bool holds, std::string_view otherwise) {
  if (holds) return;
  std::cerr << otherwise << '\n';
  std::abort();
}

template <typename T>
void RequireReadable(const absl::StatusOr<T>& read_back) {
  Require(read_back.ok(), read_back.status().message());
}

void TryExpr(std::string_view text) {
  if (const auto expr = Expr::Parse(text)) {
    Require(Expr::Parse(expr->ToString()) == expr, expr->ToString());
  }
}

void TryFormula(std::string_view text) {
  if (const auto graph = ParseGraph(text); graph.ok()) RequireReadable(ParseGraph(ToText(*graph)));
}

void TryProgram(std::string_view text) {
  if (const auto body = DecodeProgram(text); body.ok()) {
    RequireReadable(DecodeProgram(EncodeProgram(*body)));
  }
}

void TryTmpBuffer(std::string_view text) {
  if (const auto entry = ParseTmpBuffer(text); entry.ok()) {
    RequireReadable(ParseTmpBuffer(ToString(*entry)));
    EvaluateTmpBuffers({std::string(text)}, Family::kCpu, 3, 4096).IgnoreError();
  }
}

void TryNpy(std::string_view bytes) { ParseNpy(bytes).IgnoreError(); }
void TryRules(std::string_view text) { ParseRules(text).IgnoreError(); }
void TryIni(std::string_view text) { ParsePlatformIni(text).IgnoreError(); }

// What `fusewell fuse` does. Whatever it writes must open again.
void TryGraphFile(const std::filesystem::path& path, PassOptions options) {
  const auto model = OpenModel(path);
  if (!model.ok()) return;
  (*model)->Configure(options);
  Pass pass((*model)->dialect(), std::move(options));
  if (!(*model)->Rewrite([&](const HostGraph& graph) { return pass.Run(graph); }).ok()) return;
  if ((*model)->Save(path).ok()) RequireReadable(OpenModel(path));
}

}  // namespace

void Try(const std::string& format, std::string_view bytes, bool verify) {
  static const std::map<std::string, void (*)(std::string_view)> parsers = {
      {"expr", TryExpr}, {"formula", TryFormula}, {"program", TryProgram}, {"tmp", TryTmpBuffer},
      {"npy", TryNpy},   {"rules", TryRules},     {"ini", TryIni}};
  if (const auto parser = parsers.find(format); parser != parsers.end()) {
    parser->second(bytes);
    return;
  }

  const std::filesystem::path path = std::filesystem::temp_directory_path() /
                                     absl::StrCat("fusewell-fuzz-", getpid(), ".", format);
  Require(IsGraphFile(path), "no format is called " + format);
  for (const Emit emit : {Emit::kFused, Emit::kBuiltin}) {
    std::ofstream(path, std::ios::binary) << bytes;
    TryGraphFile(path, {.emit = emit, .verify = verify});
  }
  std::filesystem::remove(path);
}

}  // namespace fusewell::fuzz
