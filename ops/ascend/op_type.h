// The names by which Graph Engine finds a fused node's kernel. The pass and the package both take
// them from here.
#pragma once

#include <string>
#include <string_view>

namespace fusewell::ascend {

// "FusedSoftmaxX" and 16 hex digits: a hash of the node's `program` attribute, since op types are
// global across models. CANN wants only letters and digits in a type.
std::string OpTypeOf(std::string_view fused_op, std::string_view program);

// Every port is required and has the format ND. A fused op has no IR attributes.
inline std::string InputPort(size_t index) { return "x" + std::to_string(index); }
inline std::string OutputPort(size_t index) { return "y" + std::to_string(index); }

}  // namespace fusewell::ascend
