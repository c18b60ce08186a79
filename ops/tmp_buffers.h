// The scratch memory of a tile program, and its form as a node's `tmp_buffers` attribute.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ops/tile_program.h"
#include "tiling/platform.h"
#include "tiling/tmp_buffer.h"

namespace fusewell {

// Sizes are expressions in kRows and kCols.
std::vector<TmpBuffer> TmpBuffersOf(const Stage& stage, Family family);

// One string per buffer and platform family.
std::vector<std::string> EncodeTmpBuffers(const Stage& stage);

// One entry of the attribute.
struct TmpBufferEntry {
  std::string platform;  // "CPU", "Ascend" for every SoC, or the name of one family.
  TmpBuffer buffer;

  bool AppliesTo(Family family) const;
};

std::string_view NameOf(MemorySpace space);  // "fast" or "global"
std::string_view NameOf(Lifetime lifetime);  // "tile", "row" or "kernel"

// The format's version, the platform, the space and the lifetime; then the bytes:
// "v1 CPU fast tile: 4 * cols * rows".
std::string ToString(const TmpBufferEntry& entry);
// Fails on damaged text and names a newer version.
absl::StatusOr<TmpBufferEntry> ParseTmpBuffer(std::string_view text);

// The bytes that a whole attribute asks of `family` for a tile of this size.
absl::StatusOr<int64_t> EvaluateTmpBuffers(absl::Span<const std::string> attribute, Family family,
                                           int64_t rows, int64_t cols);

}  // namespace fusewell
