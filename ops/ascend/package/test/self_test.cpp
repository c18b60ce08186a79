// Runs every op of the installed package on an NPU: self_test [DEVICE]
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <stdexcept>
#include <string>

#include "cases.h"
#include "inputs.h"

namespace fusewell::self_test {
namespace {

// Outputs start out filled with this byte and are followed by a guard of it. No type's NaN is
// expected to be made of it.
constexpr unsigned char kUnwritten = 0xff;
constexpr size_t kGuardBytes = 64;

void Check(int status, const char* call) {
  if (status == 0) return;
  const char* detail = aclGetRecentErrMsg();
  throw std::runtime_error(std::string(call) + " gave " + std::to_string(status) + " " +
                           (detail != nullptr ? detail : ""));
}

using DeviceMemory = std::unique_ptr<void, decltype(&aclrtFree)>;

DeviceMemory Allocate(size_t bytes) {
  void* memory = nullptr;
  if (bytes != 0) Check(aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST), "aclrtMalloc");
  return {memory, aclrtFree};
}

// A tensor on the device, with its copy on the host.
class Tensor {
 public:
  // An input, or an output if `input` is negative.
  Tensor(const Operand& operand, int input) : type_(operand.type), width_(aclDataTypeSize(type_)) {
    std::vector<int64_t> strides(operand.shape.size());
    for (size_t axis = strides.size(); axis-- > 0; size_ *= operand.shape[axis]) {
      strides[axis] = size_;
    }
    bytes_.assign(size_ * width_ + kGuardBytes, kUnwritten);
    const bool is_float = type_ == ACL_FLOAT || type_ == ACL_FLOAT16 || type_ == ACL_BF16;
    for (int64_t i = 0; input >= 0 && i < size_; ++i) Set(i, InputValue(input, i, is_float));
    memory_ = Allocate(bytes_.size());
    Check(aclrtMemcpy(memory_.get(), bytes_.size(), bytes_.data(), bytes_.size(),
                      ACL_MEMCPY_HOST_TO_DEVICE),
          "aclrtMemcpy");
    const int64_t* dims = operand.shape.data();
    handle_.reset(aclCreateTensor(dims, strides.size(), type_, strides.data(), 0, ACL_FORMAT_ND,
                                  dims, strides.size(), memory_.get()));
  }

  aclTensor* handle() const { return handle_.get(); }

  // Fetches a result, and fails unless exactly its elements were written.
  void Fetch() {
    Check(aclrtMemcpy(bytes_.data(), bytes_.size(), memory_.get(), bytes_.size(),
                      ACL_MEMCPY_DEVICE_TO_HOST),
          "aclrtMemcpy");
    const std::vector<unsigned char> blank(kGuardBytes, kUnwritten);
    for (int64_t i = 0; i < size_; ++i) {
      if (std::memcmp(&bytes_[i * width_], blank.data(), width_) == 0) {
        throw std::runtime_error("element " + std::to_string(i) + " of a result was not written");
      }
    }
    if (std::memcmp(&bytes_[size_ * width_], blank.data(), kGuardBytes) != 0) {
      throw std::runtime_error("the memory behind a result was written");
    }
  }

  float Get(int64_t index) const {
    uint32_t bits = 0;
    std::memcpy(&bits, &bytes_[index * width_], width_);
    if (type_ == ACL_BOOL) return static_cast<float>(bits);
    if (type_ == ACL_FLOAT16) return aclFloat16ToFloat(static_cast<aclFloat16>(bits));
    if (type_ == ACL_BF16) bits <<= 16;
    float value = 0;
    std::memcpy(&value, &bits, sizeof value);
    return value;
  }

 private:
  void Set(int64_t index, float value) {
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    if (type_ == ACL_FLOAT16) {
      bits = aclFloatToFloat16(value);
    } else if (type_ == ACL_BF16) {
      bits >>= 16;
    } else if (type_ != ACL_FLOAT) {
      bits = static_cast<uint64_t>(value);
    }
    std::memcpy(&bytes_[index * width_], &bits, width_);
  }

  aclDataType type_;
  size_t width_;
  int64_t size_ = 1;
  std::vector<unsigned char> bytes_;
  DeviceMemory memory_{nullptr, aclrtFree};
  std::unique_ptr<aclTensor, decltype(&aclDestroyTensor)> handle_{nullptr, aclDestroyTensor};
};

void Run(const Case& test, aclrtStream stream) {
  std::deque<Tensor> tensors;
  std::vector<aclTensor*> handles;
  for (const Operand& operand : test.operands) {
    const int input = tensors.size() < test.inputs ? static_cast<int>(tensors.size()) : -1;
    handles.push_back(tensors.emplace_back(operand, input).handle());
  }
  uint64_t bytes = 0;
  aclOpExecutor* executor = nullptr;
  Check(test.plan(handles.data(), &bytes, &executor), "GetWorkspaceSize");
  const DeviceMemory workspace = Allocate(bytes);
  Check(test.launch(workspace.get(), bytes, executor, stream), "the launch");
  Check(aclrtSynchronizeStream(stream), "aclrtSynchronizeStream");

  for (size_t i = test.inputs; i < tensors.size(); ++i) tensors[i].Fetch();
  for (const Sample& sample : test.samples) {
    const float value = tensors[sample.operand].Get(sample.index);
    if (std::isnan(value) ? sample.may_be_nan : sample.lo <= value && value <= sample.hi) continue;
    char text[160];
    std::snprintf(text, sizeof text, "element %lld of output %zu is %.9g, not from %.9g to %.9g",
                  static_cast<long long>(sample.index), sample.operand - test.inputs, value,
                  sample.lo, sample.hi);
    throw std::runtime_error(text);
  }
}

// The number of cases that fail.
int RunAll(int device) {
  aclrtStream stream = nullptr;
  Check(aclInit(nullptr), "aclInit");
  Check(aclrtSetDevice(device), "aclrtSetDevice");
  Check(aclrtCreateStream(&stream), "aclrtCreateStream");
  int failures = 0;
  for (const Case& test : Cases()) {
    try {
      Run(test, stream);
      std::printf("ok      %s\n", test.name);
    } catch (const std::runtime_error& error) {
      std::printf("FAILED  %s: %s\n", test.name, error.what());
      ++failures;
    }
  }
  std::printf("%d of %zu cases failed\n", failures, Cases().size());
  aclrtDestroyStream(stream);
  aclrtResetDevice(device);
  aclFinalize();
  return failures;
}

}  // namespace
}  // namespace fusewell::self_test

int main(int argc, char** argv) {
  try {
    return fusewell::self_test::RunAll(argc > 1 ? std::atoi(argv[1]) : 0) == 0 ? 0 : 1;
  } catch (const std::runtime_error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
