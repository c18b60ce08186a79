#include "test/ascend/model/runtime.h"

#include <algorithm>
#include <memory>

#include "ops/cann_types.h"
#include "test/ascend/model/core.h"

int ge::GetSizeByDataType(DataType type) { return SizeOf(fusewell::DTypeOfCannNumber(type)); }

namespace npu {
namespace {

size_t SignatureOf(const ops::OpDef& def, const gert::Node& node) {
  for (size_t i = 0; i < def.inputs.at(0).types.size(); ++i) {
    const auto type = [&](const ops::OpParamDef& port) { return port.types.at(i); };
    if (std::ranges::equal(def.inputs, node.inputs, {}, type, &gert::StorageShape::type) &&
        std::ranges::equal(def.outputs, node.outputs, {}, type, &gert::StorageShape::type)) {
      return i;
    }
  }
  throw Fault("the op has no signature with these types");
}

int64_t BytesOf(const gert::StorageShape& tensor) {
  int64_t bytes = ge::GetSizeByDataType(tensor.type);
  for (const int64_t dim : tensor.shape.dims) bytes *= dim;
  return bytes;
}

}  // namespace

Registration& Registered(const std::string& type) {
  static std::map<std::string, Registration> registry;
  return registry[type];
}

void Infer(const std::string& type, gert::Node& node) {
  const Registration& op = Registered(type);
  Require(op.infer_shape != nullptr, "the op is not registered");
  node.outputs.resize(op.def.outputs.size());
  gert::InferDataTypeContext types{node};
  gert::InferShapeContext shapes{node};
  Require(
      op.infer_type(&types) == ge::GRAPH_SUCCESS && op.infer_shape(&shapes) == ge::GRAPH_SUCCESS,
      "inference failed");
}

gert::TilingContext Tile(const std::string& type, const gert::Node& node,
                         fe::PlatFormInfos platform) {
  const Registration& op = Registered(type);
  gert::TilingParseContext parse{&platform};
  Require(op.parse(&parse) == ge::GRAPH_SUCCESS, "parsing the compile info failed");
  gert::TilingContext tiling{node, nullptr, parse.info};
  Require(op.tiling(&tiling) == ge::GRAPH_SUCCESS, "tiling failed");
  Require(tiling.cores <= platform.cores, "length limit: the number of cores");
  tiling.compile_info = nullptr;
  return tiling;
}

Counts Execute(const std::string& type, gert::TilingContext& tiling,
               const std::vector<void*>& tensors) {
  const gert::Node& node = tiling.node;
  std::vector<Memory> memory;
  for (const gert::StorageShape& input : node.inputs) {
    memory.push_back({Memory::Use::kInput, tensors[memory.size()], BytesOf(input)});
  }
  for (const gert::StorageShape& output : node.outputs) {
    memory.push_back({Memory::Use::kOutput, tensors[memory.size()], BytesOf(output)});
  }
  const auto workspace = std::make_unique_for_overwrite<uint8_t[]>(tiling.workspace_bytes);
  memory.push_back({Memory::Use::kWorkspace,
                    tiling.workspace_bytes == 0 ? nullptr : workspace.get(),
                    static_cast<int64_t>(tiling.workspace_bytes)});

  std::vector<uint8_t*> args;
  args.reserve(memory.size() + 1);
  for (const Memory& piece : memory) args.push_back(static_cast<uint8_t*>(piece.data));
  args.push_back(reinterpret_cast<uint8_t*>(tiling.data));
  const Registration& op = Registered(type);
  const auto kernel = op.kernels.at(SignatureOf(op.def, node));
  return Launch({static_cast<int>(tiling.cores), tiling.key, tiling.batch_mode}, memory,
                [&] { kernel(args.data()); });
}

}  // namespace npu
