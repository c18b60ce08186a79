#include "ops/ascend/schedule.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/status.h"
#include "ops/ascend/listing.h"
#include "ops/ascend/spelling.h"

namespace fusewell::ascend {
namespace {

using Arg = Listing::Arg;
using Pool = Listing::Pool;
using Value = Listing::Value;

// An elementwise primitive's function in vector.h or functions.h.
struct Function {
  Op op;
  std::string_view name;
  int work = 0;          // Scratch arguments.
  bool in_place = true;  // Whether the result may be an operand.
  unsigned scalars = 0;  // A bit for each operand that may be a float, if no other is.
  bool commutes = false;
  std::string_view infix;  // Where the scalar unit can do it too.
};

constexpr Function kFunctions[] = {
    {Op::kNeg, "Neg"},
    {Op::kAbs, "Abs"},
    {Op::kExp, "Exp"},
    {Op::kLog, "Log"},
    {Op::kLog1p, "Log1p", 2, false},
    {Op::kSqrt, "Sqrt"},
    {Op::kTanh, "Tanh", 3, false},
    {Op::kErf, "Erf", 3, false},
    {Op::kAcos, "Acos", 3, false},
    {Op::kIsNan, "IsNan", 1},
    {Op::kNot, "Not"},
    {Op::kAdd, "Add", 0, true, 0b10, true, "+"},
    {Op::kSub, "Sub", 0, true, 0b11, false, "-"},
    {Op::kMul, "Mul", 0, true, 0b10, true, "*"},
    {Op::kDiv, "Div", 0, true, 0b00, false, "/"},
    {Op::kPow, "Pow", 3, false},
    {Op::kMaximum, "Maximum", 0, true, 0b10, true},
    {Op::kMinimum, "Minimum", 0, true, 0b10, true},
    {Op::kLess, "Less", 1, true, 0b10},
    {Op::kLessEqual, "LessEqual", 1, true, 0b10},
    {Op::kEqual, "Equal", 1, true, 0b10, true},
    {Op::kAnd, "Minimum", 0, true, 0b10, true},
    {Op::kOr, "Maximum", 0, true, 0b10, true},
    {Op::kWhere, "Where", 1, true, 0b110},
};

Function FunctionOf(const TileProgram& program, const Instruction& step) {
  if (step.op == Op::kCast) {
    return {step.op, step.dtype == DType::kF16 ? "RoundTo<half>" : "RoundTo<bfloat16_t>", 1};
  }
  if (step.op == Op::kPow && program.code[step.args[1]].op == Op::kConstant) {
    const float halves = 2 * program.code[step.args[1]].constant;
    if (halves == std::round(halves) && std::abs(halves) <= 16) {
      return {step.op, "Pow", 2, false, 0b10};
    }
  }
  const auto* found = std::ranges::find(kFunctions, step.op, &Function::op);
  FW_ASSERT(found != std::end(kFunctions));
  return *found;
}

std::string_view FoldOf(Op op) {
  return op == Op::kMax ? "<Fold::kMax>" : op == Op::kMin ? "<Fold::kMin>" : "<Fold::kSum>";
}

// What both ways through a stage, whole and streamed, have in common.
struct Analysis {
  enum class Kind : uint8_t { kScalar, kRow, kTile };

  Analysis(const Stage& stage, Naming names) : stage(stage), naming(std::move(names)) {
    for (size_t i = naming.inputs.size(); i < stage.inputs.size(); ++i) {
      naming.inputs.push_back(absl::StrCat("x", i));
    }
    for (size_t i = naming.outputs.size(); i < stage.outputs.size(); ++i) {
      naming.outputs.push_back(absl::StrCat("y", i));
    }
    reduces = std::ranges::any_of(stage.loops, &Loop::reduced);
    for (const Instruction& step : code()) kinds.push_back(KindFor(step));
    for (size_t i = 0; i < stage.outputs.size(); ++i) {
      // Storing rounds anyway.
      const Instruction& result = code()[stage.program.results[i]];
      const bool rounds_twice = result.op == Op::kCast && result.dtype == stage.outputs[i].dtype;
      results.push_back(rounds_twice ? result.args[0] : stage.program.results[i]);
    }
  }

