// Tensors as callers have them: strided, in place, of any type, and wrongly described.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "gmock/gmock.h"
#include "ops/accuracy.h"
#include "ops/cpu/simd.h"
#include "ops/cpu/thread_pool.h"
#include "test/cpu/bodies.h"
#include "test/support/tensors.h"

namespace fusewell::cpu {
namespace {

using ::testing::HasSubstr;

// A tensor laid out at random: its axes permuted, some with gaps and some backwards.
class Scattered {
 public:
  Scattered(const Tensor& dense, std::mt19937& random)
      : dense_(dense), strides_(dense.dims().size()) {
    std::vector<size_t> order(strides_.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (random() % 2 == 0) std::ranges::shuffle(order, random);
    int64_t size = 1;
    for (const size_t axis : order) {
      if (random() % 4 == 0) size += 1 + static_cast<int64_t>(random() % 3);
      strides_[axis] = random() % 6 == 0 ? -size : size;
      if (strides_[axis] < 0) origin_ += size * (dense.dims()[axis] - 1);
      size *= dense.dims()[axis];
    }
    bytes_.assign(size * SizeOf(dense.dtype()), kGap);
    ForEach([](char* here, char* there, size_t count) { std::memcpy(here, there, count); });
  }

  const Ints& strides() const { return strides_; }
  char* data() { return bytes_.data() + origin_ * SizeOf(dense_.dtype()); }

  // Fails the test if a gap was written.
  Tensor Take() {
    ForEach([](char* here, char* there, size_t count) {
      std::memcpy(there, here, count);
      std::memset(here, kGap, count);
    });
    EXPECT_EQ(bytes_.find_first_not_of(kGap), std::string::npos);
    return dense_;
  }

 private:
  static constexpr char kGap = '\x7f';

  void ForEach(void (*visit)(char*, char*, size_t)) {
    const int64_t size = SizeOf(dense_.dtype());
    for (int64_t i = 0; i < dense_.size(); ++i) {
      int64_t offset = 0;
      int64_t rest = i;
      for (size_t d = strides_.size(); d-- > 0; rest /= dense_.dims()[d])
        offset += rest % dense_.dims()[d] * strides_[d];
      visit(data() + offset * size, static_cast<char*>(dense_.data()) + i * size, size);
    }
  }

  Tensor dense_;
  Ints strides_;
  int64_t origin_ = 0;
  std::string bytes_;
};

TEST(Layouts, RandomStrides) {
  std::mt19937 random(1);
  const auto pick = [&](const auto& choices) { return choices[random() % std::size(choices)]; };
  const std::vector<std::string> targets = SimdTargets();
  ThreadPool pool(2);
  for (int round = 0; round < 600; ++round) {
    const DType dtype = pick(std::array{DType::kF32, DType::kF32, DType::kF16, DType::kBF16});
    Ints dims;
    Ints other;
    for (int64_t room = round % 20 == 0 ? 70000 : 3000; dims.size() < 4; room /= dims.back()) {
      dims.push_back(std::min<int64_t>(room, pick(std::array{1, 2, 3, 4, 7, 16, 19, 40, 133})));
    }
    std::ranges::shuffle(dims, random);
    for (const int64_t extent : dims) other.push_back(random() % 2 == 0 ? extent : 1);
    const std::string formula = absl::StrReplaceAll(
        round % 4 == 0 ? "y = tanh(w)" : pick(kRowFormulas),
        {{"$A",
          pick(std::array{"[3]", "[3]", "[1]", "[0]", "[2,3]", "[0,2]", "[1,3]", "[0,1,2,3]"})}});
    const Graph body = Body(absl::StrCat("x: $T; z: ", pick(std::array{"f32", "$T", "bool", "i64"}),
                                         "; w = cast(x, to=f32) + cast(z, to=f32); ", formula,
                                         "; return cast(y, to=$T)"),
                            dtype);
    const std::vector<Tensor> inputs = InputsOf(body, {dims, other});
    KernelOptions options{.threads = pick(std::array{1, 2, 7}),
                          .tile = pick(std::array{Tile{}, Tile{}, Tile{}, Tile{3, 0}, Tile{0, 20}}),
                          .simd = pick(targets)};
    SCOPED_TRACE(absl::StrCat("round ", round, " on ", options.simd));

    Scattered x(inputs[0], random);
    Scattered z(inputs[1], random);
    Scattered y(test::Must(RunKernel(body, inputs))[0], random);
    const Ints result_dims = y.Take().dims();
    Scattered& output = result_dims == dims && round % 3 == 0 ? x : y;
    options.output_strides = {output.strides()};
    const Kernel kernel =
        test::Must(Kernel::Plan(body, {{dims, x.strides()}, {other, z.strides()}}, options));
    std::vector<char> workspace(kernel.workspace_bytes());
    kernel.Run({x.data(), z.data()}, {output.data()}, workspace.data(), &pool);
    ASSERT_EQ(CheckAccuracy(body, inputs, {output.Take()}), absl::OkStatus());
  }
}

// Output k overwrites input k.
void ExpectRightInPlace(std::string_view text, const std::vector<Ints>& dims) {
  const Graph body = Body(text);
  const std::vector<Tensor> inputs = InputsOf(body, dims);
  for (const std::string& simd : SimdTargets()) {
    std::vector<Tensor> tensors = inputs;
    std::vector<TensorLayout> layouts;
    std::vector<void*> pointers;
    for (Tensor& tensor : tensors) {
      layouts.push_back({tensor.dims()});
      pointers.push_back(tensor.data());
    }
    const Kernel kernel = test::Must(Kernel::Plan(body, layouts, {.threads = 7, .simd = simd}));
    std::vector<char> workspace(kernel.workspace_bytes());
    kernel.Run({pointers.data(), pointers.size()}, pointers, workspace.data());
    EXPECT_EQ(CheckAccuracy(body, inputs, tensors), absl::OkStatus()) << text << " on " << simd;
  }
}

TEST(Layouts, InPlace) {
  for (const Ints& dims : {Ints{50, 5}, {9, 99}, {1, 70001}}) {
    ExpectRightInPlace("x: f32; r: f32; s = x + r; return s, softmax(s, axes=[1]) * x",
                       {dims, dims});
    ExpectRightInPlace("x: f32; m: f32; return x * m - max(x, axes=[1]), m + mean(x, axes=[1])",
                       {dims, {dims[0], 1}});
  }
  ExpectRightInPlace("x: f32; return softmax(x * 2, axes=[1])", {{2, 70001}});
  ExpectRightInPlace("x: f32; return transpose(x) * 2", {{40, 40}});
  ExpectRightInPlace("x: f32; y: f32; a = x + y; return a, x - sum(a, axes=[0]) * sum(a, axes=[1])",
                     {{20, 30}, {20, 30}});
}

TEST(Layouts, InputsOfEveryTypeAreRoundedOnce) {
  for (const DType dtype : {DType::kF64, DType::kBool, DType::kI8, DType::kI16, DType::kI32,
                            DType::kI64, DType::kU8, DType::kU16, DType::kU32, DType::kU64}) {
    Tensor x(dtype, {101});
    std::mt19937_64 random(3);
    for (int64_t i = 0; i < x.size(); ++i) {
      const double size =
          std::ldexp(static_cast<double>(random() >> 11), static_cast<int>(i % 70) - 53);
      x.Set(i, i % 2 == 0 ? size : -size);
    }
    const Tensor expected = Tensor::Of(DType::kF32, x.dims(), test::ValuesOf(x));
    for (const std::string& simd : SimdTargets()) {
      EXPECT_EQ(test::ValuesOf(RunGuarded(Body("x: $T[n]; return cast(x, to=f32)", dtype), {x},
                                          {.simd = simd})[0]),
                test::ValuesOf(expected))
          << NameOf(dtype) << " on " << simd;
    }
  }
}

TEST(Layouts, AnyByteButZeroIsTrue) {
  Tensor mask(DType::kBool, {256});
  std::iota(static_cast<uint8_t*>(mask.data()), static_cast<uint8_t*>(mask.data()) + 256, 0);
  std::vector<double> expected(256, 1);
  expected[0] = 0;
  for (const std::string& simd : SimdTargets()) {
    EXPECT_EQ(test::ValuesOf(RunGuarded(Body("m: bool[n]; return cast(m, to=f32)"), {mask},
                                        {.simd = simd})[0]),
              expected);
  }
}

TEST(Targets, EachIsListedOnce) {
  const std::vector<std::string> names = SimdTargets();
  for (const std::string& name : names) EXPECT_EQ(std::ranges::count(names, name), 1) << name;
}

TEST(Layouts, BadDescriptionsAreRefused) {
  const Graph body = Body("x: f32; y: f32; return x + y");
  const auto error = [&](const std::vector<TensorLayout>& inputs,
                         const KernelOptions& options = {}) {
    return std::string(Kernel::Plan(body, inputs, options).status().message());
  };
  EXPECT_THAT(error({{{2}}}), HasSubstr("takes 2 inputs"));
  EXPECT_THAT(error({{{2}}, {{3}}}), HasSubstr("broadcast"));
  EXPECT_THAT(error({{{-2}}, {{1}}}), HasSubstr("negative"));
  EXPECT_THAT(error({{{2}, {1, 1}}, {{2}}}), HasSubstr("2 strides"));
  EXPECT_THAT(error({{{4}, {INT64_MAX / 4}}, {{4}}}), HasSubstr("overflow"));
  EXPECT_THAT(error({{{1LL << 40, 1}}, {{1LL << 40}}}), HasSubstr("overflow"));
  EXPECT_THAT(error({{{2}}, {{2}}}, {.output_strides = {{0}}}), HasSubstr("stride of 0"));
  EXPECT_THAT(error({{{2}}, {{2}}}, {.simd = "mmx"}), HasSubstr("no SIMD target 'mmx'"));
}

// Needs 4.3 GB.
TEST(Layouts, DISABLED_MoreThanTwoToThe31Elements) {
  constexpr int64_t kCount = (int64_t{1} << 31) + (1 << 16);
  constexpr uint16_t kOne = 0x3f80;
  ThreadPool pool(2);
  for (const auto& [dims, axes] : {std::pair<Ints, const char*>{{1, kCount}, "[1]"},
                                   {{kCount >> 10, 1 << 10}, "[1]"},
                                   {{2, kCount / 2}, "[0]"}}) {
    // Ones and a last 0: subtracting the minimum changes just the row of that 0.
    std::vector<uint16_t> x(kCount, kOne);
    x.back() = 0;
    const Graph body = RowBody("y = w - min(w, axes=$A)", 2, axes, DType::kBF16);
    const Kernel kernel = test::Must(Kernel::Plan(body, {{dims}}, {.threads = 2}));
    std::vector<char> workspace(kernel.workspace_bytes());
    kernel.Run({x.data()}, {x.data()}, workspace.data(), &pool);
    const int64_t row = dims[axes[1] - '0'];
    EXPECT_EQ(std::count(x.data(), x.data() + kCount, kOne), row - 1);
    EXPECT_EQ(x[kCount - 1 - (row == 2 ? kCount / 2 : 1)], kOne);
  }
}

}  // namespace
}  // namespace fusewell::cpu
