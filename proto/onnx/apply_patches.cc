#include "proto/onnx/apply_patches.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "dialects/onnx/dialect.h"
#include "fusion_rules/import.h"
#include "fusion_rules/order.h"
#include "graph/status.h"
#include "ops/fused_node.h"
#include "proto/onnx/attributes.h"
#include "proto/onnx/fused_functions.h"
#include "proto/onnx/walk.h"

namespace fusewell::onnx_file {
namespace {

using onnx::NodeProto;

constexpr int64_t kFirstIrWithFunctions = 8;

// What the edits of all graphs share.
struct Edit {
  Document& document;
  LocalFunctions& functions;
  const std::map<const Scope*, Patch>& patches;
  FusedFunctions fused_functions{document, functions.imports()};
  bool has_fused_nodes = false;
};

class GraphEditor {
 public:
  GraphEditor(Edit& edit, const Scope& scope)
      : edit_(edit),
        scope_(scope),
        host_(scope.host),
        graph_(*scope.proto),
        goes_(host_.nodes.size()),
        is_inlined_(scope.calls.size()) {}

  void Run() {
    for (const Scope::Child& child : scope_.children) EditChild(child);
    if (const auto patch = edit_.patches.find(&scope_); patch != edit_.patches.end()) {
      Apply(patch->second);
    }
    if (!changed_) return;
    RemoveUnreadConstants();
    // A call that stays runs as a whole, so a fused node may come to depend on itself through it.
    if (!WriteNodes()) {
      std::fill(is_inlined_.begin(), is_inlined_.end(), true);
      FW_ASSERT(WriteNodes());
    }
    ImportInlinedDomains();
    RemoveEntries();
  }

 private:
  // A node of the edited graph, with the values that it reads and writes.
  struct Piece {
    NodeProto* proto;
    HostNode edges;
  };

  void EditChild(const Scope::Child& child) {
    GraphEditor editor(edit_, *child.scope);
    editor.Run();
    if (!editor.changed_) return;
    InlineCall(scope_.nodes[child.node].call);
    changed_ = true;
    std::ranges::copy(editor.released_, std::back_inserter(maybe_unread_));
  }

  void InlineCall(int call) {
    for (; call != kNone && !is_inlined_[call]; call = scope_.calls[call].call) {
      is_inlined_[call] = true;
    }
  }

  void Remove(int node) {
    goes_[node] = changed_ = true;
    InlineCall(scope_.nodes[node].call);
    for (const int value : host_.nodes[node].outputs) {
      if (value != kAbsent) gone_.insert(host_.values[value].name);
    }
  }

  void Apply(const Patch& patch) {
    maybe_unread_.insert(maybe_unread_.end(), patch.dead_constants.begin(),
                         patch.dead_constants.end());
    for (const int node : patch.dead_nodes) Remove(node);
    for (const HostValue& value : patch.new_values) {
      new_values_.push_back(value);
      new_values_.back().name = edit_.document.UniqueName(value.name);
    }
    for (const Replacement& replacement : patch.replacements) {
      for (const int node : replacement.nodes) Remove(node);
      std::vector<Piece>& pieces = emitted_[std::ranges::max(replacement.nodes)];
      for (const HostNode& node : replacement.emitted) Emit(node, replacement, pieces);
    }
  }

  bool IsNew(int value) const { return value >= std::ssize(host_.values); }
  HostValue& NewValue(int value) { return new_values_[value - host_.values.size()]; }
  std::string NameOf(int value) {
    return value == kAbsent ? "" : IsNew(value) ? NewValue(value).name : host_.values[value].name;
  }

