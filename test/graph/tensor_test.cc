#include "graph/tensor.h"

#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "test/support/tensors.h"

namespace fusewell {
namespace {

using enum DType;
using test::kInf;
using test::kNan;
using testing::HasSubstr;

double FromBits(DType dtype, int bits) {
  Tensor tensor(dtype, {});
  std::memcpy(tensor.data(), &bits, 2);
  return tensor.Get(0);
}

TEST(Tensor, SixteenBitFloatsHaveTheStandardLayout) {
  EXPECT_EQ(FromBits(kF16, 0x3c00), 1);
  EXPECT_EQ(FromBits(kF16, 0x0001), 0x1p-24);
  EXPECT_EQ(FromBits(kF16, 0xfbff), -65504);
  EXPECT_EQ(FromBits(kF16, 0x7c00), kInf);
  EXPECT_EQ(FromBits(kBF16, 0xc040), -3);
  EXPECT_TRUE(std::isnan(FromBits(kBF16, 0x7f81)));
}

TEST(Tensor, EverySixteenBitTieRoundsToEven) {
  for (const DType dtype : {kF16, kBF16}) {
    for (int bits = 0; std::isfinite(FromBits(dtype, bits + 1)); ++bits) {
      const double low = FromBits(dtype, bits);
      const double high = FromBits(dtype, bits + 1);
      const double tie = (low + high) / 2;
      ASSERT_EQ(RoundTo(dtype, low), low);
      ASSERT_EQ(RoundTo(dtype, -tie), bits % 2 == 0 ? -low : -high);
      // Rounding through fp32 would make ties of these two.
      ASSERT_EQ(RoundTo(dtype, std::nextafter(tie, 0)), low);
      ASSERT_EQ(RoundTo(dtype, std::nextafter(tie, kInf)), high);
    }
  }
}

TEST(Tensor, RoundingKeepsSpecialValues) {
  EXPECT_EQ(RoundTo(kF16, 65519.9), 65504);
  EXPECT_EQ(RoundTo(kF16, 65520), kInf);
  EXPECT_EQ(RoundTo(kF16, -1e300), -kInf);
  EXPECT_TRUE(std::signbit(RoundTo(kF16, -1e-30)));
  EXPECT_TRUE(std::isnan(RoundTo(kBF16, kNan)));
}

TEST(Tensor, IntegersTruncateAndSaturate) {
  EXPECT_EQ(RoundTo(kI32, -2.9), -2);
  EXPECT_EQ(RoundTo(kI8, 300), 127);
  EXPECT_EQ(RoundTo(kU8, -1), 0);
  EXPECT_EQ(RoundTo(kI64, kNan), 0);
  EXPECT_EQ(RoundTo(kBool, 0.1), 1);
  EXPECT_EQ(Tensor::OfInts({(int64_t{1} << 62) + 1}).GetInt(0), (int64_t{1} << 62) + 1);
}

TEST(Tensor, SizesAreChecked) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  EXPECT_EQ(*ByteSize(kF16, {3, 5}), 30);
  EXPECT_EQ(*ByteSize(kF32, {3, 0}), 0);
  EXPECT_THAT(ByteSize(kF32, {-1}).status().message(), HasSubstr("negative"));
  EXPECT_THAT(ByteSize(kF32, {0, kHuge, kHuge}).status().message(), HasSubstr("overflows"));
  EXPECT_EQ(Tensor::FromBytes(kF32, {2}, "abc").status().message(),
            "f32[2] needs 8 bytes but has 3");
}

}  // namespace
}  // namespace fusewell
