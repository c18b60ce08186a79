#include "fusion_rules/trim.h"

#include <algorithm>
#include <bit>

#include "absl/algorithm/container.h"
#include "fusion_rules/body.h"
#include "ops/computable.h"
#include "ops/loop_nest.h"

namespace fusewell {
namespace {

using Set = uint64_t;  // One bit per member.

constexpr int64_t kShortestRun = 32;  // Elements: two cache lines of fp32.

Set Bit(int index) { return Set{1} << index; }

struct Member {
  int node = kAbsent;
  absl::InlinedVector<ValueId, 4> primitives;                // Those that run in loops.
  absl::InlinedVector<std::pair<int, ValueId>, 1> results;   // With their host values.
  absl::InlinedVector<std::pair<Set, ValueId>, 2> operands;  // With their producers, if members.
  Set readers = 0;
  Set ancestors = 0;
  Set descendants = 0;
  bool reduces = false;
  bool transposes = false;
  bool broadcasts = false;
  int casts = 0;
  int arithmetic = 0;  // Its primitives that are neither views nor casts.

  bool IsView() const { return arithmetic == 0 && casts == 0; }
};

class Trimmer {
 public:
  Trimmer(const Dataflow& flow, Nodes grown, TrimOptions options)
      : flow_(flow), options_(options), nodes_(grown.begin(), grown.end()) {
    flow.Sort(nodes_);
    Body body = CutOut(flow, nodes_, Results::kAll);
    std::optional<Graph> guessed = GuessRanks(body.graph);
    graph_ = guessed ? *std::move(guessed) : std::move(body.graph);
    for (const int node : nodes_) AddMember(node, body);
    for (const int node : grown) joined_.push_back(IndexOf(node));
    seed_ = joined_[0];
    DescribePrimitives(body);
  }

  OrRefusal<std::vector<int>> Run() && {
    for (Set settled = 0; settled != alive_ && !IsPointless();) {
      OrRefusal<LoopNest> nest = NestOf(alive_);
      if (!nest) {
        if (std::optional<Refusal> refusal = DropConflicts()) return *std::move(refusal);
        continue;
      }
      // Fewer members only loosen the nest, so it serves until none of them is left to drop.
      settled = alive_;
      nest_ = &*nest;
      space_ = SpaceOfSeed();
      while (DropMisfits() || DropTranspose()) {
      }
      if (std::optional<Refusal> refusal = WhyNotStorable(members_[seed_]); refusal) {
        return *std::move(refusal);
      }
    }
    if (options_.share_support || !flow_.SharesSupport(members_[seed_].node, nodes_)) {
      if (!IsPointless()) return std::move(nodes_);
    }
    if (conflict_) return Refuse("it cannot share a loop with its neighbours: ", conflict_->reason);
    return Refuse("no work beside it runs over the same axes, so fusing it would save nothing",
                  OpaqueReader());
  }

 private:
  // Names a reader of the seed that might have been such work.
  std::string OpaqueReader() const {
    for (const auto& [value, id] : members_[seed_].results) {
      for (const int reader : flow_.Readers(value)) {
        const ImportedNode& node = flow_.imported().nodes[reader];
        if (node.standing != Standing::kOpaque) continue;
        return absl::StrCat(" (the ", flow_.host().nodes[reader].op,
                            " that reads it stays because ", node.reason, ")");
      }
    }
    return "";
  }

  int IndexOf(int node) const {
    const auto found = std::ranges::find(members_, node, &Member::node);
    return found == members_.end() ? -1 : static_cast<int>(found - members_.begin());
  }
  bool IsAlive(int index) const { return (alive_ & Bit(index)) != 0; }