  void Emit(const HostNode& node, const Replacement& replacement, std::vector<Piece>& pieces) {
    NodeProto& proto = edit_.document.NewNode();
    for (const int value : node.inputs) {
      proto.add_input(NameOf(value));
      if (value == kAbsent) continue;
      if (!IsNew(value)) {
        InlineCall(scope_.values[value].call);
      } else if (const auto constant = std::exchange(NewValue(value).constant, nullptr)) {
        pieces.push_back({&edit_.document.NewNode(), {.outputs = {value}}});
        MakeConstant(NameOf(value), *constant, *pieces.back().proto);
      }
    }
    for (const int value : node.outputs) {
      proto.add_output(NameOf(value));
      gone_.erase(NameOf(value));
      if (value != kAbsent && !CanonicalDomain(node.domain).empty()) DeclareElementType(value);
    }
    const bool is_fused = node.domain == kDomain && IsFusedOp(node.op);
    edit_.has_fused_nodes |= is_fused;
    proto.set_op_type(is_fused ? edit_.fused_functions.Add(scope_, replacement) : node.op);
    proto.set_name(NameFor(node, replacement));
    if (!node.domain.empty()) proto.set_domain(node.domain);
    Import(*edit_.document.model().mutable_opset_import(), node.domain,
           VersionOf(edit_.functions.imports(), node.domain).value_or(kDomainVersion));
    for (const auto& [name, value] : node.attributes) AddAttribute(name, value, proto);
    pieces.push_back({&proto, {.inputs = node.inputs, .outputs = node.outputs}});
  }

  // A replacement's last node inherits the name of the last one that it replaces.
  std::string NameFor(const HostNode& node, const Replacement& replacement) const {
    const std::string& old = scope_.nodes[replacement.nodes.back()].proto->name();
    if (&node == &replacement.emitted.back()) return old;
    return old.empty() ? old : edit_.document.UniqueName(absl::StrCat(old, "/", node.op));
  }

  // ONNX Runtime cannot infer the element types of a custom op's outputs.
  void DeclareElementType(int value) {
    const DType dtype = (IsNew(value) ? NewValue(value) : host_.values[value]).type.dtype;
    const onnx::TypeProto* declared = IsNew(value) ? nullptr : scope_.values[value].declared;
    if (dtype == DType::kOther || (declared && declared->tensor_type().elem_type() != 0)) return;
    if (!IsNew(value) && scope_.values[value].is_listed) {
      untyped_[NameOf(value)] = dtype;
      return;
    }
    onnx::ValueInfoProto& info = *graph_.add_value_info();
    info.set_name(NameOf(value));
    info.mutable_type()->mutable_tensor_type()->set_elem_type(ToOnnxType(dtype));
  }

  // A constant may have lost its last reader here or in a subgraph.
  void RemoveUnreadConstants() {
    absl::flat_hash_map<std::string_view, int> unread;
    for (const int value : maybe_unread_) {
      if (!host_.values[value].is_output) unread.emplace(host_.values[value].name, value);
    }
    const auto read = [&](const NodeProto& node) {
      for (const std::string& name : node.input()) unread.erase(name);
    };
    for (size_t node = 0; node < goes_.size() && !unread.empty(); ++node) {
      if (goes_[node]) continue;
      read(*scope_.nodes[node].proto);
      ForEachNestedGraph(*scope_.nodes[node].proto, [&](onnx::GraphProto& graph) {
        for (const NodeProto& inner : graph.node()) read(inner);
        for (const onnx::ValueInfoProto& output : graph.output()) unread.erase(output.name());
      });
    }
    for (const auto& [position, pieces] : emitted_) {
      for (const Piece& piece : pieces) read(*piece.proto);
    }
    for (const auto& [name, value] : unread) {
      const Scope::Source& source = scope_.values[value];
      if (source.outer != kNone) {
        released_.push_back(source.outer);
      } else if (source.producer != kNone) {
        Remove(source.producer);
      } else {
        gone_.emplace(name);
      }
    }
  }

  // The outermost call around `node` that stays a call.
  int KeptCall(int node) const {
    int kept = kNone;
    for (int call = scope_.nodes[node].call; call != kNone; call = scope_.calls[call].call) {
      if (!is_inlined_[call]) kept = call;
    }
    return kept;
  }

  // In the order of the file, with each replacement where its last node was.
  std::vector<Piece> Pieces() const {
    std::vector<Piece> pieces;
    for (int node = 0; node < std::ssize(goes_); ++node) {
      if (const auto found = emitted_.find(node); found != emitted_.end()) {
        std::ranges::copy(found->second, std::back_inserter(pieces));
      }
      if (goes_[node]) continue;
      const int call = KeptCall(node);
      NodeProto* proto = (call == kNone ? scope_.nodes[node] : scope_.calls[call]).proto;
      if (pieces.empty() || pieces.back().proto != proto) pieces.push_back({proto});
      HostNode& edges = pieces.back().edges;
      const HostNode& part = host_.nodes[node];
      std::ranges::copy(part.inputs, std::back_inserter(edges.inputs));
      std::ranges::copy(part.captures, std::back_inserter(edges.inputs));
      std::ranges::copy(part.outputs, std::back_inserter(edges.outputs));
    }
    return pieces;
  }

