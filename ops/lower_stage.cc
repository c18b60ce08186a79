#include "ops/lower_stage.h"

#include <algorithm>
#include <bit>

namespace fusewell {
namespace {

class StageWriter {
 public:
  StageWriter(const Graph& graph, const LoopNest& nest)
      : graph_(graph), nest_(nest), lowered_(graph.size(), -1) {}

  Stage Write(absl::Span<const ValueId> nodes, absl::Span<const ValueId> outputs) && {
    stage_.loops = nest_.loops();
    for (const ValueId id : nodes) lowered_[id] = Compute(id);
    for (const ValueId id : outputs) {
      stage_.program.results.push_back(Operand(id));
      stage_.outputs.push_back(AccessOf(id));
    }
    DropDeadCode();
    OrderLoops();
    return std::move(stage_);
  }

 private:
  std::vector<Instruction>& code() { return stage_.program.code; }

  Access AccessOf(ValueId id) const {
    Access access{id, graph_[id].type.dtype, nest_.DimsOf(id)};
    const std::optional<Shape>& shape = graph_[id].type.shape;
    if (shape) access.dims.resize(shape->size());
    return access;
  }

  int Emit(Instruction step) {
    for (const int arg : step.args) {
      if (arg < 0) continue;
      step.level = std::max(step.level, code()[arg].level);
      step.phase = std::max(step.phase, code()[arg].phase);
    }
    if (KindOf(step.op) == OpKind::kReduce) {
      step.level = Level::kRow;
      ++step.phase;
    }
    // By bits, so that 0 and -0 stay apart.
    const auto same = std::ranges::find_if(code(), [&](const Instruction& other) {
      return other == step &&
             std::bit_cast<uint32_t>(other.constant) == std::bit_cast<uint32_t>(step.constant);
    });
    const int index = static_cast<int>(same - code().begin());
    if (same == code().end()) code().push_back(std::move(step));
    return index;
  }

  int Emit(Op op, int a, int b = -1) { return Emit({.op = op, .args = {a, b, -1}}); }
  int Number(double value) { return Emit({.constant = static_cast<float>(value)}); }

  // The value of a uniform node that is known now, exactly as its type holds it.
  std::optional<double> KnownNumber(ValueId id) const {
    const Node& node = graph_[id];
    if (node.op == Op::kConstant) return node.constant->Get(0);
    if (node.contents) return (*node.contents)[0].constant();
    if (node.op != Op::kCast && KindOf(node.op) != OpKind::kView) return std::nullopt;
    const std::optional<double> number = KnownNumber(node.args[0]);
    return number ? std::optional(RoundTo(node.type.dtype, *number)) : std::nullopt;
  }

  int Operand(ValueId id) {
    if (lowered_[id] < 0) lowered_[id] = IsUniform(graph_[id]) ? Uniform(id) : Load(id);
    return lowered_[id];
  }

  int Uniform(ValueId id) {
    const Node& node = graph_[id];
    if (const std::optional<double> number = KnownNumber(id)) return Number(*number);
    if (node.contents) return Emit({.op = Op::kShape, .extent = (*node.contents)[0]});
    return Compute(id);
  }

  int Load(ValueId id) {
    const LoopSet loops = nest_.SetOf(id);
    const bool per_row = nest_.reduced() != 0 && (loops & nest_.reduced()) == 0;
    stage_.inputs.push_back(AccessOf(id));
    return Emit({.op = Op::kInput,
                 .level = loops == 0 ? Level::kUniform
                          : per_row  ? Level::kRow
                                     : Level::kElement,
                 .operand = static_cast<int>(stage_.inputs.size()) - 1});
  }

