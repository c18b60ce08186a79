// Tensor descriptors, between GE's files and GeDesc.
#pragma once

#include "dialects/ge/ge_graph.h"
#include "proto/ge/ge_ir.pb.h"

namespace fusewell::ge_file {

GeDesc ReadDesc(const TensorDescriptor& descriptor);
TensorDescriptor WriteDesc(const GeDesc& desc);
TensorDef WriteTensor(const Tensor& tensor);

// Records, as GE's own fusions do, that a result stands for `origin`. An older record stays.
void RecordOrigin(const GePort& origin, TensorDescriptor& descriptor);

}  // namespace fusewell::ge_file
