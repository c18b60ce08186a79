#include "ops/cpu/x86/loops.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdlib>

#include "absl/functional/function_ref.h"
#include "ops/cpu/x86/body.h"

namespace fusewell::cpu::x86 {
namespace {

using Xbyak::Address, Xbyak::Label, Xbyak::Xmm;
using Xbyak::util::ptr;
using Xbyak::util::rax, Xbyak::util::rcx, Xbyak::util::rdx;
using Points = std::vector<Point>;
using Emitter = absl::FunctionRef<void()>;

constexpr int64_t kAtRunTime = Routine::kAtRunTime;
// An accumulator takes at most this many terms before it joins the row's total.
constexpr int64_t kTermsAlong = 32;
constexpr int64_t kTermsAcross = 16;

// How many accumulators each reduction may have. It is the same for all sweeps of a routine, so
// that a pipeline adds in the same order while it fills.
int AccumulatorsOf(const Routine& routine, Isa isa) {
  int64_t most = 1;
  for (const Sweep& sweep : routine.sweeps) {
    most = std::max(most, std::ranges::count_if(sweep.code, IsReduction, &Action::code));
  }
  return static_cast<int>(std::bit_floor<uint64_t>(
      std::clamp<int64_t>(isa.vector_registers() / 2 / most, 1, Body::kMostRows)));
}

// What the loops along and across rows have in common.
class Loops {
 protected:
  Loops(Assembler& code, const Routine& routine, const Sweep& sweep, Axis vector_axis)
      : code_(code),
        routine_(routine),
        lanes_(code.isa.lanes()),
        trace_(TraceOf(routine, sweep, code.isa, code.constants)),
        pointers_(code, routine, trace_, vector_axis),
        body_(code, pointers_, trace_, sweep.per_row ? kRow : kCol,
              AccumulatorsOf(routine, code.isa)) {}

  Address CounterOf(Axis axis) {
    const Address counter = code_.NewWord();
    code_.LoadExtent(rax, axis);
    code_.mov(counter, rax);
    return counter;
  }

  // for (; counter >= step; counter -= step) turn();
  void CountDown(const Address& counter, int64_t step, Emitter turn) {
    Label again;
    Label done;
    code_.sub(counter, step);
    code_.jl(done);
    code_.L(again);
    turn();
    code_.sub(counter, step);
    code_.jge(again);
    code_.L(done);
    code_.add(counter, step);
  }

  // for (; rcx + step <= rdx; rcx += step) turn();
  void CountUp(int64_t step, Emitter turn) {
    Label again;
    Label done;
    code_.sub(rdx, step);
    code_.cmp(rcx, rdx);
    code_.jg(done);
    code_.L(again);
    turn();
    code_.add(rcx, step);
    code_.cmp(rcx, rdx);
    code_.jle(again);
    code_.L(done);
    code_.add(rdx, step);
  }

  // If rcx is short of rdx, `turn` does the rest as a ragged vector.
  void Ragged(Emitter turn) {
    Label done;
    code_.mov(rax, rdx);
    code_.sub(rax, rcx);
    code_.jz(done);
    code_.SetRagged(kAtRunTime);
    turn();
    code_.L(done);
  }

  size_t reductions() const { return body_.reductions().size(); }
  const Uop& Reduction(size_t k) const { return trace_[body_.reductions()[k]]; }
  Code CodeOf(size_t k) const { return static_cast<Code>(Reduction(k).immediate); }

  Assembler& code_;
  const Routine& routine_;
  const int64_t lanes_;
  const Trace trace_;
  Pointers pointers_;
  Body body_;
};

// Vectors run along the columns. Short rows go four at a time, which hides their latencies and
// shares the shuffles that end their reductions.
class AlongRows : Loops {
 public:
  AlongRows(Assembler& code, const Routine& routine, const Sweep& sweep)
      : Loops(code, routine, sweep, kCol) {}

  void Emit() {
    const int64_t cols = routine_.cols;
    const bool near = std::ranges::all_of(routine_.operands, [](const Operand& operand) {
      return std::abs(operand.strides[kRow]) < (1 << 26);
    });
    const bool four = body_.accumulators() == Body::kMostRows;
    short_ = routine_.lines == 1 && cols > 0 && cols <= (four ? kShortRowVectors : 4) * lanes_;
    body_.Hoist(kAllAxes, {Point()});
    if (cols != kAtRunTime && cols % lanes_ != 0) code_.SetRagged(cols % lanes_);

    const Address rows = CounterOf(kRow);
    if (short_ && four && near)
      CountDown(rows, Body::kMostRows, [&] { EmitShortRows(Body::kMostRows); });
    CountDown(rows, 1, [&] { short_ ? EmitShortRows(1) : EmitLongRow(); });
  }

