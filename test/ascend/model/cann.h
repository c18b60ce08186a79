// The part of CANN's host interface that generated code uses: op definitions, and the contexts of
// shape inference and tiling. The names are Huawei's.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

// NOLINTBEGIN(bugprone-macro-parentheses,readability-identifier-naming)
namespace ge {

using graphStatus = uint32_t;
inline constexpr graphStatus GRAPH_SUCCESS = 0;
inline constexpr graphStatus GRAPH_FAILED = 0xffffffff;
enum DataType : uint8_t {
  DT_FLOAT = 0,
  DT_FLOAT16 = 1,
  DT_INT8 = 2,
  DT_INT32 = 3,
  DT_UINT8 = 4,
  DT_INT16 = 6,
  DT_INT64 = 9,
  DT_BOOL = 12,
  DT_BF16 = 27,
};
enum Format : uint8_t { FORMAT_ND };
int GetSizeByDataType(DataType type);

}  // namespace ge

namespace fe {

struct PlatFormInfos {
  uint32_t cores = 40;
  uint64_t ub_bytes = 196352;
};

}  // namespace fe

namespace platform_ascendc {

enum class CoreMemType : uint8_t { UB };

struct PlatformAscendC {
  explicit PlatformAscendC(fe::PlatFormInfos* info) : info(info) {}
  uint32_t GetCoreNumAiv() const { return info->cores; }
  void GetCoreMemSize(CoreMemType, uint64_t& bytes) const { bytes = info->ub_bytes; }

  fe::PlatFormInfos* info;
};

}  // namespace platform_ascendc

namespace gert {

struct Shape {
  size_t GetDimNum() const { return dims.size(); }
  int64_t GetDim(size_t axis) const { return dims[axis]; }
  void SetDimNum(size_t rank) { dims.resize(rank); }
  void AppendDim(int64_t dim) { dims.push_back(dim); }

  std::vector<int64_t> dims;
};

// Also serves as a tensor's description.
struct StorageShape {
  const Shape& GetStorageShape() const { return shape; }
  ge::DataType GetDataType() const { return type; }

  ge::DataType type = ge::DT_FLOAT;
  Shape shape;
};

struct IntList {
  const int64_t* GetData() const { return values.data(); }
  size_t GetSize() const { return values.size(); }

  std::vector<int64_t> values;
};

using AttrValue = std::variant<bool, int64_t, float, IntList>;

struct RuntimeAttrs {
  const bool* GetBool(size_t index) const { return std::get_if<bool>(&values.at(index)); }
  const int64_t* GetInt(size_t index) const { return std::get_if<int64_t>(&values.at(index)); }
  const float* GetFloat(size_t index) const { return std::get_if<float>(&values.at(index)); }
  const IntList* GetListInt(size_t index) const { return std::get_if<IntList>(&values.at(index)); }

  std::vector<AttrValue> values;
};

struct Node {
  std::vector<StorageShape> inputs;
  std::vector<StorageShape> outputs;
  RuntimeAttrs attrs;
};

struct InferShapeContext {
  const Shape* GetInputShape(size_t index) const { return &node.inputs.at(index).shape; }
  Shape* GetOutputShape(size_t index) { return &node.outputs.at(index).shape; }
  const RuntimeAttrs* GetAttrs() const { return &node.attrs; }

  Node& node;
};

struct InferDataTypeContext {
  ge::DataType GetInputDataType(size_t index) const { return node.inputs.at(index).type; }
  void SetOutputDataType(size_t index, ge::DataType type) { node.outputs.at(index).type = type; }

  Node& node;
};

struct TilingParseContext {
  template <typename T>
  T* GetCompiledInfo() {
    return reinterpret_cast<T*>(info);
  }
  fe::PlatFormInfos* GetPlatformInfo() const { return platform; }

