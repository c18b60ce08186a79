// libFuzzer's entry points. FUSEWELL_FUZZ names the format.
#include <cstdint>
#include <cstdlib>
#include <functional>

#include "test/fuzz/mutator.h"
#include "test/fuzz/targets.h"

namespace {

const char* FuzzedFormat() {
  const char* format = std::getenv("FUSEWELL_FUZZ");
  return format != nullptr ? format : "";
}

std::string_view AsText(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

size_t CopyOut(std::string_view file, uint8_t* out, size_t max_size) {
  return file.copy(reinterpret_cast<char*>(out), max_size);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view file = AsText(data, size);
  // Verifying takes far longer than all the rest, so only a sample of the inputs is verified.
  const bool verify = std::hash<std::string_view>()(file) % 64 == 0;
  fusewell::fuzz::Try(FuzzedFormat(), file, verify);
  return 0;
}

// libFuzzer finds these two through weak symbols.
#pragma GCC visibility push(default)

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  // One in eight is left to test the parser.
  const auto file = seed % 8 == 0
                        ? std::nullopt
                        : fusewell::fuzz::Mutate(FuzzedFormat(), AsText(data, size), seed);
  return file ? CopyOut(*file, data, max_size) : LLVMFuzzerMutate(data, size, max_size);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* donor,
                                            size_t donor_size, uint8_t* out, size_t max_size,
                                            unsigned seed) {
  const auto file =
      fusewell::fuzz::Graft(FuzzedFormat(), AsText(data, size), AsText(donor, donor_size), seed);
  return file ? CopyOut(*file, out, max_size) : 0;
}

#pragma GCC visibility pop
