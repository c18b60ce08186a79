// A Patch in GE's terms: nodes to add, edges to move and nodes to remove. The file writer and the
// live plugin both carry out the same edit.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dialects/ge/import.h"
#include "fusion_rules/patch.h"

namespace fusewell {

struct GeNewPort {
  std::string name;
  GeDesc desc;
  // Of an input, its source. Of an output, the old result that it takes over, if any.
  std::optional<GeEnd> peer;
};

struct GeNewNode {
  // May be that of a removed node, so that whatever refers to the result by name still can.
  std::string name;
  std::string type;
  std::vector<GeNewPort> inputs;
  std::vector<GeNewPort> outputs;
  std::vector<int> after;
  Attributes attributes;
  int place = 0;  // The removed node in whose place it stands.
};

// An edge into a node that stays.
struct GeLink {
  GeEnd from;
  GeEnd to;
};

struct GeFusion {
  std::vector<int> before;
  std::vector<int> after;
};

struct GeEdit {
  std::vector<GeNewNode> added;
  std::vector<GeLink> links;                  // A data edge replaces the one that its input had.
  std::vector<int> removed;                   // With all their edges.
  std::optional<std::vector<GeEnd>> outputs;  // The graph's new list, if it changes.
  std::vector<GeFusion> fusions;
};

GeEdit PlanGeEdit(const GeGraph& graph, const GeImport& imported, const Patch& patch);

}  // namespace fusewell
