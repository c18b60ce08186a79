#include "ops/cpu/x86/streamer.h"

#include <numeric>

namespace fusewell::cpu::x86 {
namespace {

using Xbyak::Address, Xbyak::Label, Xbyak::Xmm;
using Xbyak::util::ax, Xbyak::util::eax, Xbyak::util::rax, Xbyak::util::rcx, Xbyak::util::rdx;
using Xbyak::util::ptr;

constexpr int64_t kEdgeAheadBytes = 4 << 10;
constexpr int64_t kMostPitch = 1 << 20;

}  // namespace

Streamer::Streamer(Assembler& code, Allocator& registers, Pointers& pointers, const Trace& trace)
    : code_(code), registers_(registers), pointers_(pointers) {
  const auto slot = [&] { return ptr[code.Slot(code.NewSlot())]; };
  for (const Uop& uop : trace) {
    if (uop.micro == Micro::kStore && pointers.operand(uop.operand).streamed_bytes == kFloatBytes) {
      shifts_.emplace(uop.operand, Shift{code.NewWord(), code.NewWord(), slot(), slot(), slot()});
    }
  }
}

bool Streamer::Takes(int operand, bool ragged) const {
  return ragged ? shifts_.contains(operand) : pointers_.operand(operand).streamed_bytes != 0;
}

void Streamer::Store(const Xmm& from, int operand, int64_t bytes, bool ragged) {
  const auto found = shifts_.find(operand);
  if (found == shifts_.end()) return StoreAligned(from, operand, bytes);
  const Shift& shift = found->second;
  if (ragged) return code_.vmovaps(shift.ragged, from);

  const Xmm line = Line(shift, shift.before, from);
  code_.vmovaps(shift.before, from);
  Label later;
  Label done;
  if (bytes == 0) {
    code_.test(rcx, rcx);
    code_.jnz(later);
    // The loop's end is in rdx, and rcx is known to be 0.
    code_.mov(rcx, shift.lanes);
    code_.mov(eax, -1);
    code_.shl(eax, code_.cl);
    code_.mov(rcx, shift.line);
    StoreEdge(line, ptr[rcx]);
    code_.xor_(rcx, rcx);
    code_.jmp(done);
  }
  code_.L(later);
  code_.mov(rax, shift.line);
  code_.vmovntps(ptr[rax + rcx * kFloatBytes + bytes], line);
  code_.L(done);
}

void Streamer::StoreAligned(const Xmm& from, int operand, int64_t bytes) {
  const int size = from.getBit() / 8;
  if (size <= pointers_.operand(operand).streamed_bytes)
    return code_.vmovntps(ptr[pointers_.At(operand, bytes)], from);
  // The processor gathers the pieces of a cache line before it writes them out.
  const Xmm quad(registers_.Temporary().getIdx());
  code_.vmovntps(ptr[pointers_.At(operand, bytes)], Xmm(from.getIdx()));
  for (uint8_t k = 1; k < size / 16; ++k) {
    const Xbyak::Ymm whole = size == 64 ? Xbyak::Zmm(from.getIdx()) : Xbyak::Ymm(from.getIdx());
    code_.isa.avx512 ? code_.vextractf32x4(quad, whole, k) : code_.vextractf128(quad, whole, k);
    code_.vmovntps(ptr[pointers_.At(operand, bytes + int64_t{16} * k)], quad);
  }
}

void Streamer::BeginRun() {
  Words lanes;
  std::iota(lanes.begin(), lanes.end(), 0);
  for (const auto& [operand, shift] : shifts_) {
    code_.lea(rax, ptr[pointers_.At(operand, 0)]);
    code_.mov(shift.line, rax);
    // The line that two later runs share. A store that waits for memory holds up all after it.
    const PerAxis& strides = pointers_.operand(operand).strides;
    const int64_t pitch = strides[kLine] != 0 ? strides[kLine] : strides[kRow];
    if (pitch > 0 && pitch < kMostPitch)
      code_.prefetcht0(ptr[rax + (kEdgeAheadBytes / pitch + 2) * pitch]);
    code_.and_(shift.line, -static_cast<int>(kCacheLine));
    code_.and_(eax, kCacheLine - 1);
    code_.shr(eax, 2);
    code_.mov(shift.lanes, rax);
    // The numbers that come out negative name the last lanes of the vector before.
    const Xmm order = registers_.Temporary();
    code_.neg(eax);
    code_.vpbroadcastd(order, eax);
    code_.vpaddd(order, order, ptr[code_.ConstantNumber(code_.constants.NumberOf(lanes))]);
    code_.vmovaps(shift.order, order);
    registers_.Next();
  }
}

// What is left of the last whole vector, and the ragged one, reach into at most two lines.
void Streamer::EndRun() {
  for (const auto& [operand, shift] : shifts_) {
    const Xmm ragged = registers_.Temporary();
    code_.vmovaps(ragged, shift.ragged);
    code_.LoadExtent(rdx, kCol);
    code_.mov(rcx, rdx);
    code_.and_(rcx, kMaxLanes - 1);
    code_.add(rcx, shift.lanes);
    code_.mov(eax, -1);
    code_.bzhi(rax, rax, rcx);
    Label not_first;
    code_.and_(rdx, -static_cast<int>(kMaxLanes));
    code_.jnz(not_first);
    code_.mov(rcx, shift.lanes);
    code_.shr(eax, code_.cl);
    code_.shl(eax, code_.cl);
    code_.L(not_first);
    code_.mov(rcx, shift.line);
    StoreEdge(Line(shift, shift.before, ragged), ptr[rcx + rdx * kFloatBytes]);
    code_.shr(eax, kMaxLanes);
    StoreEdge(Line(shift, shift.ragged, ragged), ptr[rcx + rdx * kFloatBytes + kCacheLine]);
    code_.xor_(rcx, rcx);
    registers_.Next();
  }
}

Xmm Streamer::Line(const Shift& shift, const Address& first, const Xmm& second) {
  const Xmm line = registers_.Temporary();
  code_.vmovaps(line, shift.order);
  code_.vpermi2ps(line, second, first);
  return line;
}

// Stores the lanes that ax names. A line that the run shares with others goes through the cache.
void Streamer::StoreEdge(const Xmm& line, const Address& to) {
  Label whole;
  Label done;
  code_.cmp(ax, -1);
  code_.je(whole);
  code_.test(ax, ax);
  code_.jz(done);
  // Every other mask register may be in use.
  code_.kmovw(code_.k0, code_.k1);
  code_.kmovw(code_.k1, eax);
  code_.vmovaps(to | code_.k1, line);
  code_.kmovw(code_.k1, code_.k0);
  code_.jmp(done);
  code_.L(whole);
  code_.vmovntps(to, line);
  code_.L(done);
}

}  // namespace fusewell::cpu::x86
