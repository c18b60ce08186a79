// The part of AscendCL that the self-test uses, on the model. The names are Huawei's.
#pragma once

#include <cstdlib>
#include <cstring>
#include <memory>

#include "graph/tensor.h"
#include "test/ascend/model/runtime.h"

// NOLINTBEGIN(readability-identifier-naming)
using aclnnStatus = int32_t;
using aclrtStream = void*;
using aclFloat16 = uint16_t;
using aclDataType = ge::DataType;
using aclIntArray = gert::IntList;

inline constexpr aclDataType ACL_FLOAT = ge::DT_FLOAT, ACL_FLOAT16 = ge::DT_FLOAT16,
                             ACL_BF16 = ge::DT_BF16, ACL_BOOL = ge::DT_BOOL, ACL_INT8 = ge::DT_INT8,
                             ACL_UINT8 = ge::DT_UINT8, ACL_INT16 = ge::DT_INT16,
                             ACL_INT32 = ge::DT_INT32, ACL_INT64 = ge::DT_INT64;
inline constexpr int ACL_FORMAT_ND = 0, ACL_MEM_MALLOC_HUGE_FIRST = 0,
                     ACL_MEMCPY_HOST_TO_DEVICE = 0, ACL_MEMCPY_DEVICE_TO_HOST = 0;

struct aclTensor {
  gert::StorageShape desc;
  void* data;
};

struct aclOpExecutor {
  void Add(aclTensor* tensor) {
    const bool is_input = node.inputs.size() < npu::Registered(type).def.inputs.size();
    (is_input ? node.inputs : node.outputs).push_back(tensor->desc);
    tensors.push_back(tensor->data);
  }
  void Add(aclIntArray* list) { Add(*list); }
  void Add(const gert::AttrValue& value) { node.attrs.values.push_back(value); }
  void Add(uint64_t* workspace_bytes) { *workspace_bytes = npu::Tile(type, node).workspace_bytes; }
  void Add(aclOpExecutor** executor) { *executor = this; }

  std::string type;
  gert::Node node;
  std::vector<void*> tensors;
};

inline int aclInit(const char*) { return 0; }
inline int aclFinalize() { return 0; }
inline int aclrtSetDevice(int device) { return device; }
inline int aclrtResetDevice(int) { return 0; }
inline int aclrtCreateStream(aclrtStream*) { return 0; }
inline int aclrtSynchronizeStream(aclrtStream) { return 0; }
inline int aclrtDestroyStream(aclrtStream) { return 0; }
inline const char* aclGetRecentErrMsg() { return nullptr; }
inline size_t aclDataTypeSize(aclDataType type) { return ge::GetSizeByDataType(type); }

inline int aclrtMalloc(void** memory, size_t bytes, int) {
  *memory = std::malloc(bytes);
  return 0;
}
inline int aclrtFree(void* memory) {
  std::free(memory);
  return 0;
}
inline int aclrtMemcpy(void* dst, size_t, const void* src, size_t bytes, int) {
  std::memcpy(dst, src, bytes);
  return 0;
}

inline aclFloat16 aclFloatToFloat16(float value) {
  aclFloat16 bits = 0;
  std::memcpy(&bits, fusewell::Tensor::Of(fusewell::DType::kF16, {}, {value}).data(), sizeof bits);
  return bits;
}
inline float aclFloat16ToFloat(aclFloat16 bits) {
  fusewell::Tensor tensor(fusewell::DType::kF16, {});
  std::memcpy(tensor.data(), &bits, sizeof bits);
  return static_cast<float>(tensor.Get(0));
}

inline aclIntArray* aclCreateIntArray(const int64_t* values, uint64_t count) {
  return new aclIntArray{{values, values + count}};
}
inline aclTensor* aclCreateTensor(const int64_t* dims, uint64_t rank, aclDataType type,
                                  const int64_t*, int64_t, int, const int64_t*, uint64_t,
                                  void* data) {
  return new aclTensor{{type, {{dims, dims + rank}}}, data};
}
inline int aclDestroyTensor(const aclTensor* tensor) {
  delete tensor;
  return 0;
}

namespace npu {

// The two phases of every aclnn entry.
template <typename... Args>
aclnnStatus PlanEntry(const char* type, Args... args) {
  auto* executor = new aclOpExecutor{type};
  (executor->Add(args), ...);
  return 0;
}
inline aclnnStatus LaunchEntry(void*, uint64_t, aclOpExecutor* given, aclrtStream) {
  const std::unique_ptr<aclOpExecutor> executor(given);
  gert::TilingContext tiling = Tile(executor->type, executor->node);
  Execute(executor->type, tiling, executor->tensors);
  return 0;
}

}  // namespace npu
// NOLINTEND(readability-identifier-naming)