  int Compute(ValueId id) {
    const Node& node = graph_[id];
    Instruction step{.op = node.op};
    const absl::Span<const ValueId> operands = DataOperands(node);
    for (size_t i = 0; i < operands.size(); ++i) step.args.at(i) = Operand(operands[i]);
    const int x = step.args[0];
    if (KindOf(node.op) == OpKind::kView) return x;
    if (KindOf(node.op) == OpKind::kReduce && nest_.SetOf(operands[0]) == nest_.SetOf(id)) {
      return node.op == Op::kVariance ? Emit(Op::kSub, x, x) : x;  // Of one element.
    }
    // Of no elements they would be infinite, and a bool must be 0 or 1.
    if (node.type.dtype == DType::kBool && (node.op == Op::kMax || node.op == Op::kMin)) {
      const int extreme = Emit(step);
      return node.op == Op::kMax ? Emit(Op::kMaximum, extreme, Number(0))
                                 : Emit(Op::kMinimum, extreme, Number(1));
    }
    if (node.op == Op::kCast) return Convert(x, graph_[operands[0]].type.dtype, node.type.dtype);
    if (node.op == Op::kPow && code()[step.args[1]].op == Op::kConstant) {
      const float exponent = code()[step.args[1]].constant;
      if (exponent == 1) return x;
      if (exponent == 2) return Emit(Op::kMul, x, x);
      if (exponent == 3) return Emit(Op::kMul, Emit(Op::kMul, x, x), x);
      if (exponent == -1) return Emit(Op::kDiv, Number(1), x);
    }
    return Emit(step);
  }

  int Convert(int x, DType from, DType to) {
    if (from == to || from == DType::kBool) return x;
    if (to == DType::kBool) return Emit(Op::kNot, Emit(Op::kEqual, x, Number(0)));
    if (to != DType::kF16 && to != DType::kBF16) return x;
    return Emit({.op = Op::kCast, .args = {x, -1, -1}, .dtype = to});
  }

  void DropDeadCode() {
    std::vector<bool> live(code().size());
    for (const int result : stage_.program.results) live[result] = true;
    for (size_t i = code().size(); i-- > 0;) {
      for (const int arg : code()[i].args) {
        if (arg >= 0 && live[i]) live[arg] = true;
      }
    }
    std::vector<int> renumbered(code().size());
    std::vector<Instruction> kept;
    for (size_t i = 0; i < code().size(); ++i) {
      if (!live[i]) continue;
      renumbered[i] = static_cast<int>(kept.size());
      kept.push_back(code()[i]);
      for (int& arg : kept.back().args) arg = arg < 0 ? arg : renumbered[arg];
    }
    for (int& result : stage_.program.results) result = renumbered[result];
    code() = std::move(kept);
  }

  // Puts the loops in the memory order of the operand that has the most of them.
  void OrderLoops() {
    std::vector<int> order;
    for (const std::vector<Access>* side : {&stage_.inputs, &stage_.outputs}) {
      for (const Access& access : *side) {
        if (std::popcount(nest_.SetOf(access.value)) > std::ssize(order))
          order = nest_.OrderOf(access.value);
      }
    }
    for (int loop = 0; loop < std::ssize(stage_.loops); ++loop) {
      if (std::ranges::count(order, loop) == 0) order.push_back(loop);
    }
    std::vector<int> position(order.size());
    for (int i = 0; i < std::ssize(order); ++i) {
      position[order[i]] = i;
      stage_.loops[i] = nest_.loops()[order[i]];
    }
    for (std::vector<Access>* side : {&stage_.inputs, &stage_.outputs}) {
      for (Access& access : *side) {
        for (std::vector<int>& dim : access.dims) {
          for (int& loop : dim) loop = position[loop];
        }
      }
    }
  }

  const Graph& graph_;
  const LoopNest& nest_;
  std::vector<int> lowered_;  // Each value's instruction.
  Stage stage_;
};

}  // namespace

Stage LowerStage(const Graph& graph, const LoopNest& nest, absl::Span<const ValueId> nodes,
                 absl::Span<const ValueId> outputs) {
  return StageWriter(graph, nest).Write(nodes, outputs);
}

}  // namespace fusewell
