#include "ops/tmp_buffers.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graph/status.h"
#include "ops/ascend/stage_tiling.h"
#include "ops/cpu/tmp_buffers.h"

namespace fusewell {
namespace {

constexpr int kVersion = 1;
constexpr std::string_view kEverySoc = "Ascend";
constexpr std::string_view kSpaceNames[] = {"fast", "global"};
constexpr std::string_view kLifetimeNames[] = {"tile", "row", "kernel"};

template <typename Enum>
bool ParseName(absl::Span<const std::string_view> names, std::string_view name, Enum& result) {
  const auto* found = std::ranges::find(names, name);
  if (found != names.end()) result = static_cast<Enum>(found - names.begin());
  return found != names.end();
}

}  // namespace

std::vector<TmpBuffer> TmpBuffersOf(const Stage& stage, Family family) {
  return family == Family::kCpu ? cpu::TmpBuffers(stage) : ascend::TmpBuffers(stage);
}

std::vector<std::string> EncodeTmpBuffers(const Stage& stage) {
  std::vector<std::string> attribute;
  auto add = [&](std::string_view platform, Family family) {
    for (const TmpBuffer& buffer : TmpBuffersOf(stage, family)) {
      attribute.push_back(ToString(TmpBufferEntry{std::string(platform), buffer}));
    }
  };
  add(NameOf(Family::kCpu), Family::kCpu);
  add(kEverySoc, Family::kAscend910B);  // Every SoC runs the same generated kernel.
  return attribute;
}

bool TmpBufferEntry::AppliesTo(Family family) const {
  return platform == NameOf(family) || (platform == kEverySoc && family != Family::kCpu);
}

std::string_view NameOf(MemorySpace space) { return kSpaceNames[static_cast<int>(space)]; }
std::string_view NameOf(Lifetime lifetime) { return kLifetimeNames[static_cast<int>(lifetime)]; }

std::string ToString(const TmpBufferEntry& entry) {
  return absl::StrCat("v", kVersion, " ", entry.platform, " ", NameOf(entry.buffer.space), " ",
                      NameOf(entry.buffer.lifetime), ": ", entry.buffer.size.ToString());
}

absl::StatusOr<TmpBufferEntry> ParseTmpBuffer(std::string_view text) {
  const std::pair<std::string_view, std::string_view> halves =
      absl::StrSplit(text, absl::MaxSplits(':', 1));
  std::vector<std::string_view> words = absl::StrSplit(halves.first, ' ');
  int version = 0;
  if (absl::ConsumePrefix(words.data(), "v") && absl::SimpleAtoi(words[0], &version) &&
      version > kVersion) {
    return Invalid("tmp_buffers has format version ", version, ", and this Fusewell reads up to ",
                   kVersion);
  }
  TmpBufferEntry entry;
  if (version != kVersion || words.size() != 4 ||
      (words[1] != kEverySoc && !ParseFamily(words[1])) ||
      !ParseName(kSpaceNames, words[2], entry.buffer.space) ||
      !ParseName(kLifetimeNames, words[3], entry.buffer.lifetime)) {
    return Invalid("a tmp_buffers entry must start like 'v1 CPU fast tile:', not '", halves.first,
                   "'");
  }
  std::string error;
  std::optional<Expr> size = Expr::Parse(halves.second, &error);
  if (!size) return Invalid("the size in a tmp_buffers entry is damaged: ", error);
  entry.platform = words[1];
  entry.buffer.size = *std::move(size);
  return entry;
}

absl::StatusOr<int64_t> EvaluateTmpBuffers(absl::Span<const std::string> attribute, Family family,
                                           int64_t rows, int64_t cols) {
  Expr total;
  for (const std::string& text : attribute) {
    FW_ASSIGN_OR_RETURN(const TmpBufferEntry entry, ParseTmpBuffer(text));
    if (entry.AppliesTo(family)) total = total + entry.buffer.size;
  }
  if (auto bytes = total.Evaluate({{kRows, rows}, {kCols, cols}})) return *bytes;
  return Invalid(total.ToString(), " has no 64-bit value for a tile of ", rows, " x ", cols);
}

}  // namespace fusewell
