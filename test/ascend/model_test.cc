// A small kernel that is right, and the same kernel broken in each way that the model checks.
#include <functional>
#include <numeric>
#include <vector>

#include "gmock/gmock.h"
#include "kernel_operator.h"

namespace {

using namespace AscendC;  // NOLINT(google-build-using-namespace)

constexpr int kCount = 70;

// y = 2 * x, in steps that a test can replace.
class Model : public testing::Test {
 protected:
  void Init(uint32_t tmp_bytes = 1024) {
    pipe_.InitBuffer(in_queue_, 2, 512);
    pipe_.InitBuffer(out_queue_, 2, 512);
    pipe_.InitBuffer(tmp_queue_, tmp_bytes);
    tmp_ = tmp_queue_.Get<float>();
  }
  void Fetch(const Floats& to, uint16_t bursts = 1, uint32_t bytes = 4 * kCount) {
    DataCopyPad(to, GlobalTensor<float>{x_.data()}, {bursts, bytes, 0, 0, 0}, {});
  }
  void CopyIn() {
    in_ = in_queue_.AllocTensor<float>();
    Fetch(in_);
    in_queue_.EnQue(in_);
    in_ = in_queue_.DeQue<float>();
    out_ = out_queue_.AllocTensor<float>();
  }
  void Compute() { Add(out_, in_, in_, kCount); }
  void CopyOut(uint32_t count = kCount) {
    out_queue_.EnQue(out_);
    in_queue_.FreeTensor(in_);
    out_ = out_queue_.DeQue<float>();
    DataCopyPad(GlobalTensor<float>{y_.data()}, out_, {1, 4 * count, 0, 0, 0});
    out_queue_.FreeTensor(out_);
  }

  // The fault, or nothing.
  std::string Run(const std::function<void()>& kernel, const npu::Grid& grid = {}) {
    std::iota(x_.begin(), x_.end(), 0.0f);
    try {
      counts_ = npu::Launch(grid,
                            {{npu::Memory::Use::kInput, x_.data(), int64_t{4} * kCount},
                             {npu::Memory::Use::kOutput, y_.data(), int64_t{4} * kCount}},
                            kernel);
      return "";
    } catch (const npu::Fault& fault) {
      return fault.what();
    }
  }
  std::string RunComputing(const std::function<void()>& compute, const npu::Grid& grid = {}) {
    return Run(
        [&] {
          Init();
          CopyIn();
          compute();
          CopyOut();
        },
        grid);
  }