  void AddMember(int node, const Body& body) {
    const Imported& imported = flow_.imported();
    const int index = static_cast<int>(members_.size());
    Member member{.node = node};
    for (const int value : flow_.Reads(node)) {
      const int producer = IndexOf(imported.values[value].producer);
      if (absl::c_linear_search(imported.nodes[node].inputs, value)) {
        const ValueId id = body.ValueOf(imported, value);
        if (id >= 0) member.operands.emplace_back(producer < 0 ? 0 : Bit(producer), id);
        if (producer >= 0) members_[producer].readers |= Bit(index);
      }
      if (producer >= 0) member.ancestors |= Bit(producer) | members_[producer].ancestors;
    }
    for (int i = 0; i < index; ++i) {
      if ((member.ancestors & Bit(i)) != 0) members_[i].descendants |= Bit(index);
    }
    for (const int value : flow_.host().nodes[node].outputs) {
      if (value != kAbsent) member.results.emplace_back(value, body.ValueOf(imported, value));
    }
    members_.push_back(std::move(member));
    alive_ |= Bit(index);
  }

  void DescribePrimitives(const Body& body) {
    for (const ValueId id : LoopedNodes(graph_)) {
      const auto owner = std::ranges::find_if(members_, [&](const Member& member) {
        const ImportedNode& node = flow_.imported().nodes[member.node];
        return node.first <= body.origins[id] && body.origins[id] < node.end;
      });
      if (owner == members_.end()) {
        shared_.push_back(id);
        continue;
      }
      const Node& node = graph_[id];
      owner->primitives.push_back(id);
      owner->transposes |= node.op == Op::kTranspose;
      owner->broadcasts |= node.op == Op::kBroadcast;
      owner->reduces |= KindOf(node.op) == OpKind::kReduce;
      if (owner->reduces) reductions_ |= Bit(static_cast<int>(owner - members_.begin()));
      if (node.op == Op::kCast) {
        owner->casts += int{node.type.dtype != graph_[node.args[0]].type.dtype};
      } else if (KindOf(node.op) != OpKind::kView) {
        ++owner->arithmetic;
      }
    }
  }

  OrRefusal<LoopNest> NestOf(Set members) const {
    std::vector<ValueId> primitives = shared_;
    for (; members != 0; members &= members - 1) {
      const Member& member = members_[std::countr_zero(members)];
      primitives.insert(primitives.end(), member.primitives.begin(), member.primitives.end());
    }
    return LoopNest::Of(graph_, primitives);
  }

  LoopSet SpaceOfSeed() const {
    const Member& seed = members_[seed_];
    for (const ValueId id : seed.primitives) {
      if (KindOf(graph_[id].op) == OpKind::kReduce) return nest_->SetOf(graph_[id].args[0]);
    }
    return nest_->SetOf(seed.results[0].second);
  }

  // A lone reduction, or a lone elementwise node, is one pass over memory already.
  bool IsPointless() const {
    int nodes = 0;
    int primitives = 0;
    for (Set rest = alive_; rest != 0; rest &= rest - 1) {
      const Member& member = members_[std::countr_zero(rest)];
      nodes += int{!member.IsView() || member.transposes};
      primitives += member.arithmetic + member.casts;
    }
    return options_.must_gain && (members_[seed_].reduces ? primitives : nodes) < 2;
  }

  // Drops a member, and all on one side of it, so that the rest stays convex.
  void Drop(int index) {
    const Member& member = members_[index];
    const bool feeds_seed = (member.descendants & Bit(seed_)) != 0;
    const bool is_late = (member.ancestors & alive_ & (reductions_ | Bit(seed_))) != 0 ||
                         (member.descendants & alive_) == 0;
    alive_ &= ~(Bit(index) | (is_late && !feeds_seed ? member.descendants : member.ancestors));
    std::erase_if(nodes_, [&](int node) { return !IsAlive(IndexOf(node)); });
  }

  // Keeps, in the order in which they joined, the members that agree with those kept before.
  std::optional<Refusal> DropConflicts() {
    Set kept = 0;
    for (const int index : joined_) {
      if (!IsAlive(index)) continue;
      const OrRefusal<LoopNest> nest = NestOf((kept & alive_) | Bit(index));
      if (nest) {
        kept |= Bit(index);
        continue;
      }
      if (index == seed_) return nest.refusal();
      if (!conflict_) conflict_ = nest.refusal();
      Drop(index);
    }
    return std::nullopt;
  }

