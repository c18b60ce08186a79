// Does for a registered op what CANN's runtime would: infers, tiles and launches it.
#pragma once

#include <string>
#include <vector>

#include "test/ascend/model/cann.h"
#include "test/ascend/model/npu.h"

namespace npu {

// These throw a Fault if the op's host code fails.

// Fills in the node's outputs.
void Infer(const std::string& type, gert::Node& node);

gert::TilingContext Tile(const std::string& type, const gert::Node& node,
                         fe::PlatFormInfos platform = {});

// `tensors` has the data of the inputs and the outputs.
Counts Execute(const std::string& type, gert::TilingContext& tiling,
               const std::vector<void*>& tensors);

}  // namespace npu
