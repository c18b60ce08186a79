// How generated source spells types, numbers and blocks of text.
#pragma once

#include <string>
#include <string_view>

#include "graph/type.h"

namespace fusewell::ascend {

// "half", for a kernel. Empty for a type that the vector unit cannot convert to fp32.
std::string_view DeviceTypeOf(DType dtype);
// "FLOAT16": what follows ge::DT_ and ACL_.
std::string_view CannTypeOf(DType dtype);

// Reads back as the same float, given the constants kInfinity and kNan.
std::string FloatLiteral(float value);

// `text` with `prefix` before each line that is not empty, and a line break at its end.
std::string Prefixed(std::string_view prefix, std::string_view text);

}  // namespace fusewell::ascend
