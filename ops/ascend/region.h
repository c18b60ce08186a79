// A fused op's body as an Ascend kernel, or why it cannot be one.
#pragma once

#include <optional>

#include "graph/graph.h"
#include "graph/status.h"
#include "ops/ascend/package/op_host/fusewell/operator.h"
#include "ops/ascend/schedule.h"

namespace fusewell::ascend {

struct Region {
  // The body with inputs of the form's shapes. Its symbols are generated: none is a model's.
  Graph body;
  Schedule schedule;
  host::Kernel kernel;
  host::Form form;
  Bindings sample;  // Small sizes for the symbols, on which the body is valid.
};

// `body` has the shapes of the graph around it. Where the kernel allows, the form takes every
// dimension but a 1 at run time, even those that the graph fixes.
OrRefusal<Region> RegionOf(const Graph& body);

// Why `emit-ascend` could not write a kernel for `body`, if it could not.
std::optional<Refusal> Refuses(const Graph& body);

// What the host needs to know of a schedule. `ports` has the port of each of the stage's inputs and
// then of each of its outputs.
host::Kernel KernelOf(const Stage& stage, const Schedule& schedule, const std::vector<int>& ports);

}  // namespace fusewell::ascend
