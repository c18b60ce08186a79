// The self-test's inputs. Fusewell worked out the expected results from the same function.
#pragma once

#include <cstdint>

namespace fusewell::self_test {

// For a float a multiple of 1/64 in (-1, 1), which all three types hold exactly; else 0 or 1.
inline float InputValue(uint64_t input, uint64_t index, bool is_float) {
  uint64_t bits = (index * 16 + input + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93 >> 32;
  return is_float ? (static_cast<float>(bits % 127) - 63) / 64 : static_cast<float>(bits % 4 != 0);
}

}  // namespace fusewell::self_test
