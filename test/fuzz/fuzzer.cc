// libFuzzer's entry point. FUSEWELL_FUZZ names the format.
#include <cstdint>
#include <cstdlib>

#include "test/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const format = std::getenv("FUSEWELL_FUZZ");
  fusewell::fuzz::Try(format != nullptr ? format : "", {reinterpret_cast<const char*>(data), size});
  return 0;
}