  // Longer than the model is told, so that the neighbour of one is not the other.
  std::vector<float> x_ = std::vector<float>(256);
  std::vector<float> y_ = std::vector<float>(256);
  npu::Counts counts_;
  TPipe pipe_;
  TQue<TPosition::VECIN, 1> in_queue_;
  TQue<TPosition::VECOUT, 1> out_queue_;
  TBuf<TPosition::VECCALC> tmp_queue_;
  Floats in_;
  Floats out_;
  Floats tmp_;
};

#define EXPECT_FAULT(kind, steps) EXPECT_THAT(Run([&] { steps; }), testing::StartsWith(kind))
#define EXPECT_COMPUTE_FAULT(kind, steps) \
  EXPECT_THAT(RunComputing([&] { steps; }), testing::StartsWith(kind))

TEST_F(Model, RunsTheRightKernelAndCountsItsTraffic) {
  EXPECT_EQ(RunComputing([&] { Compute(); }), "");
  EXPECT_EQ(y_[kCount - 1], 2 * (kCount - 1));
  EXPECT_THAT(counts_.read, testing::ElementsAre(4 * kCount, 0));
  EXPECT_THAT(counts_.written, testing::ElementsAre(0, 4 * kCount));
  EXPECT_EQ(counts_.tmp_bytes, 1024);
}

TEST_F(Model, CatchesUbOverflow) { EXPECT_FAULT("UB overflow", Init(npu::kUbBytes)); }

TEST_F(Model, CatchesTheReservedUb) {
  EXPECT_FAULT("reserved UB", Init(npu::kReservedUb - 2048 + 1));
  EXPECT_EQ(Run([&] { Init(npu::kReservedUb - 2048), CopyIn(), Compute(), CopyOut(); }), "");
}

TEST_F(Model, CatchesMisalignment) {
  EXPECT_COMPUTE_FAULT("misaligned", Add(out_, in_[1], in_, 8));
  EXPECT_COMPUTE_FAULT("misaligned", Duplicate(tmp_[4], 0, 8));
  EXPECT_COMPUTE_FAULT("misaligned",
                       WholeReduceMax(tmp_[1], in_, 8, 1, 1, 1, 8, ReduceOrder::ORDER_ONLY_VALUE));
  EXPECT_FAULT("misaligned", Init(); Fetch(in_queue_.AllocTensor<float>()[2]));
  EXPECT_FAULT("misaligned", Init(); Fetch(in_queue_.AllocTensor<float>(), 1, 6));
}

TEST_F(Model, CatchesLengthLimits) {
  EXPECT_FAULT("length limit: a buffer is empty", Init(0));
  EXPECT_FAULT("length limit: too many", pipe_.InitBuffer(in_queue_, 9, 32));
  EXPECT_FAULT("length limit: DataCopyPad's blockCount", Init();
               Fetch(in_queue_.AllocTensor<float>(), 4096, 4));
  EXPECT_FAULT("length limit: DataCopyPad's blockLen", Init();
               Fetch(in_queue_.AllocTensor<float>(), 1, 1 << 21));
  EXPECT_COMPUTE_FAULT("length limit: the number", WholeReduceSum(tmp_, in_, 8, 256, 1, 1, 0));
  EXPECT_COMPUTE_FAULT("length limit: the mask", WholeReduceSum(tmp_, in_, 65, 1, 1, 1, 8));
  EXPECT_COMPUTE_FAULT("length limit: the stride", Copy(tmp_, in_, 8, 1, {1, 1, 4096, 8}));
  EXPECT_COMPUTE_FAULT("length limit: a comparison",
                       CompareScalar(tmp_.ReinterpretCast<uint8_t>(), in_, 0, CMPMODE::LT, kCount));
}

TEST_F(Model, CatchesOperandsOutOfBounds) {
  EXPECT_COMPUTE_FAULT("out of bounds", Add(out_, in_, in_, 129));
  EXPECT_FAULT("out of bounds", Init(); Fetch(in_queue_.AllocTensor<float>(), 1, 4 * kCount + 4));
  EXPECT_FAULT("out of bounds", Init(); CopyIn(); Duplicate(out_, 0, 72); CopyOut(72));
}

TEST_F(Model, CatchesOverlappingOperands) {
  EXPECT_COMPUTE_FAULT("overlap", Add(tmp_[8], tmp_, in_, 16));
  EXPECT_COMPUTE_FAULT("overlap", Brcb(tmp_, tmp_, 1, {1, 8}));
  EXPECT_COMPUTE_FAULT("overlap",
                       Cast(tmp_, tmp_.ReinterpretCast<half>(), RoundMode::CAST_NONE, 64));
  EXPECT_EQ(RunComputing([&] { Compute(), Add(out_, out_, out_, kCount); }), "");
}

TEST_F(Model, CatchesQueueMisuse) {
  EXPECT_FAULT("queue misuse: it was never", in_queue_.AllocTensor<float>());
  EXPECT_FAULT("queue misuse: DeQue", Init(); in_queue_.DeQue<float>());
  EXPECT_FAULT("queue misuse: no buffer", Init(); CopyIn(); CopyIn(); CopyIn());
  EXPECT_FAULT("queue misuse: it is full", Init(); in_queue_.EnQue(in_queue_.AllocTensor<float>());
               in_queue_.EnQue(in_queue_.AllocTensor<float>()));
  EXPECT_FAULT("queue misuse: a tensor was never freed", Init(); CopyIn());
  EXPECT_FAULT("queue misuse: nothing orders", Init(); Fetch(tmp_));
  EXPECT_FAULT("queue misuse: a pipe", Init(); in_ = in_queue_.AllocTensor<float>(); Fetch(in_);
               Abs(tmp_, in_, kCount));
  EXPECT_COMPUTE_FAULT("queue misuse: a pipe", in_queue_.FreeTensor(in_); Compute());
  EXPECT_COMPUTE_FAULT("queue misuse: FreeTensor", Compute(); in_queue_.FreeTensor(in_));
  EXPECT_COMPUTE_FAULT("queue misuse: the tensor is not", in_queue_.EnQue(out_));
}

TEST_F(Model, CatchesResultsThatDependOnUninitialisedMemory) {
  EXPECT_COMPUTE_FAULT("uninitialised: a result", Add(out_, in_, in_, kCount - 1));
  EXPECT_COMPUTE_FAULT("uninitialised: a result", Muls(out_, tmp_, 0, kCount));
  // The sum takes in the two lanes that pad the copy to a block.
  EXPECT_COMPUTE_FAULT("uninitialised: a result", Compute();
                       WholeReduceSum(out_, in_[64], 8, 1, 1, 1, 8));
  EXPECT_COMPUTE_FAULT("uninitialised: a result",
                       Select(out_, tmp_.ReinterpretCast<uint8_t>(), in_, 0,
                              SELMODE::VSEL_TENSOR_SCALAR_MODE, kCount));
  EXPECT_FAULT("uninitialised: part of an output", Init(); CopyIn(); Compute(); CopyOut(64));
  // Garbage that stays in the padding does no harm.
  EXPECT_EQ(RunComputing([&] { Add(out_, in_, in_, 128); }), "");
}

TEST_F(Model, CatchesRacesBetweenCores) {
  using testing::StartsWith;
  EXPECT_THAT(RunComputing([&] { Compute(); }, {.cores = 2}), StartsWith("race: a byte"));
  EXPECT_THAT(Run(SyncAll, {.cores = 2}), StartsWith("race: SyncAll needs"));
  const auto only_one_waits = [] {
    KERNEL_TASK_TYPE(0, KERNEL_TYPE_MIX_AIV_1_0);
    if (GetBlockIdx() == 0) SyncAll();
  };
  EXPECT_THAT(Run(only_one_waits, {.cores = 2, .all_at_once = true}), StartsWith("race: not all"));
  EXPECT_FAULT("race: global memory is read", Init(); CopyIn(); Compute(); CopyOut();
               DataCopyPad(in_queue_.AllocTensor<float>(), GlobalTensor<float>{y_.data()},
                           {1, 4, 0, 0, 0}, {}));
}

}  // namespace