  bool DropMisfits() {
    const Set before = alive_;
    for (int index = static_cast<int>(members_.size()); index-- > 0;) {
      if (index != seed_ && IsAlive(index) && !Fits(members_[index])) Drop(index);
    }
    return alive_ != before;
  }

  bool Fits(const Member& member) const {
    return StaysInSpace(member) && !WhyNotStorable(member) && ServesAReduction(member) &&
           !StartsAnotherFormula(member) && (!member.IsView() || IsUsefulView(member)) &&
           (options_.share_support || !flow_.SharesSupport(member.node, nodes_));
  }

  // No member may add a loop. None may lack a loop over rows either, or its arithmetic would be
  // done again for each row; but views and casts cost nothing.
  bool StaysInSpace(const Member& member) const {
    const LoopSet rows = space_ & ~nest_->reduced();
    const auto inside = [&](ValueId id) {
      return ((nest_->SetOf(id) | nest_->SetOf(graph_[id].args[0])) & ~space_) == 0;
    };
    const auto spans_rows = [&](const std::pair<int, ValueId>& result) {
      const LoopSet loops = nest_->SetOf(result.second);
      return (loops & rows) == rows || (loops == 0 && !member.reduces);
    };
    return std::ranges::all_of(member.primitives, inside) &&
           ((member.arithmetic == 0 && !member.transposes) ||
            std::ranges::all_of(member.results, spans_rows));
  }

  std::optional<Refusal> WhyNotStorable(const Member& member) const {
    for (const auto& [value, id] : member.results) {
      const DType dtype = graph_[id].type.dtype;
      if (IsStorable(dtype) && nest_->CanStore(id, space_)) continue;
      if (!flow_.IsReadOutside(value, nodes_)) continue;
      if (!IsStorable(dtype)) return Refuse("no kernel writes its result in ", NameOf(dtype));
      return Refuse("its result is broadcast beyond the tensor that it reduces");
    }
    return std::nullopt;
  }

  // Work that merely reads the same tensor is left for the formula that it belongs to.
  bool ServesAReduction(const Member& member) const {
    return !members_[seed_].reduces || member.reduces ||
           (member.ancestors & reductions_ & alive_) != 0 || (member.readers & alive_) != 0;
  }

  // The exp(y) or y * y that a reduction over other axes reads is the start of that one's core.
  bool StartsAnotherFormula(const Member& member) const {
    if (member.arithmetic != 1 || member.operands.size() != 1 || (member.readers & alive_) != 0) {
      return false;
    }
    const Node& node = graph_[member.primitives.back()];
    const bool squares =
        node.op == Op::kPow || (node.op == Op::kMul && node.args[0] == node.args[1]);
    return (squares || node.op == Op::kExp) && members_[seed_].reduces &&
           std::ranges::any_of(flow_.Readers(member.results[0].first), [&](int reader) {
             return flow_.IsFree(reader) && flow_.imported().nodes[reader].reduction >= 0;
           });
  }

  // A view at the edge of a region is free in the host, which may have a fusion of its own for it.
  // It is taken where the region undoes it, or where it only arranges a statistic or a weight.
  bool IsUsefulView(const Member& view) const {
    if (view.operands.empty()) return false;
    const auto [producer, from] = view.operands[0];
    const auto [value, to] = view.results[0];
    const bool leads = (producer & alive_) == 0;
    const bool trails = (view.readers & alive_) == 0;
    if (leads && (trails || flow_.IsReadOutside(value, nodes_))) return false;
    // A leading view may lie inside the region all the same, if it reads a member's shape.
    if (leads ? HasSibling(view) || (view.ancestors & alive_) != 0 : !trails) return true;
    if (trails && IsStoredAnyway(producer, from)) return false;
    if (nest_->SetOf(from) != space_) return !view.transposes && !(trails && view.broadcasts);
    if (nest_->DimsOf(from) == nest_->DimsOf(to)) return graph_[to].op == Op::kCast;  // Identity.
    if (view.transposes && KeepsRuns(from, to)) return true;
    const auto outer = nest_->DimsOf(leads ? from : to);
    for (Set rest = alive_ & (leads ? view.descendants : view.ancestors); rest != 0;
         rest &= rest - 1) {
      const Member& other = members_[std::countr_zero(rest)];
      const auto& across =
          leads || other.operands.empty() ? other.results[0].second : other.operands[0].second;
      if (nest_->DimsOf(across) == outer) return true;
    }
    return false;
  }