 private:
  void EmitShortRows(int rows) {
    const auto points = [&](int64_t whole, bool ragged, bool first) {
      Points result;
      // Row by row, since memory is slower in any other order.
      for (int row = 0; row < rows; ++row) {
        for (int col = 0; col < whole + (ragged ? 1 : 0); ++col)
          result.push_back({row, col, col == whole, row, first && col == 0});
      }
      return result;
    };
    const int64_t whole = routine_.cols / lanes_;
    const bool ragged = routine_.cols % lanes_ != 0;
    // A cheap body is unrolled further.
    const int64_t step = std::ssize(trace_) <= 40 ? 4 : std::ssize(trace_) <= 64 ? 2 : 1;
    Body::Scope scope(body_);
    if (whole <= step) {
      body_.Emit(points(whole, ragged, true));
    } else {
      body_.Hoist(Along(kCol), points(1, false, false));
      body_.ClearAccumulators();
      RepeatAlong(whole / step, points(step, false, false), step);
      body_.Emit(points(whole % step, ragged, false));
      code_.xor_(rcx, rcx);
    }
    for (size_t k = 0; k < reductions(); ++k) {
      rows == 1 ? StoreOne(k, body_.Accumulator(k, 0)) : StoreFour(k);
    }
    pointers_.Advance(kRow, rows);
  }

  // From rcx = 0.
  void RepeatAlong(int64_t turns, const Points& points, int64_t vectors) {
    Label again;
    code_.L(again);
    body_.Emit(points);
    code_.add(rcx, vectors * lanes_);
    if (turns == 1) return;
    code_.cmp(rcx, turns * vectors * lanes_);
    code_.jl(again);
  }

  Points Run(int64_t whole, bool ragged = false) const {
    Points points;
    for (int col = 0; col < whole + (ragged ? 1 : 0); ++col)
      points.push_back({0, col, col == whole, col % body_.accumulators()});
    return points;
  }

  void EmitLongRow() {
    Body::Scope scope(body_);
    body_.Hoist(Along(kLine) | Along(kCol), {Point()});
    body_.ClearAccumulators();
    const int64_t block = kTermsAlong * body_.accumulators() * lanes_;
    const bool one_block =
        routine_.lines != kAtRunTime && routine_.cols != kAtRunTime &&
        routine_.lines * RoundUp(routine_.cols, body_.accumulators() * lanes_) <= block;
    for (size_t k = 0; k < reductions() && !one_block; ++k) {
      totals_.push_back(code_.NewSlot());
      code_.vmovaps(ptr[code_.Slot(totals_[k])], body_.Accumulator(k, 0));
      body_.registers().Next();
    }

    if (routine_.lines == 1) {
      EmitLine(block);
    } else {
      const std::vector<Address> start = pointers_.Save(kLine);
      CountDown(CounterOf(kLine), 1, [&] {
        Body::Scope line(body_);
        body_.Hoist(Along(kCol), {Point()});
        EmitLine(block);
        if (!one_block) EndBlock();
        pointers_.Advance(kLine, 1);
      });
      pointers_.Restore(kLine, start);
    }

    for (size_t k = 0; k < reductions(); ++k) {
      const Xmm total = Joined(k);
      if (!one_block) body_.encoder().Join(CodeOf(k), total, total, ptr[code_.Slot(totals_[k])]);
      StoreOne(k, total);
    }
    pointers_.Advance(kRow, 1);
  }

