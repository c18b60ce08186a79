#include "tiling/platform.h"

#include <gmock/gmock.h>

#include <string>
#include <tuple>

namespace fusewell {
namespace {

using testing::HasSubstr;

auto Facts(const std::optional<Platform>& platform) {
  const Platform& p = platform.value();
  return std::tuple(p.family, p.cores, p.fast_bytes, p.has_bf16);
}

std::string Ini(const std::string& arch, const std::string& core_types, const std::string& ub) {
  return "# A comment\r\n[version]\r\nSoC_version=Board\r\nNpuArch=" + arch +
         "\n[SoCInfo]\nai_core_cnt = 24\nvector_core_cnt=48\ncore_type_list=" + core_types +
         "\n[AICoreSpec]\nub_size=" + ub + " # bytes\n[VectorCoreSpec]\nub_size=1\n";
}

std::string IniError(const std::string& text) {
  std::string error;
  EXPECT_FALSE(ParsePlatformIni(text, &error));
  return error;
}

TEST(Platform, KnowsTheCoresAndTheUsableUb) {
  using enum Family;
  EXPECT_EQ(Facts(FindPlatform("Ascend310P3")), std::tuple(kAscend310P, 8, 253952, false));
  EXPECT_EQ(Facts(FindPlatform("Ascend310P1")), std::tuple(kAscend310P, 10, 253952, false));
  EXPECT_EQ(Facts(FindPlatform("Ascend910")), std::tuple(kAscend910, 32, 253952, false));
  EXPECT_EQ(Facts(FindPlatform("Ascend910B1")), std::tuple(kAscend910B, 48, 188416, true));
  EXPECT_EQ(Facts(FindPlatform("Ascend910B2")), std::tuple(kAscend910B, 48, 188416, true));
  EXPECT_EQ(Facts(FindPlatform("Ascend910B3")), std::tuple(kAscend910B, 40, 188416, true));
  EXPECT_EQ(Facts(FindPlatform("Ascend910B4")), std::tuple(kAscend910B, 40, 188416, true));
  EXPECT_EQ(Facts(FindPlatform("Ascend910_93")), std::tuple(kAscend910B, 40, 188416, true));
  EXPECT_EQ(Facts(FindPlatform("Ascend950")), std::tuple(kAscend950, 56, 253952, true));
  EXPECT_EQ(Facts(FindPlatform("Ascend950PR_9589")), std::tuple(kAscend950, 64, 253952, true));
}

TEST(Platform, TakesNamesInAnyCaseAndWithoutThePrefix) {
  EXPECT_EQ(FindPlatform("ascend910b4").value().name, "Ascend910B4");
  EXPECT_EQ(FindPlatform("910B4").value().name, "Ascend910B4");
  EXPECT_EQ(FindPlatform("cpu").value().cores, AvailableCpus());
}

TEST(Platform, NamesTheChoicesForAnUnknownOne) {
  std::string error;
  EXPECT_FALSE(FindPlatform("Ascend920", &error));
  EXPECT_THAT(error, testing::AllOf(HasSubstr("'Ascend920'"), HasSubstr("Ascend910B4")));
  EXPECT_FALSE(FindPlatform(""));
}

TEST(PlatformIni, CountsVectorCoresOnlyWhereTheyAreApart) {
  EXPECT_EQ(Facts(ParsePlatformIni(Ini("2201", "CubeCore,VectorCore", "196608"))),
            std::tuple(Family::kAscend910B, 48, 188416, true));
  EXPECT_EQ(Facts(ParsePlatformIni(Ini("2002", "AiCore,VectorCore", "262144"))),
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
