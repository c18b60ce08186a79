// Mutates a graph file field by field. Nearly every change to its bytes stops at the parser.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// libFuzzer's own mutation, which also draws on its dictionary.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace fusewell::fuzz {

// Both give nothing if the format is not one of protobuf's, or a file does not parse.

// `file` with a few fields changed, added, moved or removed.
std::optional<std::string> Mutate(std::string_view format, std::string_view file, uint32_t seed);

// `file` with one part of `donor`, such as a node, an attribute or a type.
std::optional<std::string> Graft(std::string_view format, std::string_view file,
                                 std::string_view donor, uint32_t seed);

}  // namespace fusewell::fuzz
