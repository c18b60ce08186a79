// Walks the tiles of a planned stage.
#pragma once

#include "ops/cpu/stage_plan.h"
#include "ops/cpu/workers.h"

namespace fusewell::cpu {

// `tensors` are the stage's inputs, then its outputs. `workspace` starts on a cache line, and has
// the size that the tiling asks for. `workers` may be null.
void RunStage(const StagePlan& plan, char* const* tensors, char* workspace, Workers* workers);

}  // namespace fusewell::cpu
