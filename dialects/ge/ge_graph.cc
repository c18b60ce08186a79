#include "dialects/ge/ge_graph.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "graph/status.h"

namespace fusewell {
namespace {

struct Format {
  int number;
  std::string_view name;
  bool plain;  // It only names the axes of a dense row-major tensor.
};

constexpr int kOtherFormat = 0xff;

constexpr Format kFormats[] = {
    {0, "NCHW", true},
    {1, "NHWC", true},
    {kGeFormatNd, "ND", true},
    {14, "CHWN", true},
    {16, "HWCN", true},
    {27, "NDHWC", true},
    {30, "NCDHW", true},
    {31, "DHWCN", true},
    {34, "CN", true},
    {35, "NC", true},
    {36, "DHWNC", true},
    {47, "NCL", true},
    {kGeFormatUnset, "FORMAT_RESERVED", true},
    {3, "NC1HWC0", false},
    {4, "FRACTAL_Z", false},
    {12, "NC1HWC0_C04", false},
    {13, "FRACTAL_Z_C04", false},
    {29, "FRACTAL_NZ", false},
    {32, "NDC1HWC0", false},
    {33, "FRACTAL_Z_3D", false},
};

// The bits above the lowest eight hold the groups and the block size.
const Format* FindFormat(int format) {
  const auto* found = std::ranges::find(kFormats, format & 0xff, &Format::number);
  return found == std::end(kFormats) ? nullptr : found;
}

}  // namespace

absl::StatusOr<GePort> ParseGePort(std::string_view text) {
  const size_t colon = text.rfind(':');
  int index = 0;
  if (colon == 0 || colon == std::string_view::npos ||
      !absl::SimpleAtoi(text.substr(colon + 1), &index)) {
    return Invalid("'", text, "' does not name a port, as 'node:0' does");
  }
  return GePort{std::string(text.substr(0, colon)), std::max(index, kGeControl)};
}

std::string GeFormatName(int format) {
  const Format* found = FindFormat(format);
  return found != nullptr ? std::string(found->name) : absl::StrCat("format ", format & 0xff);
}

int ParseGeFormat(std::string_view name) {
  if (name.empty()) return kGeFormatUnset;
  const auto* found = std::ranges::find(kFormats, name, &Format::name);
  return found == std::end(kFormats) ? kOtherFormat : found->number;
}

bool IsInDeviceLayout(const GeDesc& desc) {
  const Format* found = FindFormat(desc.format);
  if (found == nullptr || !found->plain) return true;
  const auto names_axes = [](int format) {
    return format != kGeFormatNd && format != kGeFormatUnset;
  };
  const bool transposed = names_axes(desc.format) && names_axes(desc.origin_format) &&
                          desc.format != desc.origin_format;
  const bool padded = !desc.origin_dims.empty() && desc.origin_dims != Ints{kGeUnknownRank} &&
                      desc.origin_dims.size() != desc.dims.size();
  return transposed || padded;
}

}  // namespace fusewell
