// Runs the pass over a graph file, for every command that does.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/command.h"
#include "proto/fused_nodes.h"
#include "proto/model.h"

namespace fusewell::cli {

struct FusionFlags {
  std::string emit;  // Empty for the format's default.
  OpenOptions open;
  std::vector<std::string> rules;
  std::vector<std::string> disabled;
  bool no_elementwise = false;
  bool no_verify = false;

  void Declare(Arguments& arguments);
};

struct Fusion {
  std::unique_ptr<Model> model;  // Rewritten, but not saved.
  Report report;
  std::vector<int> origins;  // For each of report.fused, a Replacement::group that it holds.
  // Over all graphs of the model.
  int64_t nodes_before = 0;
  int64_t nodes_after = 0;
};

// Sees each graph with its patch, before that is applied.
using Observer = std::function<void(const Dialect&, const HostGraph&, const Patch&)>;

absl::StatusOr<Fusion> Fuse(const std::filesystem::path& path, const FusionFlags& flags,
                            const Observer& observe = {});

// The fused nodes of a graph file as it stands, or if it has none, those that `--emit fused` gives.
absl::StatusOr<std::vector<FusedNode>> FusedNodesIn(const std::filesystem::path& path,
                                                    const FusionFlags& flags);

}  // namespace fusewell::cli