  void EmitLine(int64_t block) {
    const int64_t width =
        reductions() == 0
            ? body_.width()
            : std::max<int64_t>(std::bit_floor<uint64_t>(body_.width()), body_.accumulators());
    const int64_t cols = routine_.cols;
    body_.encoder().streamer().BeginRun();
    if (cols != kAtRunTime && (cols <= block || reductions() == 0)) {
      if (cols >= width * lanes_) RepeatAlong(cols / (width * lanes_), Run(width), width);
      body_.Emit(Run(cols / lanes_ % width, cols % lanes_ != 0));
    } else {
      if (reductions() != 0) {
        CountDown(CounterOf(kCol), block, [&] {
          code_.lea(rdx, ptr[rcx + block]);
          CountUp(width * lanes_, [&] { body_.Emit(Run(width)); });
          EndBlock();
        });
      }
      code_.LoadExtent(rdx, kCol);
      CountUp(width * lanes_, [&] { body_.Emit(Run(width)); });
      cols == kAtRunTime ? EmitRest() : body_.Emit(Run(cols / lanes_ % width, cols % lanes_ != 0));
    }
    code_.xor_(rcx, rcx);
    body_.encoder().streamer().EndRun();
  }

  // From rcx to rdx, a vector at a time.
  void EmitRest() {
    CountUp(lanes_, [&] { body_.Emit(Run(1)); });
    Ragged([&] { body_.Emit(Run(0, true)); });
  }

  // All accumulators of a reduction, in one.
  Xmm Joined(size_t k) {
    std::vector<Xmm> parts;
    for (int number = 0; number < body_.accumulators(); ++number)
      parts.push_back(body_.Accumulator(k, number));
    for (size_t gap = 1; gap < parts.size(); gap *= 2) {
      for (size_t i = 0; i + gap < parts.size(); i += 2 * gap)
        body_.encoder().Join(CodeOf(k), parts[i], parts[i], parts[i + gap]);
    }
    return parts[0];
  }

  void EndBlock() {
    for (size_t k = 0; k < reductions(); ++k) {
      const Xmm sum = Joined(k);
      const Address total = ptr[code_.Slot(totals_[k])];
      body_.encoder().Join(CodeOf(k), sum, sum, total);
      code_.vmovaps(total, sum);
      body_.registers().Next();
    }
    body_.ClearAccumulators();
  }

  // These two add in the same order, so a row's result does not depend on which it meets.
  void StoreOne(size_t k, const Xmm& x) {
    const Xmm other = body_.registers().Temporary();
    for (const uint8_t order : {0x4e, 0xb1}) {
      code_.vpermilps(other, x, order);
      body_.encoder().Join(CodeOf(k), x, x, other);
    }
    const Xmm result = JoinQuads(k, x, other);
    code_.vmovss(ptr[pointers_.At(Reduction(k).operand, 0)], result);
    body_.registers().Next();
  }

  void StoreFour(size_t k) {
    const Xmm other = body_.registers().Temporary();
    const auto pair = [&](int number) {
      const Xmm a = body_.Accumulator(k, number);
      const Xmm b = body_.Accumulator(k, number + 1);
      code_.vunpckhps(other, a, b);
      code_.vunpcklps(a, a, b);
      body_.encoder().Join(CodeOf(k), a, a, other);
      return a;
    };
    const Xmm ab = pair(0);
    const Xmm cd = pair(2);
    code_.vshufps(other, ab, cd, 0xee);
    code_.vshufps(ab, ab, cd, 0x44);
    body_.encoder().Join(CodeOf(k), ab, ab, other);
    const Xmm results = JoinQuads(k, ab, other);
    code_.vmovups(ptr[pointers_.At(Reduction(k).operand, 0)], results);
    body_.registers().Next();
  }

  Xmm JoinQuads(size_t k, const Xmm& x, const Xmm& other) {
    const Xbyak::Ymm half(x.getIdx());
    const Xmm quad(x.getIdx());
    if (code_.isa.avx512) {
      code_.vextractf32x8(code_.Half(other), Xbyak::Zmm(x.getIdx()), 1);
      body_.encoder().Join(CodeOf(k), half, half, code_.Half(other));
      code_.vextractf32x4(Xmm(other.getIdx()), half, 1);
    } else {
      code_.vextractf128(Xmm(other.getIdx()), half, 1);
    }
    body_.encoder().Join(CodeOf(k), quad, quad, Xmm(other.getIdx()));
    return quad;
  }

  bool short_ = false;

  std::vector<int> totals_;  // Per reduction: the slot of the blocks so far.
};

// Vectors run across the rows. A few columns at a time are taken for all rows, so that memory is
// read in few streams.
class AcrossRows : Loops {
 public:
  AcrossRows(Assembler& code, const Routine& routine, const Sweep& sweep)
      : Loops(code, routine, sweep, kRow), per_row_(sweep.per_row) {}

