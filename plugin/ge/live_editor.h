// Carries out an edit on the graph that a host lends.
#pragma once

#include "absl/status/status.h"
#include "dialects/ge/edit.h"
#include "plugin/ge/host.h"

namespace fusewell::ge_live {

// All of it, or none of it if GE refuses a step.
absl::Status ApplyEdit(const GeEdit& edit, const GeImport& imported, const FwGeHost& host);

}  // namespace fusewell::ge_live
