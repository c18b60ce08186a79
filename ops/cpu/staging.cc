#include "ops/cpu/staging.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "ops/loop_nest.h"

namespace fusewell::cpu {
namespace {

// Nested loops, each with its strides on both sides.
struct Box {
  std::array<Span, 8 * sizeof(LoopSet) + 2> spans;
  size_t size = 0;
};

// Cuts a range into boxes, and calls visit(tensor offset, scratch offset) with each one's loops
// appended to `box`.
template <typename Visit>
void ForEachBox(const Dims& dims, size_t tensor, Range range, Box& box, Visit visit) {
  if (range.count == 1) return visit(OffsetOf(dims, tensor, range.first), 0);
  const size_t size = box.size;
  for (int64_t done = 0; done < range.count; box.size = size) {
    const int64_t at = range.first + done;
    int64_t inner = 1;
    for (size_t d = dims.size(); d-- > 0;) {
      const int64_t room = dims[d].extent - at / inner % dims[d].extent;
      const int64_t count = std::min(room, (range.count - done) / inner);
      if (count > 1)
        box.spans[box.size++] = {count, dims[d].strides[tensor], inner * range.scratch_stride};
      inner *= std::max<int64_t>(count, 1);
      if (count != dims[d].extent) break;
    }
    visit(OffsetOf(dims, tensor, at), done * range.scratch_stride);
    done += inner;
  }
}

// The first two spans go to `move`.
void MoveSpans(Move move, const Span* spans, size_t size, char* tensor, float* scratch) {
  if (size == 2) return move(tensor, scratch, spans[1], spans[0]);
  const Span& outer = spans[size - 1];
  for (int64_t i = 0; i < outer.count; ++i) {
    MoveSpans(move, spans, size - 1, tensor + i * outer.tensor_stride,
              scratch + i * outer.scratch_stride);
  }
}

void MoveBox(Move move, const Box& box, int64_t element_bytes, char* tensor, float* scratch) {
  decltype(box.spans) spans;
  spans[0] = spans[1] = {1, 0, 0};
  const auto end = std::copy_n(box.spans.begin(), box.size, spans.begin());
  const auto bring = [&](size_t to, auto score) {
    if (to < box.size)
      std::iter_swap(spans.begin() + to,
                     std::ranges::max_element(spans.begin() + to, end, {}, score));
  };
  // Whole vectors in scratch if there can be any, and then a loop that is dense in the tensor.
  bring(0, [](const Span& span) {
    return std::pair(span.scratch_stride == 1 && span.count >= 4, span.count);
  });
  bring(1, [&](const Span& span) {
    return std::pair(span.tensor_stride == element_bytes && spans[0].scratch_stride == 1,
                     span.count);
  });
  MoveSpans(move, spans.data(), std::max<size_t>(box.size, 2), tensor, scratch);
}

}  // namespace

void MoveTile(Move move, const Geometry& geometry, size_t tensor, char* start, float* scratch,
              Range rows, Range elements) {
  Box box;
  const int64_t element_bytes = SizeOf(geometry.tensors[tensor].dtype);
  ForEachBox(geometry.row_dims, tensor, rows, box, [&](int64_t row_bytes, int64_t row_floats) {
    ForEachBox(geometry.element_dims, tensor, elements, box, [&](int64_t bytes, int64_t floats) {
      MoveBox(move, box, element_bytes, start + row_bytes + bytes, scratch + row_floats + floats);
    });
  });
}

}  // namespace fusewell::cpu
