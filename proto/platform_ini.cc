#include "proto/platform_ini.h"

#include <map>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "graph/status.h"
#include "proto/read_file.h"

namespace fusewell {
namespace {

// Keys repeat across sections, so they are stored as "[section] key".
using Ini = std::map<std::string, std::string>;

Ini ReadIni(std::string_view text) {
  Ini values;
  std::string_view section;
  for (std::string_view line : absl::StrSplit(WithoutByteOrderMark(text), '\n')) {
    line = absl::StripAsciiWhitespace(line.substr(0, line.find('#')));
    if (const size_t equals = line.find('='); equals != std::string_view::npos) {
      values[absl::StrCat(section, " ", absl::StripAsciiWhitespace(line.substr(0, equals)))] =
          absl::StripAsciiWhitespace(line.substr(equals + 1));
    } else if (line.starts_with('[')) {
      section = line;
    }
  }
  return values;
}

absl::StatusOr<int32_t> NumberIn(Ini& ini, const std::string& key, int32_t least) {
  if (int32_t number = 0; absl::SimpleAtoi(ini[key], &number) && number >= least) return number;
  return Invalid(key, " must be a number from ", least, " to ", INT32_MAX, ", not '", ini[key],
                 "'");
}

// Older files have no NpuArch. "Ascend910B" is also the full name of a first-generation 910, so
// only the short name tells the family.
std::optional<Family> FamilyOf(std::string_view arch, std::string_view short_name) {
  if (arch == "2002") return Family::kAscend310P;
  if (arch == "1001") return Family::kAscend910;
  if (arch == "2201" || short_name == "Ascend910_93") return Family::kAscend910B;
  if (arch == "3510") return Family::kAscend950;
  return arch.empty() && short_name != "CPU" ? ParseFamily(short_name) : std::nullopt;
}

}  // namespace

absl::StatusOr<Platform> ParsePlatformIni(std::string_view text) {
  Ini ini = ReadIni(text);
  const std::string name = ini["[version] SoC_version"];
  if (name.empty()) return Invalid("not a CANN platform file: no SoC_version in [version]");
  const std::optional<Family> family =
      FamilyOf(ini["[version] NpuArch"], ini["[version] Short_SoC_version"]);
  if (!family) return Invalid(name, " is not of the 310P, 910, 910B or 950 family");

  // Vector code runs on the AI cores unless the SoC has its two kinds of core apart.
  const bool apart = ini["[SoCInfo] core_type_list"] == "CubeCore,VectorCore";
  const std::string cores_key = apart ? "[SoCInfo] vector_core_cnt" : "[SoCInfo] ai_core_cnt";
  FW_ASSIGN_OR_RETURN(const int32_t cores, NumberIn(ini, cores_key, 1));
  FW_ASSIGN_OR_RETURN(const int32_t ub_bytes, NumberIn(ini, "[AICoreSpec] ub_size", 16 << 10));
  return AscendPlatform(name, *family, cores, ub_bytes);
}

}  // namespace fusewell
