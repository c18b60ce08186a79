#include "proto/ge/graph_editor.h"

#include <algorithm>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graph/status.h"
#include "proto/ge/attributes.h"
#include "proto/ge/op_writer.h"

namespace fusewell::ge_file {
namespace {

constexpr int64_t kNoPosition = -1;

// One entry of OpDef.input.
struct Edge {
  std::string source;
  int64_t position = kNoPosition;  // Among the readers of the source.
};

// The edges into an op, the control edges last.
struct Edges {
  std::vector<Edge> data;
  std::vector<Edge> control;
  bool changed = false;
};

GePort PortOf(std::string_view source) { return ParseGePort(source).value_or(GePort()); }

class Editor {
 public:
  Editor(const GeEdit& edit, GraphDef& graph)
      : edit_(edit), graph_(graph), is_removed_(graph.op_size()) {
    for (const int index : edit.removed) {
      is_removed_[index] = true;
      removed_names_.insert(graph.op(index).name());
    }
  }

  void Run() {
    for (int index = 0; index < graph_.op_size(); ++index) {
      edges_.push_back(is_removed_[index] ? Edges() : SurvivingEdges(graph_.op(index)));
    }
    for (const GeNewNode& node : edit_.added) Add(node);
    for (const GeFusion& fusion : edit_.fusions)
      RecordOriginals(fusion.before, graph_, Op(fusion.after.back()));
    for (const GeLink& link : edit_.links) Link(link);
    for (int index = 0; index < std::ssize(edges_); ++index) {
      if (edges_[index].changed) WriteEdges(edges_[index], Op(index));
    }
    UpdateLists();
    Splice();
  }

 private:
  OpDef& Op(int index) {
    return index < graph_.op_size() ? *graph_.mutable_op(index) : added_[index - graph_.op_size()];
  }

  std::string Spell(GeEnd end) const {
    const int old = graph_.op_size();
    return absl::StrCat(
        end.node < old ? graph_.op(end.node).name() : edit_.added[end.node - old].name, ":",
        end.index);
  }

  Edges SurvivingEdges(const OpDef& op) {
    const auto& positions = Get(op.attr(), kReaderPositions).list().i();
    Edges edges;
    for (int i = 0; i < op.input_size(); ++i) {
      Edge edge = {op.input(i), positions.size() == op.input_size() ? positions[i] : kNoPosition};
      if (edge.position >= 0 && edge.position < INT32_MAX) {
        has_positions_ = true;
        int64_t& next = next_positions_[edge.source];
        next = std::max(next, edge.position + 1);
      }
      const GePort port = PortOf(edge.source);
      if (port.index != kGeControl) {
        edges.data.push_back(std::move(edge));
      } else if (removed_names_.contains(port.node)) {
        edges.changed = true;
      } else {
        edges.control.push_back(std::move(edge));
      }
    }
    return edges;
  }

  void Add(const GeNewNode& node) {
    added_.push_back(WriteOp(node, graph_));
    Edges& edges = edges_.emplace_back(Edges{.changed = true});
    for (const GeNewPort& input : node.inputs)
      edges.data.push_back({input.peer ? Spell(*input.peer) : ""});
    for (const int source : node.after) edges.control.push_back({Spell({source, kGeControl})});
  }

  void Link(const GeLink& link) {
    Edges& edges = edges_[link.to.node];
    Edge edge = {Spell(link.from)};
    if (link.to.index == kGeControl) {
      edges.control.push_back(std::move(edge));
    } else if (edges.data[link.to.index].source != edge.source) {
      edges.data[link.to.index] = std::move(edge);
    } else {
      return;
    }
    edges.changed = true;
  }

  // Where a file records positions, every edge needs one of its own: of two edges with the same
  // source and position, GE silently drops one.
  void WriteEdges(const Edges& edges, OpDef& op) {
    op.clear_input();
    AttrDef positions;
    for (const std::vector<Edge>* kind : {&edges.data, &edges.control}) {
      for (const Edge& edge : *kind) {
        op.add_input(edge.source);
        const bool stays = edge.position != kNoPosition || edge.source.empty();
        positions.mutable_list()->add_i(stays ? edge.position : next_positions_[edge.source]++);
      }
    }
    if (has_positions_) (*op.mutable_attr())[kReaderPositions] = std::move(positions);
  }

  void UpdateLists() {
    erase_if(*graph_.mutable_input(),
             [&](std::string_view input) { return removed_names_.contains(PortOf(input).node); });
    if (!edit_.outputs) return;
    graph_.clear_output();
    for (const GeEnd end : *edit_.outputs) graph_.add_output(Spell(end));
  }

  void Splice() {
    std::multimap<int, OpDef*> by_place;
    for (size_t i = 0; i < added_.size(); ++i) by_place.emplace(edit_.added[i].place, &added_[i]);
    google::protobuf::RepeatedPtrField<OpDef> ops;
    auto next = by_place.begin();
    for (int index = 0; index < graph_.op_size(); ++index) {
      for (; next != by_place.end() && next->first == index; ++next)
        ops.Add(std::move(*next->second));
      if (!is_removed_[index]) ops.Add(std::move(*graph_.mutable_op(index)));
    }
    graph_.mutable_op()->Swap(&ops);
  }

  const GeEdit& edit_;
  GraphDef& graph_;
  std::vector<bool> is_removed_;
  absl::flat_hash_set<std::string> removed_names_;
  std::vector<OpDef> added_;
  std::vector<Edges> edges_;  // Of the old ops, then of the added ones.
  bool has_positions_ = false;
  absl::flat_hash_map<std::string, int64_t> next_positions_;  // By source.
};

}  // namespace

void ApplyEdit(const GeEdit& edit, GraphDef& graph) { Editor(edit, graph).Run(); }

}  // namespace fusewell::ge_file
