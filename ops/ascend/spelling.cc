#include "ops/ascend/spelling.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace fusewell::ascend {
namespace {

struct Spelling {
  DType dtype;
  std::string_view device;
  std::string_view cann;
};

constexpr Spelling kSpellings[] = {
    {DType::kF32, "float", "FLOAT"},      {DType::kF16, "half", "FLOAT16"},
    {DType::kBF16, "bfloat16_t", "BF16"}, {DType::kBool, "uint8_t", "BOOL"},
    {DType::kI8, "int8_t", "INT8"},       {DType::kI16, "int16_t", "INT16"},
    {DType::kI32, "int32_t", "INT32"},    {DType::kI64, "int64_t", "INT64"},
    {DType::kU8, "uint8_t", "UINT8"}};

Spelling SpellingOf(DType dtype) {
  const auto* found = std::ranges::find(kSpellings, dtype, &Spelling::dtype);
  return found != std::end(kSpellings) ? *found : Spelling{dtype};
}

}  // namespace

std::string_view DeviceTypeOf(DType dtype) { return SpellingOf(dtype).device; }
std::string_view CannTypeOf(DType dtype) { return SpellingOf(dtype).cann; }

std::string FloatLiteral(float value) {
  if (std::isnan(value)) return "kNan";
  if (std::isinf(value)) return value < 0 ? "-kInfinity" : "kInfinity";
  std::array<char, 32> digits{};
  std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  return text + (text.find_first_of(".e") == std::string::npos ? ".0f" : "f");
}

std::string Prefixed(std::string_view prefix, std::string_view text) {
  std::string result;
  for (const std::string_view line : absl::StrSplit(absl::StripSuffix(text, "\n"), '\n')) {
    absl::StrAppend(&result, line.empty() ? "" : prefix, line, "\n");
  }
  return result;
}

}  // namespace fusewell::ascend
