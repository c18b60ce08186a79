#include "test/cpu/harness.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "ops/accuracy.h"
#include "ops/cpu/routine.h"
#include "ops/cpu/simd.h"
#include "ops/cpu/thread_pool.h"
#include "ops/cpu/tmp_buffers.h"
#include "ops/lower.h"
#include "test/support/tensors.h"

namespace fusewell::cpu {
namespace {

// Memory that ends at a page which may not be touched, and has a pattern in front of it. Generated
// code is invisible to sanitizers, so this is what catches its stray reads.
class Guarded {
 public:
  explicit Guarded(size_t bytes)
      : page_(sysconf(_SC_PAGESIZE)),
        room_(RoundUp(static_cast<int64_t>(bytes + kMargin), static_cast<int64_t>(page_))),
        start_(static_cast<char*>(mmap(nullptr, room_ + page_, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
        data_(start_ + room_ - bytes) {
    std::memset(start_, kPattern, room_);
    EXPECT_EQ(mprotect(start_ + room_, page_, PROT_NONE), 0);
  }
  ~Guarded() {
    EXPECT_EQ(std::count(data_ - kMargin, data_, kPattern), kMargin) << "wrote before a buffer";
    munmap(start_, room_ + page_);
  }
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;

  char* data() const { return data_; }

 private:
  static constexpr size_t kMargin = 256;
  static constexpr char kPattern = '\xff';  // NaN in every float type.

  size_t page_;
  size_t room_;
  char* start_;
  char* data_;
};

// The attribute is written for the body as it is declared, which may be symbolic.
void ExpectWithinTmpBuffers(const Graph& body, const Kernel& kernel) {
  const absl::StatusOr<std::vector<Stage>> stages = Lower(body);
  if (!stages.ok() || stages->size() != 1 || kernel.tilings().size() != 1) return;
  const Tiling& tiling = kernel.tilings()[0];
  int64_t bytes = 0;
  for (const TmpBuffer& buffer : TmpBuffers(stages->front())) {
    bytes += buffer.size.Evaluate({{kRows, tiling.tile.rows}, {kCols, tiling.tile.cols}}).value();
  }
  EXPECT_LE(tiling.tmp_bytes, bytes);
}

}  // namespace

Graph Body(std::string_view text, DType dtype) {
  return test::Parse(absl::StrReplaceAll(text, {{"$T", NameOf(dtype)}}));
}

std::vector<Tensor> InputsOf(const Graph& body, const std::vector<Ints>& dims, double mean,
                             double deviation) {
  std::vector<Tensor> inputs;
  for (const ValueId input : body.inputs()) {
    inputs.push_back(test::RandomTensor(body[input].type.dtype, dims.at(inputs.size()),
                                        inputs.size() + 1, mean, deviation));
  }
  return inputs;
}

std::vector<Tensor> RunGuarded(const Graph& body, const std::vector<Tensor>& inputs,
                               const KernelOptions& options) {
  static ThreadPool pool(3);
  std::deque<Guarded> buffers;
  std::vector<TensorLayout> layouts;
  std::vector<const void*> sources;
  for (const Tensor& input : inputs) {
    layouts.push_back({input.dims()});
    char* copy = buffers.emplace_back(input.bytes().size()).data();
    input.bytes().copy(copy, input.bytes().size());
    sources.push_back(copy);
  }
  const Kernel kernel = test::Must(Kernel::Plan(body, layouts, options));
  ExpectWithinTmpBuffers(body, kernel);

  std::vector<void*> targets;
  std::vector<size_t> sizes;
  const auto dtype_of = [&](size_t output) { return body[body.outputs()[output]].type.dtype; };
  for (const Ints& dims : kernel.output_dims()) {
    sizes.push_back(test::Must(ByteSize(dtype_of(targets.size()), dims)));
    targets.push_back(buffers.emplace_back(sizes.back()).data());
  }
  // One byte into a cache line, which leaves one byte between its aligned part and the guard.
  char* workspace = buffers.emplace_back(kernel.workspace_bytes()).data();
  kernel.Run(sources, targets, workspace + (kernel.workspace_bytes() == 0 ? 0 : 1), &pool);

  std::vector<Tensor> outputs;
  for (size_t k = 0; k < targets.size(); ++k) {
    outputs.push_back(test::Must(Tensor::FromBytes(dtype_of(k), kernel.output_dims()[k],
                                                   {static_cast<char*>(targets[k]), sizes[k]})));
  }
  return outputs;
}

void ExpectRight(const Graph& body, const std::vector<Tensor>& inputs, Tile tile) {
  std::string shapes;
  for (const Tensor& input : inputs) shapes += ToString(input.type()) + " ";
  const std::vector<Bounds> bounds = test::Must(BoundsOf(body, inputs));
  const auto is_within = [](const Tensor& output, const Bounds& bound) {
    if (output.dims() != bound.dims) return false;
    for (int64_t i = 0; i < output.size(); ++i) {
      if (!bound.elements[i].Contains(output.Get(i))) return false;
    }
    return true;
  };
  for (const std::string& simd : SimdTargets()) {
    SCOPED_TRACE(absl::StrCat(shapes, "on ", simd, " with tile ", tile.rows, " x ", tile.cols, "\n",
                              ToText(body)));
    const std::vector<Tensor> outputs = RunGuarded(body, inputs, {.tile = tile, .simd = simd});
    if (!std::ranges::equal(outputs, bounds, is_within)) {
      ASSERT_EQ(CheckAccuracy(body, inputs, outputs), absl::OkStatus());
    }
    // Smaller work is never shared out.
    if (std::ranges::none_of(inputs, [](const Tensor& input) { return input.size() > 8000; }))
      continue;
    for (const int threads : {2, 7}) {
      ASSERT_TRUE(RunGuarded(body, inputs, {.threads = threads, .tile = tile, .simd = simd}) ==
                  outputs)
          << "differs with " << threads << " threads";
    }
  }
}

}  // namespace fusewell::cpu
