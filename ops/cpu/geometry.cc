#include "ops/cpu/geometry.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "ops/computable.h"
#include "tiling/platform.h"

namespace fusewell::cpu {
namespace {

// A loop shorter than this would leave most lanes idle.
constexpr int64_t kFewLanes = 8;
// Up to this length, transposing rows costs less than reducing each within a vector.
constexpr int64_t kShortRow = 5;
// Fewer elements than this do not pay for a call of a routine.
constexpr int64_t kSmallCall = 128;
// Nor for working out how to move them through scratch.
constexpr int64_t kSmallMove = 1024;
// Without a reduction, a row takes a second loop while it is shorter than this.
constexpr int64_t kSmallPlane = 4096;

int64_t CountOf(absl::Span<const Dim> dims) {
  int64_t count = 1;
  for (const Dim& dim : dims) count *= dim.extent;
  return count;
}

// The tensor's one stride over these loops, if it has one.
std::optional<int64_t> StrideOver(absl::Span<const Dim> dims, size_t tensor) {
  for (size_t d = 1; d < dims.size(); ++d) {
    if (dims[d - 1].strides[tensor] != dims[d].strides[tensor] * dims[d].extent)
      return std::nullopt;
  }
  return dims.empty() ? 0 : dims.back().strides[tensor];
}

// Appends a loop, or lengthens the last one if every tensor runs on from one into the other.
void Append(Dims& dims, Dim dim) {
  const auto runs_on = [&](int64_t outer, int64_t inner) { return outer == inner * dim.extent; };
  if (!dims.empty() && std::ranges::equal(dims.back().strides, dim.strides, runs_on)) {
    dim.extent *= dims.back().extent;
    dims.pop_back();
  }
  dims.push_back(std::move(dim));
}

class Arranger {
 public:
  Arranger(const Stage& stage, absl::Span<const Ints> strides) : stage_(stage) {
    for (const Loop& loop : stage.loops) {
      loops_.push_back({loop.extent.constant().value(), Ints(strides.size())});
      geometry_.reduces |= loop.reduced;
    }
    for (const std::vector<Access>* side : {&stage.inputs, &stage.outputs}) {
      for (const Access& access : *side) AddTensor(access, strides[geometry_.tensors.size()]);
    }
  }

  Geometry Run(bool may_pack) && {
    bool row_is_innermost = false;
    for (const int loop : MemoryOrder()) {
      row_is_innermost = !stage_.loops[loop].reduced;
      Append(row_is_innermost ? geometry_.outer : geometry_.element_dims, loops_[loop]);
    }
    if (may_pack && Pack()) return std::move(geometry_);
    if (geometry_.reduces) {
      ArrangeReduction(row_is_innermost);
    } else {
      ArrangeMap();
    }
    for (size_t tensor = 0; tensor < geometry_.tensors.size(); ++tensor) Walk(tensor);
    return std::move(geometry_);
  }

 private:
  void AddTensor(const Access& access, const Ints& strides) {
    for (size_t d = 0; d < access.dims.size(); ++d) {
      int64_t stride = strides[d] * SizeOf(access.dtype);
      for (size_t k = access.dims[d].size(); k-- > 0;) {
        Dim& loop = loops_[access.dims[d][k]];
        loop.strides[geometry_.tensors.size()] += stride;
        stride *= loop.extent;
      }
    }
    geometry_.tensors.push_back({access.dtype, geometry_.tensors.size() >= stage_.inputs.size()});
  }

  // The loops as the main tensor has them: a reduction's first full input, else the first output.
  std::vector<int> MemoryOrder() const {
    std::vector<int> order(loops_.size());
    for (int loop = 0; loop < std::ssize(order); ++loop) order[loop] = loop;
    for (size_t t = geometry_.reduces ? 0 : stage_.inputs.size(); t < geometry_.tensors.size();
         ++t) {
      if (std::ranges::any_of(loops_, [&](const Dim& dim) { return dim.strides[t] == 0; }))
        continue;
      std::ranges::sort(
          order, {}, [&](int loop) { return std::pair(-std::abs(loops_[loop].strides[t]), loop); });
      break;
    }
    return order;
  }

  static void MoveLast(size_t count, Dims& from, Dims& to) {
    count = std::min(count, from.size());
    to.assign(from.end() - static_cast<ptrdiff_t>(count), from.end());
    from.resize(from.size() - count);
  }

