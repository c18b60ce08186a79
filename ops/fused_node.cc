#include "ops/fused_node.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graph/status.h"
#include "graph/text.h"

namespace fusewell {
namespace {

constexpr int kProgramVersion = 1;

}  // namespace

std::string_view FusedOpOf(std::string_view op_type) {
  const std::string_view stem = op_type.substr(0, op_type.find('_'));
  for (const std::string_view op : {kFusedSoftmax, kFusedWelford, kFusedRegion}) {
    if (stem == op) return op;
  }
  return {};
}

std::string EncodeProgram(const Graph& body) {
  return absl::StrCat("v", kProgramVersion, "; ",
                      ToText(body, {.shapes = false, .separator = "; "}));
}

absl::StatusOr<Graph> DecodeProgram(std::string_view attribute) {
  auto [head, text] = std::pair<std::string_view, std::string_view>(
      absl::StrSplit(attribute, absl::MaxSplits(';', 1)));
  int version = 0;
  if (!absl::ConsumePrefix(&head, "v") || !absl::SimpleAtoi(head, &version) || version < 1) {
    return Invalid("the program attribute is damaged: it does not start with a version");
  }
  if (version > kProgramVersion) {
    return Invalid("the program attribute has version ", version,
                   ", and this Fusewell reads up to version ", kProgramVersion);
  }
  absl::StatusOr<Graph> body = ParseGraph(text);
  if (!body.ok()) return Invalid("the program attribute is damaged: ", body.status().message());
  return body;
}

}  // namespace fusewell
