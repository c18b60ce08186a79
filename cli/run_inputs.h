// The tensors that `fusewell run` gives a graph.
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "graph/host_graph.h"

namespace fusewell::cli {

struct InputFlags {
  std::vector<std::string> files;  // "NAME=FILE", or "FILE" for the next input that has none.
  bool random = false;
  std::vector<std::string> dims;

  void Declare(Arguments& arguments);
};

// One tensor per input of `graph`: from its file, else its default, else random.
absl::StatusOr<std::vector<Tensor>> GatherInputs(const HostGraph& graph, const InputFlags& flags);

}  // namespace fusewell::cli
