// What the pass fused and what it left.
#pragma once

#include <string>
#include <vector>

#include "graph/expr.h"

namespace fusewell {

// One distinct rewrite, with every place where it was made.
struct FusedGroup {
  std::string op;  // "FusedSoftmax", or a builtin such as "LayerNormalization".
  // What was recognised: "softmax", "layer_norm", "rms_norm", "gelu", ...; else "region".
  std::string meaning;
  std::string formula;  // The body, in the text form.
  std::vector<std::string> tmp_buffers;
  // Bytes of memory traffic per instance, with one read per operand and one write per result.
  Expr bytes_before;
  Expr bytes_after;
  bool verified = false;
  // The names of the host nodes taken, per instance.
  std::vector<std::vector<std::string>> instances;
};

// Reductions that were left for one and the same reason.
struct LeftGroup {
  std::string op;      // The host's op type.
  std::string reason;  // Follows "because".
  bool failed_verification = false;
  std::vector<std::string> nodes;
};

struct Report {
  // Every reduction of the host graph is in exactly one group of these two.
  std::vector<FusedGroup> fused;
  std::vector<LeftGroup> left;
  // Nodes whose first rewrite failed verification, and that another has replaced.
  std::vector<LeftGroup> retried;
};

}  // namespace fusewell