  // Fails on a cycle.
  bool WriteNodes() {
    std::vector<Piece> pieces = Pieces();
    HostGraph edges;
    edges.values.resize(host_.values.size() + new_values_.size());
    edges.nodes.reserve(pieces.size());
    for (Piece& piece : pieces) {
      std::vector<int>& outputs = piece.edges.outputs;
      std::ranges::sort(outputs);  // A call reads what its own nodes write.
      std::erase_if(piece.edges.inputs,
                    [&](int value) { return std::ranges::binary_search(outputs, value); });
      edges.nodes.push_back(std::move(piece.edges));
    }
    AddIgnoredOperands(pieces, edges);
    const absl::StatusOr<std::vector<int>> order = StableOrder(edges);
    if (!order.ok()) return false;
    std::vector<NodeProto*> nodes;
    for (const int piece : *order) nodes.push_back(pieces[piece].proto);
    SetNodes(graph_, nodes);
    return true;
  }

  // A call also comes after the operands that its body ignores.
  void AddIgnoredOperands(const std::vector<Piece>& pieces, HostGraph& edges) const {
    if (scope_.calls.empty()) return;
    absl::flat_hash_map<std::string_view, int> kept;
    for (int value = 0; value < std::ssize(host_.values); ++value) {
      if (host_.values[value].is_output) kept.emplace(host_.values[value].name, value);
    }
    for (size_t i = 0; i < pieces.size(); ++i) {
      for (const std::string& name : pieces[i].proto->input()) {
        if (const auto found = kept.find(name); found != kept.end()) {
          edges.nodes[i].inputs.push_back(found->second);
        }
      }
    }
  }

  void ImportInlinedDomains() {
    if (std::ranges::count(is_inlined_, true) == 0) return;
    for (const onnx::OperatorSetIdProto& entry : edit_.functions.imports()) {
      Import(*edit_.document.model().mutable_opset_import(), entry.domain(), entry.version());
    }
  }

  void RemoveEntries() {
    const auto is_gone = [&](const auto& entry) { return gone_.contains(entry.name()); };
    erase_if(*graph_.mutable_initializer(), is_gone);
    erase_if(*graph_.mutable_input(), is_gone);
    erase_if(*graph_.mutable_value_info(), is_gone);
    for (auto* infos : {graph_.mutable_output(), graph_.mutable_value_info()}) {
      for (onnx::ValueInfoProto& info : *infos) {
        if (const auto found = untyped_.find(info.name()); found != untyped_.end()) {
          info.mutable_type()->mutable_tensor_type()->set_elem_type(ToOnnxType(found->second));
        }
      }
    }
  }

  Edit& edit_;
  const Scope& scope_;
  const HostGraph& host_;
  onnx::GraphProto& graph_;
  std::vector<bool> goes_;        // Per node.
  std::vector<bool> is_inlined_;  // Per call.
  bool changed_ = false;
  std::vector<HostValue> new_values_;
  absl::flat_hash_map<int, std::vector<Piece>> emitted_;  // By the node whose place they take.
  absl::flat_hash_set<std::string> gone_;                 // The names of values.
  absl::flat_hash_map<std::string, DType> untyped_;       // Entries that need a type.
  std::vector<int> maybe_unread_;
  std::vector<int> released_;  // Constants of the enclosing scope that this one no longer reads.
};

}  // namespace

void ApplyPatches(Document& document, LocalFunctions& functions, const Scope& root,
                  const std::map<const Scope*, Patch>& patches) {
  Edit edit{document, functions, patches};
  GraphEditor(edit, root).Run();
  functions.EraseAbandoned();
  if (edit.has_fused_nodes) document.RequireIrVersion(kFirstIrWithFunctions);
}

}  // namespace fusewell::onnx_file