  const std::vector<Instruction>& code() const { return stage.program.code; }

  // The tiling scalar that an input is, or -1.
  int AttributeOf(const Instruction& input) const {
    const auto found = std::ranges::find(naming.attributes, naming.inputs[input.operand]);
    return found == naming.attributes.end() ? -1
                                            : static_cast<int>(found - naming.attributes.begin());
  }

  // A uniform value that the scalar unit cannot work out counts as a row's.
  Kind KindFor(const Instruction& step) const {
    if (step.level == Level::kElement) return Kind::kTile;
    if (step.op == Op::kConstant || step.op == Op::kShape) return Kind::kScalar;
    if (step.op == Op::kInput) return AttributeOf(step) >= 0 ? Kind::kScalar : Kind::kRow;
    const bool scalar =
        step.level == Level::kUniform && !FunctionOf(stage.program, step).infix.empty() &&
        kinds[step.args[0]] == Kind::kScalar && kinds[step.args[1]] == Kind::kScalar;
    return scalar ? Kind::kScalar : Kind::kRow;
  }

  bool IsPerRow(const Access& output) const {
    return reduces && std::ranges::none_of(output.dims, [&](const std::vector<int>& dim) {
             return std::ranges::any_of(dim, [&](int loop) { return stage.loops[loop].reduced; });
           });
  }

  // `roots` and what they are computed from, looking no further than values of another kind if
  // `only_tiles`.
  std::vector<bool> Needed(const std::vector<int>& roots, bool only_tiles) const {
    std::vector<bool> needed(code().size());
    for (const int root : roots) needed[root] = true;
    for (size_t i = code().size(); i-- > 0;) {
      if (only_tiles && kinds[i] != Kind::kTile) needed[i] = false;
      for (const int arg : code()[i].args) {
        if (arg >= 0 && needed[i]) needed[arg] = true;
      }
    }
    return needed;
  }

  const Stage& stage;
  Naming naming;
  bool reduces = false;
  std::vector<Kind> kinds;
  std::vector<int> results;
};

class Writer {
 public:
  Writer(const Analysis& analysis, const std::vector<Expr>& extents)
      : stage_(analysis.stage),
        analysis_(analysis),
        extents_(extents),
        needed_(analysis.Needed(analysis.results, false)),
        values_(code().size()) {}

  std::string Whole(host::Slots& slots) && {
    const bool loads = !Loads(needed_).empty();
    if (loads) listing_.Line("Bytes in = in_queue_.DeQue<uint8_t>();");
    listing_.Line("const Bytes out = out_queue_.AllocTensor<uint8_t>();");
    for (int i = 0; i < std::ssize(code()); ++i) {
      if (!needed_[i]) continue;
      values_[i] = IsReduction(i) ? ReduceWhole(i) : Compute(i, "in");
      for (int output = 0; output < std::ssize(stage_.outputs); ++output) {
        if (analysis_.results[output] == i) Store(output);
      }
    }
    listing_.Line("out_queue_.EnQue(out);");
    if (loads) listing_.Line("in_queue_.FreeTensor(in);");
    return listing_.Finish(slots);
  }

  std::string Streamed(host::Slots& slots) && {
    LoadRows();
    const int last = std::ranges::max(code(), {}, &Instruction::phase).phase;
    for (int phase = 0; phase <= last; ++phase) {
      for (int i = 0; i < std::ssize(code()); ++i) {
        if (needed_[i] && !IsTile(i) && !IsLoad(i) && !IsReduction(i) && code()[i].phase == phase) {
          values_[i] = Compute(i, "");
        }
      }
      Pass(phase);
    }
    std::vector<int> outputs;
    for (int output = 0; output < std::ssize(stage_.outputs); ++output) {
      if (analysis_.IsPerRow(stage_.outputs[output])) outputs.push_back(output);
    }
    StoreAll(outputs);
    slots.partials = partials_;
    return listing_.Finish(slots);
  }

 private:
  // What a reduction carries from chunk to chunk.
  struct Running {
    Value total;
    Value lost;
    Value shift;
    Value offset;
  };

