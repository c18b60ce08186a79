// The floating-point mode that kernels compute in.
#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#elif !defined(__aarch64__)
#include <cfenv>
#endif

namespace fusewell::cpu {

// While it lives, this thread rounds to nearest, keeps denormals and traps nothing. Results are
// then the same on every thread, whatever the host has set on each.
class StandardFloatMode {
 public:
  StandardFloatMode() : saved_(Get()) {
    if (differs()) Set((saved_ & ~kControl) | kStandard);
  }
  ~StandardFloatMode() {
    if (differs()) Set(saved_);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kControl = 0xffc0;
  static constexpr uint64_t kStandard = 0x1f80;
  static uint64_t Get() { return _mm_getcsr(); }
  static void Set(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr uint64_t kControl = ~uint64_t{0};
  static constexpr uint64_t kStandard = 0;
  static uint64_t Get() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void Set(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
  static constexpr uint64_t kControl = ~uint64_t{0};
  static constexpr uint64_t kStandard = FE_TONEAREST;
  static uint64_t Get() { return std::fegetround(); }
  static void Set(uint64_t mode) { std::fesetround(static_cast<int>(mode)); }
#endif

  bool differs() const { return (saved_ & kControl) != kStandard; }

  const uint64_t saved_;
};

}  // namespace fusewell::cpu
