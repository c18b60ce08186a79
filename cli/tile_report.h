// A plan, as `fusewell tile` shows it.
#pragma once

#include "cli/json.h"
#include "ops/op_plan.h"

namespace fusewell::cli {

void AppendJson(const OpPlan& plan, Json::Object& members);
// Indented lines, to follow a heading.
void PrintPlan(const OpPlan& plan, const Platform& platform);

}  // namespace fusewell::cli