  // Takes rows of 2, 4 or 8 elements, if each tensor is dense or the same for all rows.
  bool Pack() {
    Dims loops = geometry_.outer;
    loops.insert(loops.end(), geometry_.element_dims.begin(), geometry_.element_dims.end());
    if (loops.size() != 2 || geometry_.element_dims.size() > 1) return false;
    const int64_t length = loops[1].extent;
    if (length != 2 && length != 4 && length != 8) return false;

    std::vector<TensorWalk> walks = geometry_.tensors;
    for (size_t t = 0; t < walks.size(); ++t) {
      TensorWalk& walk = walks[t];
      const int64_t row = loops[0].strides[t];
      const int64_t col = loops[1].strides[t];
      const bool dense = col == SizeOf(walk.dtype);
      if (!IsStorable(walk.dtype) || (!dense && col != 0) ||
          (row != 0 && (!dense || row != col * length)))
        return false;
      walk.direct = true;
      walk.by_element = row != 0;
      walk.strides[kCol] = row != 0 ? col : 0;
      walk.period = row == 0 && dense ? length : 1;
    }
    geometry_ = {.packed = length, .element_dims = std::move(loops), .tensors = std::move(walks)};
    SetExtents(false);
    return true;
  }

  void ArrangeMap() {
    Dims& loops = geometry_.outer;
    const size_t count = loops.size();
    const bool flat = count < 2 || loops.back().extent < kFewLanes;
    const bool plane = count > 2 && CountOf(absl::MakeSpan(loops).last(2)) < kSmallPlane;
    MoveLast(flat ? count : plane ? 2 : 1, loops, geometry_.element_dims);
    MoveLast(1, loops, geometry_.row_dims);
    SetExtents(!flat);
  }

  void ArrangeReduction(bool row_is_innermost) {
    Dims& loops = geometry_.outer;
    const int64_t length = CountOf(geometry_.element_dims);
    const int64_t neighbours = loops.empty() ? 1 : loops.back().extent;
    const bool short_rows = length <= kShortRow && CountOf(loops) >= kFewLanes;
    geometry_.across_rows =
        short_rows ||
        (row_is_innermost &&
         (neighbours >= kFewLanes || (neighbours > kFewLanes / 2 && length < 2 * kMaxLanes)));
    const bool transposes = row_is_innermost && !geometry_.across_rows;
    const bool all_rows = neighbours * length < (transposes ? kSmallMove : kSmallCall) &&
                          (!geometry_.across_rows || !row_is_innermost || neighbours < kFewLanes);
    MoveLast(all_rows ? loops.size() : 1, loops, geometry_.row_dims);
    SetExtents(!geometry_.across_rows && length != 0 &&
               geometry_.element_dims.back().extent >= kFewLanes);
  }

  // With `lines`, the columns are only the innermost loop of a row.
  void SetExtents(bool lines) {
    const Dims& elements = geometry_.element_dims;
    line_dims_ = lines ? elements.size() - 1 : 0;
    geometry_.extents = {CountOf(geometry_.row_dims),
                         CountOf(absl::MakeSpan(elements).first(line_dims_)),
                         CountOf(absl::MakeSpan(elements).subspan(line_dims_))};
    geometry_.rows = CountOf(geometry_.outer) * geometry_.extents[kRow];
    geometry_.row_length = CountOf(elements);
  }

  void Walk(size_t tensor) {
    TensorWalk& walk = geometry_.tensors[tensor];
    const absl::Span<const Dim> elements = geometry_.element_dims;
    const std::optional<int64_t> row = StrideOver(geometry_.row_dims, tensor);
    const std::optional<int64_t> line = StrideOver(elements.first(line_dims_), tensor);
    const std::optional<int64_t> col = StrideOver(elements.subspan(line_dims_), tensor);
    walk.by_row = row != 0;
    walk.by_element = line != 0 || col != 0;
    if (!row || !line || !col || !IsStorable(walk.dtype)) return;
    walk.strides = {*row, *line, *col};

    const auto is_dense = [&](int64_t stride) {
      return stride == 0 || stride == SizeOf(walk.dtype);
    };
    // A value per row is read by sweeps whose vectors run across the rows.
    const bool across = geometry_.across_rows || (geometry_.reduces && !walk.by_element);
    walk.direct = is_dense(across ? *row : *col);
  }

  const Stage& stage_;
  Dims loops_;
  size_t line_dims_ = 0;
  Geometry geometry_;
};

}  // namespace

double Geometry::Footprint() const {
  int64_t bytes = 0;
  for (const TensorWalk& walk : tensors) bytes += Flows(walk) ? SizeOf(walk.dtype) : 0;
  return static_cast<double>(bytes) * static_cast<double>(rows * row_length);
}

bool Geometry::IsBeyondCore() const {
  return Footprint() > 2 * static_cast<double>(HostCpu(1).fast_bytes);
}

Geometry GeometryOf(const Stage& stage, absl::Span<const Ints> strides, bool may_pack) {
  return Arranger(stage, strides).Run(may_pack);
}

}  // namespace fusewell::cpu
