#include "plugin/ort/node_runner.h"

#include <array>
#include <cstddef>
#include <cstring>

#include "absl/container/inlined_vector.h"
#include "graph/host_graph.h"
#include "graph/tensor.h"

namespace fusewell::ort {
namespace {

class SessionWorkers final : public cpu::Workers {
 public:
  explicit SessionWorkers(OrtKernelContext* context) : context_(context) {}

  void Run(int64_t count, absl::FunctionRef<void(int64_t)> task) override {
    const auto call = [](void* erased, size_t index) {
      (*static_cast<decltype(task)*>(erased))(static_cast<int64_t>(index));
    };
    context_.ParallelFor(call, count, /*num_batch=*/0, &task);
  }

 private:
  Ort::KernelContext context_;
};

// Memory for the length of one call: from the stack while that lasts, then from the session.
class Scratch {
 public:
  Scratch(OrtKernelContext* context, const OrtMemoryInfo* memory)
      : context_(context), memory_(memory) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    for (void* block : blocks_) {
      static_cast<OrtAllocator*>(allocator_)->Free(allocator_, block);
    }
  }

  void* Take(size_t bytes) {
    if (!stack_taken_ && bytes <= stack_.size()) {
      stack_taken_ = true;
      return stack_.data();
    }
    if (allocator_ == nullptr) {
      OrtAllocator* allocator = nullptr;
      Ort::ThrowOnError(Ort::GetApi().KernelContext_GetAllocator(context_, memory_, &allocator));
      allocator_ = Ort::Allocator(allocator);
    }
    return blocks_.emplace_back(allocator_.Alloc(bytes));
  }

 private:
  OrtKernelContext* context_;
  const OrtMemoryInfo* memory_;
  Ort::Allocator allocator_{nullptr};
  absl::InlinedVector<void*, 2> blocks_;
  bool stack_taken_ = false;
  alignas(64) std::array<std::byte, 16384> stack_;
};

}  // namespace

NodeRunner::NodeRunner(std::shared_ptr<Program> program, std::vector<int> inputs,
                       std::vector<int> outputs)
    : program_(std::move(program)),
      inputs_(std::move(inputs)),
      outputs_(std::move(outputs)),
      cpu_memory_(Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault)) {}

OrtStatus* NodeRunner::Run(OrtKernelContext* context) const noexcept {
  return Guard([&] { RunOrThrow(context); });
}

void NodeRunner::RunOrThrow(OrtKernelContext* context) const {
  const Ort::KernelContext node(context);
  const Graph& body = program_->body();

  ShapeKey shapes;
  absl::InlinedVector<const void*, 8> inputs;
  for (const int position : inputs_) {
    const Ort::ConstValue value = node.GetInput(position);
    ONNXTensorElementDataType type{};
    const int64_t* dims = nullptr;
    size_t rank = 0;
    Ort::ThrowOnError(
        Ort::GetApi().GetTensorElementTypeAndShapeDataReference(value, &type, &dims, &rank));
    shapes.push_back(static_cast<int64_t>(rank));
    shapes.insert(shapes.end(), dims, dims + rank);
    inputs.push_back(value.GetTensorRawData());
  }
  const cpu::Kernel kernel = ValueOrThrow(program_->KernelFor(shapes));

  Scratch scratch(context, cpu_memory_);
  void* workspace = scratch.Take(kernel.workspace_bytes());
  absl::InlinedVector<void*, 4> outputs;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Ints& dims = kernel.output_dims()[i];
    const DType dtype = body[body.outputs()[i]].type.dtype;
    if (outputs_[i] == kAbsent) {
      outputs.push_back(scratch.Take(ValueOrThrow(ByteSize(dtype, dims))));
      continue;
    }
    outputs.push_back(node.GetOutput(outputs_[i], dims).GetTensorMutableRawData());

    // ONNX Runtime also reuses an input of another type of the same width, which a kernel does
    // not expect.
    for (size_t j = 0; j < inputs.size(); ++j) {
      if (inputs[j] == nullptr || inputs[j] != outputs[i]) continue;
      if (body[body.inputs()[j]].type.dtype == dtype) continue;
      const size_t bytes = node.GetInput(inputs_[j]).GetTensorSizeInBytes();
      inputs[j] = std::memcpy(scratch.Take(bytes), inputs[j], bytes);
    }
  }

  SessionWorkers workers(context);
  kernel.Run(inputs, absl::MakeSpan(outputs), workspace, &workers);
}

}  // namespace fusewell::ort
