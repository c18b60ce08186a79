// A graph behind the plugin's C interface, which behaves as GE's does and can be made to refuse.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "dialects/ge/import.h"
#include "plugin/ge/host.h"
#include "test/ge/sketch.h"

namespace fusewell::test {

class FakeHost {
 public:
  explicit FakeHost(const Sketch& sketch);

  bool Fuse();
  // The edges, as "exp=Exp:0 -> y=RealDiv:0", then the nodes and the list of outputs.
  std::set<std::string> Describe() const;

  std::string soc;
  std::vector<const char*> op_types;
  int steps_until_refusal = -1;  // That one step fails, if no fusion is reported yet.
  std::vector<size_t> reported;  // The number of nodes that each fusion replaced.

 private:
  struct Node {
    std::string name;
    std::string type;
    std::vector<GeDesc> outputs;
    Attributes attributes;
    bool removed = false;
  };

  bool Step() { return !reported.empty() || steps_until_refusal-- != 0; }
  GeEnd End(FwGeEnd end) const { return {listed_[end.node], end.index}; }
  std::string Spell(GeEnd end) const;

  FwGeAttribute OpTypes();
  int ListNodes();
  bool ReadNode(int node, FwGeNode* out);
  bool ReadAttribute(int node, const char* name, FwGeAttribute* out);
  const char* Dump();
  bool AddNode(const FwGeNode* node);
  bool SetAttribute(int node, const char* name, const FwGeAttribute* value);
  bool Link(FwGeEnd from, FwGeEnd to);
  bool SetOutputs(const FwGeEnd* outputs, size_t count);
  void Report(const int* before, size_t before_count, const int* after, size_t after_count);
  bool RemoveNode(int node);

  std::vector<Node> nodes_;
  std::vector<int> listed_;
  std::set<std::pair<GeEnd, GeEnd>> edges_;
  std::vector<GeEnd> outputs_;

  // What has been lent.
  std::vector<FwGePort> ports_;
  std::vector<FwGeEdge> lent_edges_;
  Ints ints_;
  float real_ = 0;
  std::vector<const char*> strings_;
  std::string dump_;
};

}  // namespace fusewell::test
