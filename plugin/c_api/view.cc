#include "plugin/c_api/view.h"

#include <algorithm>
#include <cstdlib>

#include "absl/container/inlined_vector.h"
#include "graph/status.h"
#include "ops/cann_types.h"

namespace fusewell::c_api {
namespace {

// More than any address space, and small enough that sums of a few such sizes cannot overflow.
constexpr int64_t kMaxBytes = int64_t{1} << 60;

bool MultiplyWithinLimit(int64_t& product, int64_t factor) {
  return !__builtin_mul_overflow(product, factor, &product) && product > -kMaxBytes &&
         product < kMaxBytes;
}

// The sums that take each of several steps up to so many times.
class Sums {
 public:
  void Allow(int64_t step, int64_t times) {
    if (step == 0 || times == 0) return;
    reach_ += step * times;
    auto* place = std::ranges::find_if(terms_, [&](const Term& term) { return term.step <= step; });
    if (place == terms_.end() || place->step != step) place = terms_.insert(place, {step, 0});
    place->times += times;
  }

  int64_t reach() const { return reach_; }
  bool MayInclude(int64_t total) { return Search(0, total, reach_); }

 private:
  struct Term {
    int64_t step;
    int64_t times;
  };

  // Slices of one array leave a choice of two or three at each step.
  bool Search(size_t first, int64_t total, int64_t reach) {
    if (total < 0 || total > reach) return false;
    if (total == 0 || --patience_ < 0) return true;
    const auto [step, times] = terms_[first];
    reach -= step * times;
    for (int64_t n = std::min(times, total / step); n >= 0 && total - n * step <= reach; --n) {
      if (Search(first + 1, total - n * step, reach)) return true;
    }
    return false;
  }

  absl::InlinedVector<Term, 2 * FW_MAX_RANK + 1> terms_;  // The longest step first.
  int64_t reach_ = 0;
  int patience_ = 1 << 16;
};

}  // namespace

absl::StatusOr<View> View::Of(const fwTensor& tensor) {
  View view{DTypeOfCannNumber(tensor.dtype), tensor.rank};
  std::copy_n(tensor.dims, tensor.rank, view.dims.begin());
  const int64_t size = SizeOf(view.dtype);
  const bool empty = std::count(tensor.dims, tensor.dims + tensor.rank, 0) != 0;
  int64_t dense_bytes = size;
  view.high = empty ? 0 : size;
  for (int axis = view.rank - 1; axis >= 0; --axis) {
    const int64_t dim = view.dims[axis];
    if (dim < 0) return Invalid("has the negative dimension ", dim);
    view.strides[axis] = dense_bytes / size;
    if (!MultiplyWithinLimit(dense_bytes, std::max<int64_t>(dim, 1))) {
      return Invalid("is too large: its size overflows");
    }
    if (empty || dim == 1) continue;
    if (tensor.strides != nullptr) view.strides[axis] = tensor.strides[axis];
    int64_t reach = view.strides[axis];
    const bool fits = MultiplyWithinLimit(reach, (dim - 1) * size);
    if (fits) (reach < 0 ? view.low : view.high) += reach;
    if (!fits || view.high - view.low > kMaxBytes) return Invalid("has strides that overflow");
  }
  return view;
}

// Walking up through `a` and down through `b` must close the gap between their far ends.
bool Overlap(const View& a, const void* a_data, const View& b, const void* b_data) {
  const auto apart = static_cast<int64_t>(reinterpret_cast<uintptr_t>(b_data) -
                                          reinterpret_cast<uintptr_t>(a_data));
  if (a.empty() || b.empty() || apart >= a.high - b.low || apart <= a.low - b.high) return false;
  Sums walks;
  for (const View* view : {&a, &b}) {
    const int64_t size = SizeOf(view->dtype);
    walks.Allow(1, size - 1);
    for (int axis = 0; axis < view->rank; ++axis) {
      walks.Allow(std::abs(view->strides[axis]) * size, view->dims[axis] - 1);
    }
  }
  return walks.MayInclude(apart + b.high - 1 - a.low);
}

// A move along one axis must be undone by moves, either way, along the later ones.
bool OverlapsItself(const View& view) {
  for (int axis = 0; axis < view.rank && !view.empty(); ++axis) {
    if (view.dims[axis] == 1) continue;
    Sums walks;
    for (int later = axis + 1; later < view.rank; ++later) {
      walks.Allow(std::abs(view.strides[later]), 2 * (view.dims[later] - 1));
    }
    const int64_t middle = walks.reach() / 2;
    const int64_t step = std::abs(view.strides[axis]);
    walks.Allow(step, view.dims[axis] - 2);
    if (walks.MayInclude(middle - step)) return true;
  }
  return false;
}

}  // namespace fusewell::c_api
