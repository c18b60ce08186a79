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

}  // namespace
}  // namespace fusewell
