#include <fusewell.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <new>
#include <vector>

extern "C" fwStatus PlanSoftmaxFromC(void* in, void* out, const int64_t dims[2], uint64_t* size,
                                     fwExecutor** executor);

namespace {

std::atomic<int64_t> allocations = 0;
std::atomic<bool> out_of_memory = false;

}  // namespace

// These replace the library's too.
void* operator new(size_t size) {
  ++allocations;
  if (out_of_memory) throw std::bad_alloc();
  return std::malloc(size);
}
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return out_of_memory ? nullptr : std::malloc(size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }

namespace {

TEST(CApi, AKeptExecutorAllocatesNothing) {
  const int64_t shapes[][2] = {{2, 3}, {300, 1000}, {1, 1 << 20}};
  for (const int threads : {1, 3}) {
    ASSERT_EQ(fwSetThreadCount(threads), FW_SUCCESS);
    for (const auto& dims : shapes) {
      // In place, overlapping, and apart.
      for (const int64_t offset : {int64_t{0}, int64_t{1}, dims[0] * dims[1]}) {
        std::vector<float> memory(2 * dims[0] * dims[1]);
        void* in = memory.data();
        void* out = &memory[offset];
        uint64_t size = 0;
        fwExecutor* executor = nullptr;
        const int64_t unplanned = allocations;
        ASSERT_EQ(PlanSoftmaxFromC(in, out, dims, &size, &executor), FW_SUCCESS);
        ASSERT_GT(allocations, unplanned) << "the library's allocations are not counted";
        std::vector<char> workspace(size);

        const int64_t planned = allocations;
        EXPECT_EQ(fwSetExecutorRepeatable(executor), FW_SUCCESS);
        EXPECT_EQ(fwSoftmax(workspace.data(), size, executor), FW_SUCCESS);
        EXPECT_FLOAT_EQ(memory[offset], 1.0F / dims[1]);
        EXPECT_EQ(fwSetExecutorAddresses(executor, &in, &out), FW_SUCCESS);
        EXPECT_EQ(fwExecute(workspace.data(), size, executor), FW_SUCCESS);
        EXPECT_EQ(allocations, planned);
        fwDestroyExecutor(executor);
      }
    }
  }
}

TEST(CApi, ReportsALackOfMemory) {
  float x = 0;
  const int64_t dims[] = {1, 1};
  uint64_t size = 0;
  fwExecutor* executor = nullptr;
  out_of_memory = true;
  const fwStatus status = PlanSoftmaxFromC(&x, &x, dims, &size, &executor);
  out_of_memory = false;
  EXPECT_EQ(status, FW_ERR_RUNTIME);
  EXPECT_STREQ(fwGetLastError(), "Softmax: out of memory");
  EXPECT_EQ(executor, nullptr);
}

}  // namespace
