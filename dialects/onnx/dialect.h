// What ONNX's ops mean. The file reader and the ONNX Runtime plugin share it.
#pragma once

#include "fusion_rules/dialect.h"

namespace fusewell {

// A fused node's type is `<op>_<n>`. The ONNX Runtime library registers each of the three ops with
// every n below this. A node with a higher number runs as the function that the model holds for it.
inline constexpr int kOnnxOpPoolSize = 256;

// It expects of a HostGraph: `opset` is that of the default domain, which nodes spell "" or
// "ai.onnx"; attributes are int64_t, double, std::string, Ints, std::vector<double> or a Tensor;
// a node with subgraphs is `pinned`.
const Dialect& OnnxDialect();

// The type for a value of ONNX's TensorProto.DataType, and back.
DType FromOnnxType(int64_t data_type);
int ToOnnxType(DType dtype);

}  // namespace fusewell
