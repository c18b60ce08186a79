#include "proto/platform_ini.h"

#include <gmock/gmock.h>

#include <string>
#include <tuple>

namespace fusewell {
namespace {

using testing::HasSubstr;

std::string Ini(const std::string& arch, const std::string& core_types, const std::string& ub) {
  return "\xEF\xBB\xBF[version]\r\n# A comment\r\nSoC_version=Board\r\nNpuArch=" + arch +
         "\n[SoCInfo]\nai_core_cnt = 24\nvector_core_cnt=48\ncore_type_list=" + core_types +
         "\n[AICoreSpec]\nub_size=" + ub + " # bytes\n[VectorCoreSpec]\nub_size=1\n";
}

auto FactsIn(const std::string& text) {
  const Platform platform = ParsePlatformIni(text).value();
  return std::tuple(platform.family, platform.cores, platform.fast_bytes, platform.has_bf16);
}

std::string IniError(const std::string& text) {
  return std::string(ParsePlatformIni(text).status().message());
}

TEST(PlatformIni, CountsVectorCoresOnlyWhereTheyAreApart) {
  EXPECT_EQ(FactsIn(Ini("2201", "CubeCore,VectorCore", "196608")),
            std::tuple(Family::kAscend910B, 48, 188416, true));
  EXPECT_EQ(FactsIn(Ini("2002", "AiCore,VectorCore", "262144")),
            std::tuple(Family::kAscend310P, 24, 253952, false));
}

TEST(PlatformIni, SaysWhatIsWrong) {
  EXPECT_THAT(IniError("hello"), HasSubstr("no SoC_version"));
  EXPECT_THAT(IniError(Ini("9999", "", "196608")), HasSubstr("Board is not of the"));
  for (const char* ub : {"", "big", "12", "196608x", "-1", "99999999999999999999"}) {
    EXPECT_THAT(IniError(Ini("2201", "", ub)), HasSubstr("ub_size must be a number")) << ub;
  }
}

}  // namespace
}  // namespace fusewell
