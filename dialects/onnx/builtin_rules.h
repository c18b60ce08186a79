// ONNX's own fused ops, as rules.
#pragma once

#include <vector>

#include "fusion_rules/rule.h"

namespace fusewell::onnx_ops {

std::vector<Rule> BuiltinRules(int64_t opset);

}  // namespace fusewell::onnx_ops
