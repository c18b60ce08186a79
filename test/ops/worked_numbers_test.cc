// The figures that CANN's own tiling functions and tmp-size formulas give.
#include <gmock/gmock.h>

#include "ops/op_plan.h"
#include "test/support/tensors.h"

namespace fusewell {
namespace {

using enum DType;
using test::Must;
using testing::HasSubstr;

const Platform k910B = FindPlatform("Ascend910B4").value();
const Platform k950 = FindPlatform("Ascend950").value();

// CANN's tilers take all but 256 bytes of the UB. We leave the reserved 8 KiB alone.
Platform WithCannsUb() {
  Platform platform = k910B;
  platform.fast_bytes = 196352;
  return platform;
}

absl::StatusOr<OpPlan> TryPlan(const char* name, DType dtype, const Ints& dims,
                               const Platform& platform, const Attributes& attributes = {}) {
  const OpDef& op = *FindOp(name);
  return PlanOp(op, TypicalInputs(op, {dtype, ShapeOf(dims)}), attributes, platform);
}

int64_t Tmp(const char* name, DType dtype, const Ints& dims, const Platform& platform = k910B) {
  return Must(TryPlan(name, dtype, dims, platform)).tmp_bytes;
}

Tiling TilingOf(const char* name, DType dtype, const Ints& dims,
                const Platform& platform = WithCannsUb(), const Attributes& attributes = {}) {
  return Must(TryPlan(name, dtype, dims, platform, attributes)).stages.at(0).tiling;
}

TEST(WorkedNumbers, WelfordTmpSizes) {
  const struct {
    int64_t lanes, update, update_half, finalize, finalize_950;
  } rows[] = {{8, 512, 768, 1024, 32},
              {64, 512, 768, 1024, 768},
              {128, 1024, 1536, 1536, 1024},
              {1024, 8192, 12288, 8704, 4608},
              {8192, 65536, 98304, 66048, 33280}};
  for (const auto& row : rows) {
    EXPECT_EQ(Tmp("WelfordUpdate", kF32, {1, row.lanes}), row.update);
    EXPECT_EQ(Tmp("WelfordUpdate", kF32, {row.lanes}), row.update);
    EXPECT_EQ(Tmp("WelfordUpdate", kF16, {1, row.lanes}), row.update_half);
    EXPECT_EQ(Tmp("WelfordUpdate", kF32, {1, row.lanes}, k950), 0);
    EXPECT_EQ(Tmp("WelfordFinalize", kF32, {row.lanes}), row.finalize);
    EXPECT_EQ(Tmp("WelfordFinalize", kF16, {row.lanes}), row.finalize);
    EXPECT_EQ(Tmp("WelfordFinalize", kF32, {row.lanes}, k950), row.finalize_950);
  }
}

TEST(WorkedNumbers, WelfordSizesRoundUpAndAreNeverCapped) {
  EXPECT_EQ(Tmp("WelfordUpdate", kF32, {10, 100}), 8192);
  EXPECT_EQ(Tmp("WelfordUpdate", kF16, {1, 16}), 768);
  EXPECT_EQ(Tmp("WelfordUpdate", kF32, {1000, 100000}), 800000000);
  EXPECT_EQ(Tmp("WelfordFinalize", kF32, {1000000}), 8000512);
}

TEST(WorkedNumbers, WelfordGoesByTheFirstInputThatIsNotAScalar) {
  const OpDef& update = *FindOp("WelfordUpdate");
  const Type scalar = {kF16, Shape{}};
  const Type lanes = {kF32, ShapeOf({10, 100})};
  EXPECT_EQ(Must(PlanOp(update, {scalar, lanes, lanes, scalar}, {}, k910B)).tmp_bytes, 8192);
  EXPECT_EQ(Must(PlanOp(update, {scalar, scalar, scalar, scalar}, {}, k910B)).tmp_bytes, 768);
  EXPECT_EQ(Tmp("WelfordFinalize", kF32, {}), 1024);
}

TEST(WorkedNumbers, SoftmaxTmpSizes) {
  const struct {
    int64_t m, k, single, half, single_950, half_950;
  } rows[] = {{1, 64, 544, 576, 1344, 1344},
              {32, 256, 41984, 43008, 41984, 43008},
              {128, 128, 102400, 106496, 102400, 106496}};
  for (const auto& row : rows) {
    EXPECT_EQ(Tmp("Softmax", kF32, {row.m, row.k}), row.single);
    EXPECT_EQ(Tmp("Softmax", kF16, {row.m, row.k}), row.half);
    EXPECT_EQ(Tmp("Softmax", kF32, {row.m, row.k}, k950), row.single_950);
    EXPECT_EQ(Tmp("Softmax", kF16, {row.m, row.k}, k950), row.half_950);
  }
  // CANN's least size is that of one row.
  EXPECT_EQ(Tmp("Softmax", kF32, {256}), 1312);
  EXPECT_EQ(Tmp("Softmax", kF16, {128}), 832);
}

TEST(WorkedNumbers, SoftmaxTakesTheCallersTile) {
  for (const Platform& platform : {k910B, HostCpu(2)}) {
    const Tiling tiling =
        TilingOf("Softmax", kF32, {5, 32, 1, 256}, platform, {{"tile", Ints{1, 4, 1, 64}}});
    EXPECT_EQ(tiling.tile.rows, 4) << platform.name;
    EXPECT_EQ(tiling.tile.cols, 64) << platform.name;
    EXPECT_EQ(tiling.chunks.count, 4) << platform.name;
  }
}

TEST(WorkedNumbers, FewLongRowsAreSplitOverCores) {
  for (const char* op : {"Softmax", "Welford", "LayerNorm"}) {
    EXPECT_EQ(TilingOf(op, kF32, {1000, 1 << 22}, k910B).mode, Tiling::Mode::kStreamed) << op;
    EXPECT_EQ(TilingOf(op, kF32, {2, 1 << 22}, k910B).cores, 40) << op;
    EXPECT_EQ(TilingOf(op, kF32, {2, 1 << 22}, HostCpu(7)).cores, 7) << op;
  }
}

// The ten fields of AcosTilingData.
Ints AcosData(DType dtype, int64_t count) {
  const Tiling tiling = TilingOf("Acos", dtype, {count});
  const Cut& former = tiling.former.loop;
  const Cut& tail = tiling.tail.loop;
  return {tiling.former.cores, tiling.tail.cores, former.total, tail.total, former.count,
          former.size,         former.last,       tail.count,   tail.size,  tail.last};
}

TEST(WorkedNumbers, AcosTiling) {
  EXPECT_EQ(AcosData(kF32, 64), (Ints{1, 0, 64, 0, 1, 64, 64, 0, 0, 0}));
  EXPECT_EQ(AcosData(kF32, 2048), (Ints{1, 0, 2048, 0, 1, 2048, 2048, 0, 0, 0}));
  EXPECT_EQ(AcosData(kF32, 16384), (Ints{24, 16, 410, 409, 1, 410, 410, 1, 409, 409}));
  EXPECT_EQ(AcosData(kF32, 2094081), (Ints{1, 39, 52353, 52352, 11, 4928, 3073, 11, 4928, 3072}));
  EXPECT_EQ(AcosData(kF16, 2094081), (Ints{1, 39, 52353, 52352, 9, 6144, 3201, 9, 6144, 3200}));
  EXPECT_EQ(TilingOf("Acos", kF32, {1 << 24}, k950).tile.cols, 6400);
  EXPECT_EQ(TilingOf("Acos", kF16, {1 << 24}, k950).tile.cols, 7936);

  const Tiling tiling = TilingOf("Acos", kBF16, {64});
  EXPECT_EQ(tiling.buffers, 2);
  EXPECT_EQ(tiling.key, 27);
  EXPECT_EQ(tiling.workspace_bytes, 16 << 20);
}

// Float then 16-bit, each double- then single-buffered.
Ints UbFactors(const Platform& platform) {
  Ints factors;
  for (const DType dtype : {kF32, kF16}) {
    for (const int64_t count : {1025, 1024}) {
      factors.push_back(TilingOf("AtanGrad", dtype, {count}, platform).largest.cols);
    }
  }
  return factors;
}

TEST(WorkedNumbers, AtanGradTiling) {
  EXPECT_EQ(UbFactors(WithCannsUb()), (Ints{7008, 12256, 4896, 7008}));
  EXPECT_EQ(UbFactors(k950), (Ints{9056, 15872, 6336, 9056}));

  const Tiling tiling = TilingOf("AtanGrad", kF32, {100, 1000});
  EXPECT_EQ(tiling.block, 2528);
  EXPECT_EQ(tiling.cores, 40);
  EXPECT_EQ(tiling.workspace_bytes, 0);
  EXPECT_EQ(TilingOf("AtanGrad", kF32, {1025}).cores, 33);
  EXPECT_EQ(TilingOf("AtanGrad", kF32, {}).former.loop.total, 1);
  for (const auto& [dtype, key] : {std::pair{kF32, 0}, {kF16, 1}, {kBF16, 27}}) {
    EXPECT_EQ(TilingOf("AtanGrad", dtype, {1024}).key, key);
    EXPECT_EQ(TilingOf("AtanGrad", dtype, {1025}).key, key + 256);
  }
}

TEST(WorkedNumbers, TheReservedUbMakesTilesSmaller) {
  EXPECT_EQ(TilingOf("Acos", kF32, {1 << 24}, k910B).tile.cols, 4736);
  EXPECT_EQ(TilingOf("Acos", kF16, {1 << 24}, k910B).tile.cols, 5888);
  EXPECT_EQ(UbFactors(k910B), (Ints{6720, 11776, 4704, 6720}));
}

TEST(WorkedNumbers, AnSocWithoutBf16IsNamed) {
  for (const Ints& dims : {Ints{8}, Ints{0}}) {
    EXPECT_THAT(TryPlan("Acos", kBF16, dims, FindPlatform("310P").value()).status().message(),
                HasSubstr("Acos: Ascend310P has no bf16"));
  }
}

}  // namespace
}  // namespace fusewell
