// What the name of a dimension in an ONNX shape says.
#pragma once

#include <string>
#include <string_view>

#include "graph/infer.h"

namespace fusewell {

// Tools write these placeholders for any unknown dimension, so two of them need not be equal.
inline Expr FromDimParam(std::string_view name) {
  const bool is_placeholder =
      name.empty() || name[0] == '?' || name == "*" || name == "-1" || name == "None";
  return is_placeholder ? UnknownDim() : Expr::Symbol(std::string(name));
}

}  // namespace fusewell