  const std::vector<Instruction>& code() const { return stage_.program.code; }
  bool IsTile(int i) const { return analysis_.kinds[i] == Analysis::Kind::kTile; }
  bool IsScalar(int i) const { return analysis_.kinds[i] == Analysis::Kind::kScalar; }
  bool IsLoad(int i) const { return code()[i].op == Op::kInput && !IsScalar(i); }
  bool IsReduction(int i) const { return KindOf(code()[i].op) == OpKind::kReduce; }
  std::string NameFor(int i) const { return absl::StrCat(NameOf(code()[i].op), "_", i); }
  const std::string& PortOf(int load) const {
    return analysis_.naming.inputs[code()[load].operand];
  }

  // "x_, mask_"
  std::string Loads(const std::vector<bool>& among) const {
    std::vector<std::string> members;
    for (int i = 0; i < std::ssize(code()); ++i) {
      if (among[i] && IsLoad(i)) members.push_back(PortOf(i) + "_");
    }
    return absl::StrJoin(members, ", ");
  }

  Value Fill(std::string name, Pool pool, std::string number) {
    return listing_.Define(std::move(name), pool, "Fill", {std::move(number)}, true);
  }

  // An instruction's value, spread over a row or a tile if it is less than that.
  Value As(Pool pool, int i) {
    const auto* value = std::get_if<Value>(&values_[i]);
    if (value != nullptr && listing_.PoolOf(*value) == pool) return *value;
    const std::string name = absl::StrCat("spread_", spreads_++);
    if (value == nullptr) return Fill(name, pool, std::get<std::string>(values_[i]));
    return listing_.Define(name, pool, "Broadcast", {*value}, true);
  }

  Arg ComputeScalar(int i) {
    const Instruction& step = code()[i];
    if (step.op == Op::kConstant) return FloatLiteral(step.constant);
    std::string name = NameFor(i);
    std::string text;
    if (step.op == Op::kInput) {
      name = PortOf(i);
      text = absl::StrCat("Scalar(", analysis_.AttributeOf(step), ")");
    } else if (step.op == Op::kShape) {
      const auto index = std::ranges::find(extents_, step.extent) - extents_.begin();
      text = absl::StrCat("Scalar(", std::ssize(analysis_.naming.attributes) + index, ")");
    } else {
      text = absl::StrCat(std::get<std::string>(values_[step.args[0]]), " ",
                          FunctionOf(stage_.program, step).infix, " ",
                          std::get<std::string>(values_[step.args[1]]));
    }
    listing_.Line(absl::StrCat("const float ", name, " = ", text, ";"));
    return name;
  }

  // Anything but a reduction. A load reads the queue's buffer `in`.
  Arg Compute(int i, std::string_view in) {
    if (IsScalar(i)) return ComputeScalar(i);
    const Instruction& step = code()[i];
    const Pool pool = IsTile(i) ? Pool::kTile : Pool::kRow;
    if (step.op == Op::kInput) {
      std::vector<Arg> args = {std::string(in), PortOf(i) + "_"};
      if (SizeOf(stage_.inputs[step.operand].dtype) == 1) args.emplace_back(pool);
      return listing_.Define(PortOf(i), pool, "Load", std::move(args), false);
    }
    const Function function = FunctionOf(stage_.program, step);
    std::array<int, 3> operands = step.args;
    if (function.commutes && IsScalar(operands[0])) std::swap(operands[0], operands[1]);
    std::vector<Arg> args;
    unsigned scalars = function.scalars;
    for (size_t k = 0; k < operands.size() && operands[k] >= 0; ++k) {
      const bool stays = IsScalar(operands[k]) && (scalars >> k & 1) != 0;
      if (stays) scalars = 0;
      args.push_back(stays ? values_[operands[k]] : As(pool, operands[k]));
    }
    args.insert(args.end(), function.work, pool);
    return listing_.Define(NameFor(i), pool, function.name, std::move(args), function.in_place);
  }

