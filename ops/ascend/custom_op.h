// An op of a CANN custom operator package: all that its source is printed from.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/ascend/region.h"
#include "ops/registry.h"

namespace fusewell::ascend {

// Every name here is Fusewell's own. Nothing that a model calls its nodes, values or dimensions
// reaches the generated source.
struct CustomOp {
  struct Port {
    std::string name;
    // The type in each of the op's signatures. Ports whose type varies have that of the first.
    std::vector<DType> types;

    bool varies() const { return types.front() != types.back(); }
  };

  host::Operator host;
  std::string formula;                   // One or more lines.
  std::vector<Port> ports;               // Inputs, then outputs.
  std::vector<AttributeDef> attributes;  // For each of host.attributes.
  std::vector<Schedule> schedules;       // For each of host.kernels.

  const OpDef* library = nullptr;
  std::vector<Region> regions;  // Of a fused op, for each of host.forms.

  // "fusewell_softmax": the name of its files and its entry point, as CANN derives it.
  std::string Stem() const;
};

// "FusewellSoftmax" and so on. The prefix keeps them from replacing CANN's own ops. Optional inputs
// and outputs are required here, and attributes that choose a type, a tile or lanes are left out.
std::vector<CustomOp> LibraryOps();

// Adds a fused node to `ops`: a new op, or another form of the one with its program. `body` is that
// program with the shapes of the node's inputs.
std::optional<Refusal> AddFusedNode(std::string_view op_type, std::string_view program,
                                    const Graph& body, std::vector<CustomOp>& ops);

}  // namespace fusewell::ascend
