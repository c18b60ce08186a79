#include "library_form.h"

#include <algorithm>
#include <cmath>

namespace fusewell::host {
namespace {

class FormMaker {
 public:
  FormMaker(const Operator& op, const Call& call) : op_(op), call_(call) {}

  // An error, or nothing.
  std::string Run() {
    for (size_t i = 0; i < op_.inputs; ++i) {
      form_.ports.push_back({PatternOf(i), {}});
      if (i == 0 || !kernel().reduces) Broadcast(form_.ports[i].shape);
    }
    if (const Call::Attribute* base = Find(Role::kBase);
        base != nullptr && base->number != -1 &&
        !(base->number > 0 && std::isfinite(base->number))) {
      return "base must be a positive number, or -1 for e";
    }
    const Call::Attribute* groups = Find(Role::kGroups);
    return groups != nullptr ? WalkGroups(groups->integers[0]) : WalkAxes();
  }

  const Form& form() const { return form_; }

 private:
  const Kernel& kernel() const { return op_.kernels[0]; }

  const Call::Attribute* Find(Role role) const {
    const auto found = std::find(op_.attributes.begin(), op_.attributes.end(), role);
    return found == op_.attributes.end() ? nullptr
                                         : &call_.attributes[found - op_.attributes.begin()];
  }

  std::vector<Expr> PatternOf(size_t input) const {
    std::vector<Expr> pattern;
    for (const int64_t dim : call_.shapes[input]) {
      pattern.push_back(dim >= 0 ? Expr(dim) : Expr::Symbol("unknown"));
    }
    return pattern;
  }

  // A clash is left for the caller's check of each port against the loops.
  void Broadcast(const std::vector<Expr>& shape) {
    if (shape.size() > shape_.size())
      shape_.insert(shape_.begin(), shape.size() - shape_.size(), 1);
    auto dim = shape_.end() - static_cast<ptrdiff_t>(shape.size());
    for (const Expr& other : shape) {
      if (other != 1 && (*dim == 1 || !dim->constant())) *dim = other;
      ++dim;
    }
  }

  std::string MarkReduced() {
    const auto rank = static_cast<int64_t>(shape_.size());
    Dims axes = {-1};
    for (const Role role : {Role::kAxis, Role::kFromAxis, Role::kAxes}) {
      if (const Call::Attribute* attribute = Find(role)) axes = attribute->integers;
    }
    for (const int64_t axis : axes) {
      // A scalar counts as a row of one element.
      if (rank == 0 && (axis == 0 || axis == -1)) continue;
      if (axis < -rank || axis >= rank) {
        return "axis " + std::to_string(axis) + " is outside rank " + std::to_string(rank);
      }
      const int64_t first = axis < 0 ? axis + rank : axis;
      const int64_t end = Find(Role::kFromAxis) != nullptr ? rank : first + 1;
      for (int64_t i = first; i < end; ++i) form_.loops[i].reduced = true;
    }
    for (Form::Loop& loop : form_.loops) loop.reduced = loop.reduced || axes.empty();
    return {};
  }

  // One loop for each axis.
  std::string WalkAxes() {
    Axes all;
    for (const Expr& dim : shape_) {
      all.push_back({static_cast<int>(all.size())});
      form_.loops.push_back({dim, false});
    }
    if (std::string error = kernel().reduces ? MarkReduced() : ""; !error.empty()) return error;
    for (Form::Port& port : form_.ports) {
      if (port.shape.size() > all.size()) return "an input has more axes than the first";
      port.axes.assign(all.end() - static_cast<ptrdiff_t>(port.shape.size()), all.end());
    }

    const Call::Attribute* keep = Find(Role::kKeepDims);
    const bool keeps = keep != nullptr
                           ? keep->integers[0] != 0
                           : Find(Role::kAxis) != nullptr || Find(Role::kFromAxis) != nullptr;
    for (const Kernel::Operand& operand : kernel().operands) {
      if (static_cast<size_t>(operand.port) < op_.inputs) continue;
      Form::Port& port = form_.ports.emplace_back();
      for (size_t axis = 0; axis < all.size(); ++axis) {
        const bool gone = operand.per_row && form_.loops[axis].reduced;
        if (gone && !keeps) continue;
        port.shape.push_back(gone ? 1 : shape_[axis]);
        port.axes.push_back(gone ? std::vector<int>() : all[axis]);
      }
    }
    return {};
  }

  // [N, C, ...] as [N, groups, C / groups, ...]. The other inputs have one element per channel.
  std::string WalkGroups(int64_t groups) {
    if (shape_.size() < 2) return "x must have a batch and a channel axis";
    if (groups < 1 || shape_[1].constant().value_or(0) % groups != 0) {
      return shape_[1].ToString() + " channels do not make " + std::to_string(groups) +
             " equal groups";
    }
    form_.loops = {{shape_[0], false}, {groups, false}, {FloorDiv(shape_[1], groups), true}};
    Axes all = {{0}, {1, 2}};
    for (size_t axis = 2; axis < shape_.size(); ++axis) {
      all.push_back({static_cast<int>(form_.loops.size())});
      form_.loops.push_back({shape_[axis], true});
    }
    for (size_t i = 1; i < op_.inputs; ++i) {
      if (form_.ports[i].shape.size() > 1) return "scale and bias must be vectors";
      form_.ports[i].axes.assign(form_.ports[i].shape.size(), all[1]);
    }
    form_.ports[0].axes = all;
    form_.ports.push_back({shape_, all});
    return {};
  }

  const Operator& op_;
  const Call& call_;
  std::vector<Expr> shape_;
  Form form_;
};

}  // namespace

std::optional<Form> LibraryForm(const Operator& op, const Call& call, std::string* error) {
  FormMaker maker(op, call);
  *error = maker.Run();
  return error->empty() ? std::optional(maker.form()) : std::nullopt;
}

}  // namespace fusewell::host
