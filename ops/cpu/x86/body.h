// Straight-line code for several vectors of a sweep at once, and the values that outlive it.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "ops/cpu/x86/encoder.h"

namespace fusewell::cpu::x86 {

// One vector's work, so many rows and columns from the current position. The vector axis counts in
// vectors.
struct Point {
  int row = 0;
  int col = 0;
  bool ragged = false;
  int accumulator = 0;
  bool first = false;  // Whether that accumulator holds nothing yet.
};

// Where a value stays while a loop runs: a register if any can be spared, else memory.
struct Home {
  int reg = -1;
  int slot = -1;
  std::optional<Xbyak::RegExp> memory;
};

class Body {
 public:
  static constexpr int kMostRows = kShortRowsAtOnce;
  static constexpr int kMostCols = 8;

  // `inner` is the axis of the innermost loop. Each reduction gets up to four accumulators.
  Body(Assembler& code, Pointers& pointers, const Trace& trace, Axis inner, int accumulators);

  // Homes that are given up when it ends.
  class Scope {
   public:
    explicit Scope(Body& body) : body_(body), size_(body.held_.size()) {}
    ~Scope() { body_.Release(size_); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Body& body_;
    size_t size_;
  };

  const std::vector<int>& reductions() const { return reductions_; }  // Positions in the trace.
  // How many points can be interleaved without spilling.
  int width() const { return width_; }
  int accumulators() const { return accumulator_count_; }

  // Emits the code for what does not vary along `axes`, for points that differ in their row.
  void Hoist(Axes axes, absl::Span<const Point> points);
  void ClearAccumulators();
  // Emits the loads, arithmetic, reductions and stores of these points.
  void Emit(absl::Span<const Point> points);

  // For the code that ends a reduction. These registers last until Allocator::Next.
  Xbyak::Xmm Accumulator(size_t reduction, int number);
  Allocator& registers() { return registers_; }
  Encoder& encoder() { return encoder_; }

 private:
  Home NewHome(bool in_register);
  void Release(size_t size);
  Value*& ValueAt(int uop, const Point& point);
  void Instantiate(int uop, const Point& point);
  void Flush();
  Home& HoistedAt(int uop, int row);

  Assembler& code_;
  Pointers& pointers_;
  const Trace& trace_;
  const Axis inner_;
  Allocator registers_;
  Encoder encoder_;
  std::vector<int> reductions_;
  std::vector<bool> foldable_;  // Per uop: a load that its users can do themselves.
  int width_ = 1;
  int working_registers_ = 0;  // What the innermost loop needs for itself.

  std::vector<Home> hoisted_;       // Per uop and row.
  std::vector<Home> accumulators_;  // Per reduction and number.
  int accumulator_count_ = 0;
  std::vector<Home*> held_;

  // Of the block at hand.
  std::deque<Value> values_;
  std::vector<Value*> table_;  // Per uop, row and column.
  std::vector<Instance> instances_;
  std::vector<std::pair<Value*, Home*>> exports_;
};

}  // namespace fusewell::cpu::x86