  fe::PlatFormInfos* platform = nullptr;
  int64_t info[8] = {};
};

struct TilingContext {
  const StorageShape* GetInputShape(size_t index) const { return &node.inputs.at(index); }
  const StorageShape* GetOutputShape(size_t index) const { return &node.outputs.at(index); }
  const StorageShape* GetInputDesc(size_t index) const { return GetInputShape(index); }
  const StorageShape* GetOutputDesc(size_t index) const { return GetOutputShape(index); }
  const RuntimeAttrs* GetAttrs() const { return &node.attrs; }
  fe::PlatFormInfos* GetPlatformInfo() const { return platform; }
  template <typename T>
  const T* GetCompileInfo() const {
    return static_cast<const T*>(compile_info);
  }
  template <typename T>
  T* GetTilingData() {
    static_assert(sizeof(T) <= sizeof data);
    return reinterpret_cast<T*>(data);
  }
  size_t* GetWorkspaceSizes(size_t) { return &workspace_bytes; }
  void SetTilingKey(uint64_t value) { key = value; }
  void SetScheduleMode(uint32_t mode) { batch_mode = mode == 1; }
  ge::graphStatus SetBlockDim(uint32_t count) {
    cores = count;
    return ge::GRAPH_SUCCESS;
  }

  const Node& node;
  fe::PlatFormInfos* platform = nullptr;
  const void* compile_info = nullptr;
  int64_t data[256] = {};
  size_t workspace_bytes = 0;
  uint64_t key = 0;
  uint32_t cores = 0;
  bool batch_mode = false;
};

}  // namespace gert

namespace ops {

enum Option : uint8_t { OPTIONAL, REQUIRED };

struct OpParamDef {
  OpParamDef& ParamType(Option) { return *this; }
  OpParamDef& DataType(std::vector<ge::DataType> list) {
    types = std::move(list);
    return *this;
  }
  OpParamDef& Format(const std::vector<ge::Format>&) { return *this; }
  OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>&) { return *this; }
  OpParamDef& AutoContiguous() { return *this; }

  std::string name;
  std::vector<ge::DataType> types;
};

struct OpAttrDef {
  OpAttrDef& AttrType(Option) { return *this; }
  void Bool(bool value) { fallback = value; }
  void Int(int64_t value) { fallback = value; }
  void Float(float value) { fallback = value; }
  void ListInt(std::vector<int64_t> values) { fallback = gert::IntList{std::move(values)}; }

  std::string name;
  gert::AttrValue fallback;
};

struct OpDef {
  explicit OpDef(const char* = nullptr) {}
  OpParamDef& Input(const char* name) { return inputs.emplace_back(OpParamDef{name}); }
  OpParamDef& Output(const char* name) { return outputs.emplace_back(OpParamDef{name}); }
  OpAttrDef& Attr(const char* name) { return attrs.emplace_back(OpAttrDef{name}); }
  OpDef& AICore() { return *this; }
  void AddConfig(const char*) {}

  std::vector<OpParamDef> inputs;
  std::vector<OpParamDef> outputs;
  std::vector<OpAttrDef> attrs;
};

}  // namespace ops

namespace npu {

// All that a package registers for one op type.
struct Registration {
  Registration& InferShape(ge::graphStatus (*function)(gert::InferShapeContext*)) {
    infer_shape = function;
    return *this;
  }
  Registration& InferDataType(ge::graphStatus (*function)(gert::InferDataTypeContext*)) {
    infer_type = function;
    return *this;
  }
  Registration& Tiling(ge::graphStatus (*function)(gert::TilingContext*)) {
    tiling = function;
    return *this;
  }
  template <typename T>
  Registration& TilingParse(ge::graphStatus (*function)(gert::TilingParseContext*)) {
    parse = function;
    return *this;
  }

  ops::OpDef def;
  ge::graphStatus (*infer_shape)(gert::InferShapeContext*) = nullptr;
  ge::graphStatus (*infer_type)(gert::InferDataTypeContext*) = nullptr;
  ge::graphStatus (*tiling)(gert::TilingContext*) = nullptr;
  ge::graphStatus (*parse)(gert::TilingParseContext*) = nullptr;
  // For each signature. The arguments are the inputs, the outputs, the workspace and the tiling.
  std::map<size_t, void (*)(uint8_t** args)> kernels;
};

Registration& Registered(const std::string& type);

}  // namespace npu

#define OP_ADD(Type) static const OpDef& def_##Type = npu::Registered(#Type).def = Type(#Type)
#define IMPL_OP_INFERSHAPE(Type) static const auto& infer_##Type = npu::Registered(#Type)
#define IMPL_OP_OPTILING(Type) static const auto& tiling_##Type = npu::Registered(#Type)
// NOLINTEND(bugprone-macro-parentheses,readability-identifier-naming)