  // Without the view, the region would take one tensor for two unrelated ones.
  bool HasSibling(const Member& view) const {
    for (Set rest = alive_; rest != 0; rest &= rest - 1) {
      const Member& other = members_[std::countr_zero(rest)];
      if (&other != &view && absl::c_linear_search(other.operands, view.operands[0])) return true;
    }
    return false;
  }

  bool IsStoredAnyway(Set producer, ValueId id) const {
    return std::ranges::any_of(members_[std::countr_zero(producer)].results, [&](auto result) {
      return result.second == id && flow_.IsReadOutside(result.first, nodes_);
    });
  }

  // Whether an elementwise region moves long runs of neighbours between these two layouts, as from
  // [batch, position, head, 64] to [batch, head, position, 64]. Then it transposes for nothing.
  bool KeepsRuns(ValueId from, ValueId to) const {
    const std::vector<int> a = nest_->OrderOf(from);
    const std::vector<int> b = nest_->OrderOf(to);
    return !members_[seed_].reduces && !a.empty() && !b.empty() && a.back() == b.back() &&
           nest_->loops()[a.back()].extent.constant().value_or(0) >= kShortestRun;
  }

  // Transposes that cancel are free. Most that remain would make the kernel gather or scatter.
  bool DropTranspose() {
    int last = -1;
    for (int index = 0; index < std::ssize(members_); ++index) {
      if (IsAlive(index) && index != seed_ && members_[index].transposes) last = index;
    }
    // A seed that is a transpose is there for the sake of that.
    if (last < 0 || (members_[seed_].IsView() && members_[seed_].transposes)) return false;
    std::vector<ValueId> tensors;
    const auto note = [&](ValueId id) {
      if (nest_->SetOf(id) == space_) tensors.push_back(id);
    };
    for (Set rest = alive_; rest != 0; rest &= rest - 1) {
      const Member& member = members_[std::countr_zero(rest)];
      for (const auto& [producer, id] : member.operands) {
        if ((producer & alive_) == 0) note(id);
      }
      for (const auto& [value, id] : member.results) {
        if (flow_.IsReadOutside(value, nodes_)) note(id);
      }
    }
    const auto clash = [&](ValueId a, ValueId b) {
      return nest_->OrderOf(a) != nest_->OrderOf(b) && !KeepsRuns(a, b);
    };
    if (std::ranges::adjacent_find(tensors, clash) == tensors.end()) return false;
    Drop(last);
    return true;
  }

  const Dataflow& flow_;
  TrimOptions options_;
  std::vector<int> nodes_;  // The living members' nodes, in order.
  Graph graph_;
  std::vector<Member> members_;
  std::vector<int> joined_;
  std::vector<ValueId> shared_;  // Primitives of support nodes that run in loops.
  int seed_ = 0;
  Set alive_ = 0;
  Set reductions_ = 0;
  const LoopNest* nest_ = nullptr;
  LoopSet space_ = 0;
  std::optional<Refusal> conflict_;
};

}  // namespace

OrRefusal<std::vector<int>> Trim(const Dataflow& flow, Nodes grown, TrimOptions options) {
  return Trimmer(flow, grown, options).Run();
}

}  // namespace fusewell
