// TPipe, TQue and TBuf.
#include <algorithm>

#include "test/ascend/model/core.h"

namespace npu {
namespace {

using State = Core::State;

Core::Queue& QueueOf(int queue) {
  Require(queue >= 0, "queue misuse: it was never given to InitBuffer");
  return CurrentCore().queues[queue];
}

Core::Buffer& BufferOf(int queue, Local tensor) {
  Require(tensor.buffer >= 0 && CurrentCore().buffers[tensor.buffer].queue == queue,
          "queue misuse: the tensor is not this queue's");
  return CurrentCore().buffers[tensor.buffer];
}

Local TakeFront(std::deque<int>& list, State state) {
  const int id = list.front();
  list.pop_front();
  CurrentCore().buffers[id].state = state;
  return {id, CurrentCore().buffers[id].begin};
}

}  // namespace

void Core::CheckAccess(Local at, int64_t bytes, Pipe pipe, int64_t alignment) const {
  Require(at.buffer >= 0, "uninitialised: a tensor has no buffer");
  const Buffer& buffer = buffers[at.buffer];
  Require(at.address % alignment == 0, "misaligned: an operand in the UB");
  Require(at.address >= buffer.begin && at.address + bytes <= buffer.end,
          "out of bounds: an operand leaves its buffer");
  const Position position = queues[buffer.queue].position;
  if (position == Position::kCalc) {
    Require(pipe == Pipe::kVector, "queue misuse: nothing orders a copy that uses a TBuf");
    return;
  }
  const Pipe producer = position == Position::kIn ? Pipe::kCopyIn : Pipe::kVector;
  const Pipe consumer = position == Position::kIn ? Pipe::kVector : Pipe::kCopyOut;
  Require((buffer.state == State::kAllocated && pipe == producer) ||
              (buffer.state == State::kDequeued && pipe == consumer),
          "queue misuse: a pipe touches a buffer that it does not hold");
}

int InitBuffer(Position position, int depth, int count, int64_t bytes) {
  Core& core = CurrentCore();
  Require(bytes > 0 && count > 0, "length limit: a buffer is empty");
  const int id = static_cast<int>(core.queues.size());
  core.queues.push_back({position, depth});
  for (int i = 0; i < count; ++i) {
    const int64_t begin = core.buffers.empty() ? 0 : core.buffers.back().end;
    const int64_t end = begin + (bytes + kBlock - 1) / kBlock * kBlock;
    Require(end <= kUbBytes, "UB overflow");
    Require(end <= kReservedUb, "reserved UB: a buffer reaches into the top 8 KiB");
    core.queues[id].free.push_back(static_cast<int>(core.buffers.size()));
    core.buffers.push_back({id, begin, end});
  }
  const auto alike = std::ranges::count(core.buffers, position, [&](const Core::Buffer& buffer) {
    return core.queues[buffer.queue].position;
  });
  Require(core.buffers.size() <= 64 && (position == Position::kCalc || alike <= 8),
          "length limit: too many buffers");
  return id;
}

Local Alloc(int queue) {
  Require(!QueueOf(queue).free.empty(), "queue misuse: no buffer is free, so the core would hang");
  const Local tensor = TakeFront(QueueOf(queue).free, State::kAllocated);
  Core& core = CurrentCore();
  std::fill(core.initialised.begin() + tensor.address,
            core.initialised.begin() + core.buffers[tensor.buffer].end, 0);
  return tensor;
}

void EnQue(int queue, Local tensor) {
  Core::Buffer& buffer = BufferOf(queue, tensor);
  Require(buffer.state == State::kAllocated, "queue misuse: EnQue without AllocTensor");
  Require(std::ssize(QueueOf(queue).enqueued) < QueueOf(queue).depth, "queue misuse: it is full");
  buffer.state = State::kEnqueued;
  QueueOf(queue).enqueued.push_back(tensor.buffer);
}

Local DeQue(int queue) {
  Require(!QueueOf(queue).enqueued.empty(), "queue misuse: DeQue from an empty queue");
  return TakeFront(QueueOf(queue).enqueued, State::kDequeued);
}

void Free(int queue, Local tensor) {
  Core::Buffer& buffer = BufferOf(queue, tensor);
  Require(buffer.state == State::kDequeued, "queue misuse: FreeTensor without DeQue");
  buffer.state = State::kFree;
  QueueOf(queue).free.push_back(tensor.buffer);
}

Local GetTmp(int queue, int64_t offset, int64_t bytes) {
  const int id = QueueOf(queue).free.front();
  const Local tensor = {id, CurrentCore().buffers[id].begin + offset};
  CurrentCore().CheckAccess(tensor, bytes, Pipe::kVector);
  return tensor;
}

}  // namespace npu
