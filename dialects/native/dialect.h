// The ops of Fusewell's own graph files: the functions of the text form ("exp", "softmax") and the
// registered ops ("Softmax", "LogAddExp"). Any other op is opaque.
#pragma once

#include "fusion_rules/dialect.h"

namespace fusewell {

const Dialect& NativeDialect();

// Whether the node's op has a meaning, so that a refusal to expand it is a fault of the file.
bool IsNativeOp(const HostNode& node);

}  // namespace fusewell