  void Store(int output) {
    const Access& access = stage_.outputs[output];
    const Pool pool = analysis_.IsPerRow(access) ? Pool::kRow : Pool::kTile;
    std::vector<Arg> args = {"out", analysis_.naming.outputs[output] + "_",
                             As(pool, analysis_.results[output])};
    if (SizeOf(access.dtype) == 1) args.emplace_back(pool);
    listing_.Call("Store", std::move(args));
  }

  void StoreAll(const std::vector<int>& outputs) {
    if (outputs.empty()) return;
    listing_.Line("const Bytes out = out_queue_.AllocTensor<uint8_t>();");
    std::vector<std::string> members;
    for (const int output : outputs) {
      Store(output);
      members.push_back(analysis_.naming.outputs[output] + "_");
    }
    listing_.Line("out_queue_.EnQue(out);");
    listing_.Call("CopyOut", {absl::StrJoin(members, ", ")});
  }

  // The maximum, minimum or sum of what the tile holds of each row. A mean and a variance of one
  // operand share its sum.
  Value Fold(int i, std::string_view prefix) {
    const std::string_view fold = FoldOf(code()[i].op);
    const auto [slot, added] = folds_.try_emplace({code()[i].args[0], fold});
    if (added) {
      const std::string name = fold == FoldOf(Op::kSum) ? absl::StrCat("sum_", i) : NameFor(i);
      slot->second =
          listing_.Define(absl::StrCat(prefix, name), Pool::kRow, absl::StrCat("Reduce", fold),
                          {As(Pool::kTile, code()[i].args[0]), Pool::kTile}, false);
    }
    return slot->second;
  }

  Value DivideByLength(int i, Value total) {
    const Value length = Fill(absl::StrCat("length_", i), Pool::kRow, "RowLength()");
    return listing_.Define(NameFor(i), Pool::kRow, "Div", {total, length}, true);
  }

  static bool Averages(Op op) { return op == Op::kMean || op == Op::kVariance; }

  Value ReduceWhole(int i) {
    Value total = Fold(i, "");
    if (code()[i].op == Op::kVariance) {
      total = listing_.Define(absl::StrCat("m2_", i), Pool::kRow, "SquaredDeviations",
                              {As(Pool::kTile, code()[i].args[0]), total, Pool::kRow, Pool::kRow,
                               Pool::kTile, Pool::kTile},
                              false);
    }
    return Averages(code()[i].op) ? DivideByLength(i, total) : total;
  }

  void LoadRows() {
    std::vector<bool> rows = needed_;
    for (int i = 0; i < std::ssize(code()); ++i) rows[i] = rows[i] && !IsTile(i) && IsLoad(i);
    if (Loads(rows).empty()) return;
    listing_.Call("CopyIn", {Loads(rows)});
    listing_.Line("Bytes rows_in = in_queue_.DeQue<uint8_t>();");
    for (int i = 0; i < std::ssize(code()); ++i) {
      if (rows[i]) values_[i] = Compute(i, "rows_in");
    }
    listing_.Line("in_queue_.FreeTensor(rows_in);");
  }

  Running Start(int i) {
    const Op op = code()[i].op;
    const auto state = [&](std::string_view name) {
      return Fill(absl::StrCat(name, "_", i), Pool::kRow, "0.0f");
    };
    if (op == Op::kMax) return {Fill(NameFor(i), Pool::kRow, "-kInfinity")};
    if (op == Op::kMin) return {Fill(NameFor(i), Pool::kRow, "kInfinity")};
    if (op != Op::kVariance) return {state("sum"), state("lost")};
    return {state("m2"), state("lost"), state("shift"), state("offset")};
  }

  void Advance(int i, const Running& running) {
    const Op op = code()[i].op;
    Value part = Fold(i, "chunk_");
    if (op == Op::kMax || op == Op::kMin) {
      listing_.Call(op == Op::kMax ? "Maximum" : "Minimum", {running.total, running.total, part});
      return;
    }
    if (op == Op::kVariance) {
      part = listing_.Define(absl::StrCat("chunk_m2_", i), Pool::kRow, "WelfordStep",
                             {As(Pool::kTile, code()[i].args[0]), part, running.shift,
                              running.offset, Pool::kRow, Pool::kRow, Pool::kTile, Pool::kTile},
                             false);
    }
    listing_.Call("Accumulate",
                  {running.total, running.lost, part, Pool::kRow, Pool::kRow, Pool::kRow});
  }

