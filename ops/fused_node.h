// What a fused node stores in a host's graph.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/attribute.h"
#include "graph/graph.h"
#include "ops/tile_program.h"

namespace fusewell {

inline constexpr std::string_view kDomain = "ai.fusewell";

// The op of a fused node, by the core that it holds. ONNX appends "_" and a number, so that
// each distinct body has an op type of its own.
inline constexpr std::string_view kFusedSoftmax = "FusedSoftmax";
inline constexpr std::string_view kFusedWelford = "FusedWelford";
inline constexpr std::string_view kFusedRegion = "FusedRegion";
// Which of the three an op type is; empty if none.
std::string_view FusedOpOf(std::string_view op_type);
inline bool IsFusedOp(std::string_view op_type) { return !FusedOpOf(op_type).empty(); }

inline constexpr std::string_view kProgramAttribute = "program";         // A string.
inline constexpr std::string_view kTmpBuffersAttribute = "tmp_buffers";  // A list of strings.

// Null if the attribute is missing or no string.
inline const std::string* ProgramOf(const Attributes& attributes) {
  return FindAttribute<std::string>(attributes, kProgramAttribute);
}

// A format version, then the body's text without shapes: "v1; x0: f32; ...; return t4".
std::string EncodeProgram(const Graph& body);
// The body, with inputs of unknown rank. Fails on damaged text and names a newer version.
absl::StatusOr<Graph> DecodeProgram(std::string_view attribute);

}  // namespace fusewell
