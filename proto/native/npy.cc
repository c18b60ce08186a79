#include "proto/native/npy.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graph/status.h"
#include "proto/in_file.h"

namespace fusewell {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kAlignment = 64;
constexpr size_t kMaxRank = 64;  // NumPy's.

constexpr auto kCodes = std::to_array<std::pair<DType, std::string_view>>({
    {DType::kF32, "f4"},
    {DType::kF16, "f2"},
    {DType::kBF16, "V2"},
    {DType::kF64, "f8"},
    {DType::kBool, "b1"},
    {DType::kI8, "i1"},
    {DType::kI16, "i2"},
    {DType::kI32, "i4"},
    {DType::kI64, "i8"},
    {DType::kU8, "u1"},
    {DType::kU16, "u2"},
    {DType::kU32, "u4"},
    {DType::kU64, "u8"},
});

struct Header {
  DType dtype = DType::kOther;
  bool big_endian = false;
  bool fortran_order = false;
  Ints dims;
};

// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
// Returns what follows `key` in it.
std::string_view ValueOf(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) return {};
  return absl::StripLeadingAsciiWhitespace(header.substr(colon + 1));
}

absl::StatusOr<Header> ParseHeader(std::string_view text) {
  const absl::Status damaged = Invalid("its header is damaged");
  Header header;

  std::string_view descr = ValueOf(text, "descr");
  if (descr.starts_with('[')) return Invalid("structured arrays are not supported");
  if (descr.size() < 2) return damaged;
  descr = descr.substr(1, descr.find(descr[0], 1) - 1);
  const auto* code = std::ranges::find_if(
      kCodes, [&](const auto& entry) { return !descr.empty() && descr.substr(1) == entry.second; });
  if (code == kCodes.end() || descr.find_first_of("<>|=") != 0) {
    return Invalid("its element type '", descr.substr(0, 16), "' is not supported");
  }
  header.dtype = code->first;
  header.big_endian = descr[0] == '>';

  const std::string_view order = ValueOf(text, "fortran_order");
  header.fortran_order = order.starts_with("True");
  if (!header.fortran_order && !order.starts_with("False")) return damaged;

  const std::string_view shape = ValueOf(text, "shape");
  const size_t end = shape.find(')');
  if (!shape.starts_with('(') || end == std::string_view::npos) return damaged;
  for (const std::string_view dim :
       absl::StrSplit(shape.substr(1, end - 1), ',', absl::SkipWhitespace())) {
    if (!absl::SimpleAtoi(dim, &header.dims.emplace_back())) return damaged;
  }
  if (header.dims.size() > kMaxRank) return damaged;
  return header;
}

void SwapBytes(Tensor& tensor) {
  const int64_t width = SizeOf(tensor.dtype());
  char* element = static_cast<char*>(tensor.data());
  for (int64_t i = 0; i < tensor.size(); ++i, element += width) {
    std::reverse(element, element + width);
  }
}

// `stored` has the right dimensions, and its first index varies fastest.
Tensor FromFortranOrder(const Tensor& stored) {
  Tensor result(stored.dtype(), stored.dims());
  const int64_t width = SizeOf(stored.dtype());
  for (int64_t from = 0; from < stored.size(); ++from) {
    int64_t to = 0;
    int64_t rest = from;
    for (const int64_t extent : stored.dims()) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(static_cast<char*>(result.data()) + to * width, &stored.bytes()[from * width],
                width);
  }
  return result;
}

}  // namespace

absl::StatusOr<Tensor> ParseNpy(std::string_view bytes) {
  const absl::Status truncated = Invalid("it is truncated");
  if (!absl::ConsumePrefix(&bytes, kMagic)) return Invalid("it is not a .npy file");
  if (bytes.size() < 6) return truncated;
  const int version = static_cast<unsigned char>(bytes[0]);
  if (version < 1 || version > 3) return Invalid(".npy version ", version, " is not supported");
  const size_t length_bytes = version == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &bytes[2], length_bytes);
  bytes.remove_prefix(2 + length_bytes);
  if (bytes.size() < length) return truncated;

  FW_ASSIGN_OR_RETURN(const Header header, ParseHeader(bytes.substr(0, length)));
  FW_ASSIGN_OR_RETURN(Tensor tensor,
                      Tensor::FromBytes(header.dtype, header.dims, bytes.substr(length)));
  if (header.big_endian) SwapBytes(tensor);
  if (header.fortran_order) return FromFortranOrder(tensor);
  return tensor;
}

absl::StatusOr<Tensor> ReadNpyFile(const std::filesystem::path& path) {
  return ParseFile(path, ParseNpy);
}

std::string NpyHeader(const Tensor& tensor) {
  const auto* code = std::ranges::find_if(
      kCodes, [&](const auto& entry) { return entry.first == tensor.dtype(); });
  FW_ASSERT(code != kCodes.end());
  std::string header =
      absl::StrCat("{'descr': '", SizeOf(tensor.dtype()) == 1 ? "|" : "<", code->second,
                   "', 'fortran_order': False, 'shape': (", absl::StrJoin(tensor.dims(), ", "),
                   tensor.dims().size() == 1 ? "," : "", "), }");
  std::string prefix = absl::StrCat(kMagic, std::string_view("\1\0", 2));
  header.append(kAlignment - 1 - (prefix.size() + 2 + header.size()) % kAlignment, ' ');
  header += '\n';
  prefix += static_cast<char>(header.size() % 256);
  prefix += static_cast<char>(header.size() / 256);
  return prefix + header;
}

}  // namespace fusewell