  Value Finish(int i, const Running& running) {
    if (running.lost.id >= 0) listing_.Call("Settle", {running.total, running.lost, Pool::kRow});
    if (code()[i].op == Op::kVariance) {
      listing_.Call("MergeCores", {running.total, running.shift, running.offset, Pool::kRow});
      partials_ += 3;
    } else {
      listing_.Call(absl::StrCat("FoldCores", FoldOf(code()[i].op)), {running.total});
      ++partials_;
    }
    return Averages(code()[i].op) ? DivideByLength(i, running.total) : running.total;
  }

  // One pass over the rows: it stores what can be known by now, and gathers the next statistics.
  void Pass(int phase) {
    std::vector<int> roots;
    std::vector<int> outputs;
    for (int output = 0; output < std::ssize(stage_.outputs); ++output) {
      const int result = analysis_.results[output];
      if (analysis_.IsPerRow(stage_.outputs[output]) || code()[result].phase != phase) continue;
      outputs.push_back(output);
      roots.push_back(result);
    }
    std::vector<int> reductions;
    for (int i = 0; i < std::ssize(code()); ++i) {
      if (!needed_[i] || !IsReduction(i) || code()[i].phase != phase + 1) continue;
      reductions.push_back(i);
      roots.push_back(code()[i].args[0]);
    }
    if (roots.empty()) return;

    listing_.Line(absl::StrCat("// Pass ", ++passes_, "."));
    std::map<int, Running> running;
    for (const int i : reductions) running[i] = Start(i);
    const std::vector<bool> tiles = analysis_.Needed(roots, true);
    const std::string loads = Loads(tiles);
    listing_.OpenLoop("for (walk_.Rewind(); walk_.NextChunk();)");
    if (!loads.empty()) {
      listing_.Call("CopyIn", {loads});
      listing_.Line("Bytes in = in_queue_.DeQue<uint8_t>();");
    }
    for (int i = 0; i < std::ssize(code()); ++i) {
      if (tiles[i]) values_[i] = Compute(i, "in");
      if (running.contains(i)) Advance(i, running[i]);
    }
    StoreAll(outputs);
    if (!loads.empty()) listing_.Line("in_queue_.FreeTensor(in);");
    listing_.CloseLoop();
    for (const int i : reductions) values_[i] = Finish(i, running[i]);
  }

  const Stage& stage_;
  const Analysis& analysis_;
  const std::vector<Expr>& extents_;
  const std::vector<bool> needed_;
  Listing listing_;
  std::vector<Arg> values_;  // For each instruction: a value, or the text of a float.
  std::map<std::pair<int, std::string_view>, Value> folds_;
  int spreads_ = 0;
  int passes_ = 0;
  int partials_ = 0;
};

}  // namespace

Schedule ScheduleOf(const Stage& stage, Naming naming) {
  const Analysis analysis(stage, std::move(naming));
  Schedule schedule{.reduces = analysis.reduces};
  for (size_t i = 0; i < stage.program.code.size(); ++i) {
    const Instruction& step = stage.program.code[i];
    const Analysis::Kind kind = analysis.kinds[i];
    if (step.op == Op::kShape) schedule.extents.push_back(step.extent);
    if (step.op == Op::kInput && kind != Analysis::Kind::kScalar) {
      schedule.operands.push_back({false, step.operand, kind == Analysis::Kind::kRow});
    }
  }
  for (int i = 0; i < std::ssize(stage.outputs); ++i) {
    schedule.operands.push_back({true, i, analysis.IsPerRow(stage.outputs[i])});
  }
  schedule.compute = Writer(analysis, schedule.extents).Whole(schedule.slots);
  if (schedule.reduces) {
    schedule.stream = Writer(analysis, schedule.extents).Streamed(schedule.slots);
  }
  return schedule;
}

}  // namespace fusewell::ascend
