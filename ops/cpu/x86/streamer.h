// Stores that pass the cache by. A cache line is slow unless it is streamed whole or not at all.
#pragma once

#include <map>

#include "ops/cpu/x86/allocator.h"
#include "ops/cpu/x86/pointers.h"

namespace fusewell::cpu::x86 {

// Floats that may start anywhere are shifted onto cache lines: each vector completes the line that
// the one before it began. They must be stored in order, between BeginRun and EndRun.
class Streamer {
 public:
  Streamer(Assembler& code, Allocator& registers, Pointers& pointers, const Trace& trace);

  bool Takes(int operand, bool ragged) const;
  void Store(const Xbyak::Xmm& from, int operand, int64_t bytes, bool ragged);

  // Around a dense run of columns, with rcx at 0.
  void BeginRun();
  void EndRun();

 private:
  struct Shift {
    Xbyak::Address line;   // The cache line in which the run starts.
    Xbyak::Address lanes;  // How many floats of it come before the run.
    Xbyak::Address order;  // The permutation that makes a line of two vectors.
    Xbyak::Address before;
    Xbyak::Address ragged;
  };

  void StoreAligned(const Xbyak::Xmm& from, int operand, int64_t bytes);
  Xbyak::Xmm Line(const Shift& shift, const Xbyak::Address& first, const Xbyak::Xmm& second);
  void StoreEdge(const Xbyak::Xmm& line, const Xbyak::Address& to);

  Assembler& code_;
  Allocator& registers_;
  Pointers& pointers_;
  std::map<int, Shift> shifts_;  // By operand.
};

}  // namespace fusewell::cpu::x86