  void Emit() {
    const int width =
        reductions() == 0 ? std::min(body_.width(), Body::kMostRows) : body_.accumulators();
    if (per_row_) {
      // Along rows, a tile has few of them.
      return ForRows(routine_.across_rows ? width : 1,
                     [&](const Points& points) { body_.Emit(points); });
    }

    body_.Hoist(kAllAxes, {Point()});
    if (routine_.cols > 0 && routine_.cols <= kTermsAcross) {
      return ForRows(width, [&](const Points& points) { EmitColumns(points, std::nullopt); });
    }
    body_.ClearAccumulators();
    if (reductions() != 0) ForRows(1, [&](const Points& points) { StoreResults(points, false); });
    const Address left = CounterOf(kCol);
    const Address count = code_.NewWord();
    code_.add(left, kTermsAcross - 1);
    CountDown(left, kTermsAcross, [&] {
      code_.mov(rax, left);
      code_.inc(rax);
      code_.mov(rdx, kTermsAcross);
      code_.cmp(rax, rdx);
      code_.cmovg(rax, rdx);
      code_.mov(count, rax);
      ForRows(width, [&](const Points& points) { EmitColumns(points, count); });
      pointers_.Advance(kCol, kTermsAcross);
    });
  }

 private:
  void ForRows(int width, absl::FunctionRef<void(const Points&)> turn) {
    Points points;
    for (int row = 0; row < width; ++row) points.push_back({.row = row, .accumulator = row});
    code_.LoadExtent(rdx, kRow);
    if (width > 1) CountUp(width * lanes_, [&] { turn(points); });
    Label done;
    // The usual rest goes in one turn, which hides latencies as the others do.
    if (const int64_t rest = routine_.last_rows % (width * lanes_); rest > lanes_ && !per_row_) {
      Label other;
      code_.lea(rax, ptr[rcx + rest]);
      code_.cmp(rax, rdx);
      code_.jne(other);
      points.resize((rest - 1) / lanes_ + 1);
      points.back().ragged = rest % lanes_ != 0;
      code_.SetRagged(rest % lanes_);
      turn(points);
      code_.jmp(done);
      code_.L(other);
    }
    CountUp(lanes_, [&] { turn({Point()}); });
    Ragged([&] { turn({Point{.ragged = true}}); });
    code_.L(done);
    code_.xor_(rcx, rcx);
  }

  // All columns, or `count` of them.
  void EmitColumns(const Points& points, const std::optional<Address>& count) {
    Body::Scope scope(body_);
    body_.Hoist(Along(kCol), points);
    body_.ClearAccumulators();
    const std::vector<Address> start = pointers_.Save(kCol);
    const Address left = code_.NewWord();
    count ? code_.mov(rax, *count) : code_.mov(rax, routine_.cols);
    code_.mov(left, rax);
    Label again;
    code_.L(again);
    body_.Emit(points);
    pointers_.Advance(kCol, 1);
    code_.dec(left);
    code_.jnz(again);
    pointers_.Restore(kCol, start);
    StoreResults(points, count.has_value());
  }

  void StoreResults(const Points& points, bool join) {
    for (size_t k = 0; k < reductions(); ++k) {
      for (const Point& point : points) {
        const int64_t bytes = point.row * code_.isa.vector_bytes();
        const Xmm result = body_.Accumulator(k, point.accumulator);
        if (join) {
          const Xmm before = body_.registers().Temporary();
          body_.encoder().Load(before, Reduction(k).operand, bytes, point.ragged);
          body_.encoder().Join(CodeOf(k), result, result, before);
        }
        body_.encoder().Store(result, Reduction(k).operand, bytes, point.ragged);
        body_.registers().Next();
      }
    }
  }

  const bool per_row_;
};

}  // namespace

void EmitSweep(Assembler& code, const Routine& routine, const Sweep& sweep) {
  Label skip;
  if (sweep.when != kAlways) {
    code.mov(rax, code.frame());
    code.test(code.dword[rax + offsetof(Frame, selected)], sweep.when);
    code.jz(skip);
  }
  if (sweep.per_row || routine.across_rows) {
    AcrossRows(code, routine, sweep).Emit();
  } else {
    AlongRows(code, routine, sweep).Emit();
  }
  code.L(skip);
}

}  // namespace fusewell::cpu::x86
