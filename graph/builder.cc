#include "graph/builder.h"

#include <algorithm>

#include "graph/status.h"

namespace fusewell {

const Node& Val::node() const {
  static const Node blank;
  return id_ < 0 ? blank : builder_->graph()[id_];
}

std::optional<int64_t> Val::rank() const {
  const std::optional<Shape>& shape = node().type.shape;
  return shape ? std::optional<int64_t>(shape->size()) : std::nullopt;
}

std::optional<Ints> Val::ints() const {
  const std::optional<Shape>& contents = node().contents;
  return contents ? StaticDims(*contents) : std::nullopt;
}

bool Val::IsAll(double value) const {
  if (is_number()) return number_ == value;
  const Node* at = &node();
  while (KindOf(at->op) == OpKind::kView ||
         (at->op == Op::kCast && RoundTo(at->type.dtype, value) == value)) {
    at = &builder_->graph()[at->args[0]];
  }
  if (at->op != Op::kConstant) return false;
  for (int64_t i = 0; i < at->constant->size(); ++i) {
    if (at->constant->Get(i) != value) return false;
  }
  return true;
}

Val Builder::Input(Type type, std::string name) {
  return Add({.name = std::move(name), .type = std::move(type)}, {});
}

Val Builder::Constant(Tensor tensor) {
  return {this, status_.ok() ? graph_.AddConstant(std::move(tensor)) : -1};
}
Val Builder::Scalar(DType dtype, double value) { return Constant(Tensor::Of(dtype, {}, {value})); }
Val Builder::Vector(const Ints& values) { return Constant(Tensor::OfInts(values)); }

Val Builder::Add(Node node, absl::Span<const Val> args) {
  // The operands that share a type: not a condition. An exponent may have any.
  const absl::Span<const Val> peers = args.subspan(node.op == Op::kWhere ? 1 : 0);
  const auto* typed = std::ranges::find_if(peers, [](Val v) { return !v.is_number(); });
  DType dtype = typed == peers.end() ? DType::kF32 : typed->dtype();
  if (node.op == Op::kPow && typed == peers.begin() && ComputesInF32(dtype)) dtype = DType::kF32;
  node.args.clear();
  for (const Val arg : args)
    node.args.push_back((arg.is_number() ? Scalar(dtype, arg.number()) : arg).id());
  if (!status_.ok()) return {this, -1};
  const absl::StatusOr<ValueId> id = graph_.Add(std::move(node));
  return id.ok() ? Val(this, *id) : Fail(id.status());
}

Val Builder::Fail(absl::Status status) {
  status_.Update(std::move(status));
  return {this, -1};
}

Val Apply(Op op, absl::Span<const Val> args, Ints axes, bool keep) {
  const auto* value = std::ranges::find_if(args, [](Val v) { return !v.is_number(); });
  FW_ASSERT(value != args.end());
  return value->builder().Add({.op = op, .axes = std::move(axes), .keep = keep}, args);
}

Val Cast(Val x, DType to) {
  if (x.is_number()) return RoundTo(to, x.number());
  return x.dtype() == to ? x : x.builder().Add({.op = Op::kCast, .type = {to}}, {x});
}

}  // namespace fusewell
