// Carries out an edit on a GraphDef. What the edit does not name stays as it is.
#pragma once

#include "dialects/ge/edit.h"
#include "proto/ge/ge_ir.pb.h"

namespace fusewell::ge_file {

void ApplyEdit(const GeEdit& edit, GraphDef& graph);

}  // namespace fusewell::ge_file
