// Times planned kernels beside a copy of the same bytes.
//
//   kernel_bench WORKS SHAPES [TYPES] [THREADS]
//   kernel_bench softmax,layer_norm 128x768,32x_64x196 f32,bf16 1,2
//
// WORKS may be "all". An underscore marks a reduced axis; without one, the last axis is reduced.
// Each figure is the least of many short runs, so it holds up on a busy machine.
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graph/status.h"
#include "graph/text.h"
#include "ops/cpu/kernel.h"
#include "ops/cpu/thread_pool.h"

namespace fusewell::cpu {
namespace {

// x and z have the whole shape, g and b only the reduced axes, and keep is a bool like them.
struct Work {
  std::string_view name;
  std::string_view inputs;
  std::string_view formula;
};

constexpr Work kWorks[] = {
    {"softmax", "x", "softmax(x, $A)"},
    {"masked_softmax", "x b", "softmax(x * 0.125 + b, $A)"},
    {"where_softmax", "x keep", "softmax(where(keep, x, -1e9), $A)"},
    {"log_softmax", "x", "log_softmax(x, $A)"},
    {"logsumexp", "x", "log_sum_exp(x, $A)"},
    {"variance", "x", "variance(x, $A)"},
    {"layer_norm", "x g b", "(x - mean(x, $A)) / sqrt(variance(x, $A) + 1e-5) * g + b"},
    {"add_layer_norm", "x z g b",
     "(x + z - mean(x + z, $A)) / sqrt(variance(x + z, $A) + 1e-5) * g + b"},
    {"rms_norm", "x g", "x / sqrt(mean(x * x, $A) + 1e-5) * g"},
    {"unknown_norm", "x g b",
     "(x - mean(x, $A)) / (mean(abs(x - mean(x, $A)), $A) + 1e-5) * g + b"},
    {"gelu", "x", "0.5 * x * (1 + erf(x * 0.70710678))"},
    {"gelu_tanh", "x", "0.5 * x * (1 + tanh(0.79788456 * (x + 0.044715 * x^3)))"},
    {"swiglu", "x z", "x * sigmoid(x) * z"},
    {"rotary", "x z g b", "x * g + z * b"},
    {"split_heads", "x g", "transpose(x + g, axes=[1,0,2])"},
    {"split_keys", "x g", "transpose(x + g, axes=[1,2,0])"},
    {"acos", "x", "acos(x)"},
    {"atan_grad", "x z", "z / (1 + x * x)"},
    {"log_add_exp", "x z", "log_add_exp(x, z)"},
    {"log_add_exp_row", "x g", "log_add_exp(x, g)"},
};

struct Problem {
  Ints dims;
  Ints reduced_dims;
  Ints axes;
};

absl::StatusOr<Problem> ParseProblem(std::string_view text) {
  Problem problem;
  for (std::string_view word : absl::StrSplit(text, 'x')) {
    if (absl::ConsumePrefix(&word, "_")) problem.axes.push_back(std::ssize(problem.dims));
    if (!absl::SimpleAtoi(word, &problem.dims.emplace_back())) return Invalid("bad shape ", text);
  }
  if (problem.axes.empty()) problem.axes = {std::ssize(problem.dims) - 1};
  problem.reduced_dims.assign(problem.dims.size(), 1);
  for (const int64_t axis : problem.axes) problem.reduced_dims[axis] = problem.dims[axis];
  return problem;
}

using Buffer = std::unique_ptr<char, decltype(&std::free)>;

// On huge pages where the system gives them, as NumPy's large arrays are.
Buffer Allocate(size_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  const size_t unit = bytes < kHugePage ? 64 : kHugePage;
  const size_t size = (bytes / unit + 1) * unit;
  Buffer buffer(static_cast<char*>(std::aligned_alloc(unit, size)), std::free);
  if (unit == kHugePage) madvise(buffer.get(), size, MADV_HUGEPAGE);
  std::memset(buffer.get(), 0, size);
  return buffer;
}

Buffer Random(DType dtype, size_t bytes) {
  static std::mt19937 random(1);
  Tensor sample(dtype, {4099});
  for (int64_t i = 0; i < sample.size(); ++i) {
    const double value = std::uniform_real_distribution<double>(-1, 1)(random);
    sample.Set(i, dtype == DType::kBool ? value > -0.8 : value);
  }
  Buffer buffer = Allocate(bytes);
  for (size_t at = 0; at < bytes;) at += sample.bytes().copy(buffer.get() + at, bytes - at);
  return buffer;
}

template <typename Call>
double Nanoseconds(Call call, int64_t repeats = 1) {
  const auto start = std::chrono::steady_clock::now();
  for (int64_t i = 0; i < repeats; ++i) call();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
             .count() /
         static_cast<double>(repeats);
}

template <typename Call>
double Fastest(Call call) {
  call();
  double best = Nanoseconds(call);
  const auto repeats = static_cast<int64_t>(2e4 / best) + 1;
  const int runs = std::clamp(static_cast<int>(2e7 / best), 8, 200);
  for (int run = 0; run < runs; ++run) best = std::min(best, Nanoseconds(call, repeats));
  return best;
}

absl::Status Measure(const Work& work, std::string_view shape, std::string_view type, int threads) {
  FW_ASSIGN_OR_RETURN(const Problem problem, ParseProblem(shape));
  std::string text;
  std::vector<TensorLayout> layouts;
  for (const std::string_view name : absl::StrSplit(work.inputs, ' ')) {
    absl::StrAppend(&text, name == "keep" ? "keep: bool\n"
                                          : absl::StrReplaceAll("@0: $T; @ = cast(@0, to=f32)\n",
                                                                {{"@", name}}));
    layouts.push_back({name == "x" || name == "z" ? problem.dims : problem.reduced_dims});
  }
  absl::StrAppend(&text, "return cast(", work.formula, ", to=$T)");
  const std::string axes = absl::StrCat("axes=[", absl::StrJoin(problem.axes, ","), "]");
  FW_ASSIGN_OR_RETURN(const Graph body,
                      ParseGraph(absl::StrReplaceAll(text, {{"$T", type}, {"$A", axes}})));
  absl::StatusOr<Kernel> kernel;
  const double planning =
      Nanoseconds([&] { kernel = Kernel::Plan(body, layouts, {.threads = threads}); });
  FW_RETURN_IF_ERROR(kernel.status());

  std::vector<Buffer> buffers;
  std::vector<const void*> inputs;
  int64_t bytes = 0;
  for (const ValueId input : body.inputs()) {
    const DType dtype = body[input].type.dtype;
    FW_ASSIGN_OR_RETURN(const int64_t size, ByteSize(dtype, layouts[inputs.size()].dims));
    inputs.push_back(buffers.emplace_back(Random(dtype, size)).get());
    bytes += size;
  }
  FW_ASSIGN_OR_RETURN(const int64_t size,
                      ByteSize(body[body.outputs()[0]].type.dtype, kernel->output_dims()[0]));
  void* const output = buffers.emplace_back(Allocate(size)).get();
  const Buffer workspace = Allocate(kernel->workspace_bytes());
  ThreadPool pool(threads);
  const double time = Fastest([&] { kernel->Run(inputs, {&output, 1}, workspace.get(), &pool); });

  const size_t half = (bytes + size) / 2;
  const Buffer from = Allocate(half);
  const Buffer to = Allocate(half);
  const double copy = Fastest([&] {
    std::memcpy(to.get(), from.get(), half);
    asm volatile("" : : "r"(to.get()) : "memory");
  });
  const Tile tile = kernel->tilings()[0].tile;
  const auto elements = static_cast<double>(ByteSize(DType::kU8, problem.dims).value());
  std::printf("%-16s %-16s %-4s %d %11.3f %7.2f %6.2f %5.0f  %s\n", std::string(work.name).c_str(),
              std::string(shape).c_str(), std::string(type).c_str(), threads, time / 1e3,
              16 * time / elements, time / copy, planning / 1e3,
              absl::StrCat(tile.rows, "x", tile.cols).c_str());
  return absl::OkStatus();
}

absl::Status Run(const std::vector<std::string_view>& arguments) {
  if (arguments.size() < 2) return Invalid("usage: kernel_bench WORKS SHAPES [TYPES] [THREADS]");
  const auto list = [&](size_t k, std::string_view fallback) -> std::vector<std::string> {
    return absl::StrSplit(k < arguments.size() ? arguments[k] : fallback, ',');
  };
  std::printf("%-38s %12s %7s %6s %5s  %s\n", "work, shape, type, threads", "us", "ns/16", "/copy",
              "plan", "tile");
  for (const Work& work : kWorks) {
    if (arguments[0] != "all" && std::ranges::count(list(0, ""), work.name) == 0) continue;
    for (const std::string& shape : list(1, "")) {
      for (const std::string& type : list(2, "f32")) {
        for (const std::string& threads : list(3, "1")) {
          int count = 0;
          if (!absl::SimpleAtoi(threads, &count)) return Invalid("bad number of threads ", threads);
          FW_RETURN_IF_ERROR(Measure(work, shape, type, count));
        }
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace fusewell::cpu

int main(int argc, char** argv) {
  const absl::Status status = fusewell::cpu::Run({argv + 1, argv + argc});
  if (!status.ok()) std::fprintf(stderr, "%s\n", std::string(status.message()).c_str());
  return status.ok() ? 0 : 1;
}
