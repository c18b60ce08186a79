#include "fusion_rules/grow.h"

#include <algorithm>
#include <queue>

#include "absl/algorithm/container.h"
#include "graph/axes.h"

namespace fusewell {
namespace {

// What comes before the seed must leave room for the formula that the seed starts.
constexpr int kMaxPrologueNodes = 24;
// The readers of a value that is read more widely are no relatives of each other.
constexpr size_t kMaxSiblings = 16;

class Grower {
 public:
  Grower(Dataflow& flow, int seed) : flow_(flow), imported_(flow.imported()), seed_(seed) {}

  std::vector<int> Run() && {
    Join(seed_);
    TakeProducers(kMaxPrologueNodes);
    // mean(x) and mean(x * x) may have nothing in common but x.
    if (Reduces(seed_) && !flow_.Reads(seed_).empty()) {
      const Indices& siblings = flow_.Readers(flow_.Reads(seed_)[0]);
      if (siblings.size() <= kMaxSiblings) OfferConsumers(siblings);
    }
    // Nearest first, so that a node's operands have joined by the time that it is asked.
    while (!consumers_.empty() && std::ssize(nodes_) < kMaxRegionNodes) {
      const int node = consumers_.top().second;
      consumers_.pop();
      if (Admits(node)) Join(node);
      TakeProducers(kMaxRegionNodes);
    }
    if (std::ssize(nodes_) == kMaxRegionNodes) EndBetweenFormulas();
    return std::move(nodes_);
  }

 private:
  using Queue = std::priority_queue<std::pair<int, int>>;

  bool Reduces(int node) const { return imported_.nodes[node].reduction >= 0; }
  bool Has(int node) const { return absl::c_linear_search(nodes_, node); }

  std::optional<int64_t> KnownRowLength(int node) const {
    const std::optional<Expr> length = RowLength(imported_.graph, imported_.nodes[node].reduction);
    return length ? length->constant() : std::nullopt;
  }

  bool Admits(int node) {
    if (Has(node) || flow_.host().nodes[node].scope != flow_.host().nodes[seed_].scope)
      return false;
    if (Reduces(node)) {
      if (!Reduces(seed_)) return false;
      const std::optional<int64_t> theirs = KnownRowLength(node);
      if (row_length_ && theirs && row_length_ != theirs) return false;
    }
    return flow_.CanJoin(nodes_, node);
  }

  void OfferConsumers(const Indices& readers) {
    for (const int reader : readers) {
      if (flow_.IsFree(reader)) consumers_.emplace(-flow_.Position(reader), reader);
    }
  }

  void Join(int node) {
    nodes_.push_back(node);
    for (const int value : imported_.nodes[node].inputs) {
      const int producer = imported_.values[value].producer;
      if (producer != kAbsent && flow_.IsFree(producer)) {
        producers_.emplace(flow_.Position(producer), producer);
      }
    }
    for (const int value : flow_.host().nodes[node].outputs) {
      if (value != kAbsent) OfferConsumers(flow_.Readers(value));
    }
  }

  void TakeProducers(int limit) {
    while (!producers_.empty()) {
      const int node = producers_.top().second;
      producers_.pop();
      if (std::ssize(nodes_) < limit && Admits(node)) Join(node);
    }
  }

  // A full region would end anywhere. Ends it where one value is all that later nodes need, and
  // that value looks like the subject of the next formula: several nodes read it, and it is not
  // the x - mean(x) or exp(x) from the middle of one.
  void EndBetweenFormulas() {
    std::vector<int> sorted = nodes_;
    flow_.Sort(sorted);
    int end = kAbsent;
    int last_read = 0;  // The last position at which a node so far is read.
    for (int i = 0; i < kMaxRegionNodes * 3 / 4; ++i) {
      const int node = sorted[i];
      const int position = flow_.Position(node);
      const bool alone = last_read <= position;
      int readers = 0;
      for (const int value : flow_.host().nodes[node].outputs) {
        if (value == kAbsent) continue;
        for (const int reader : flow_.Readers(value)) {
          if (!Has(reader)) continue;
          ++readers;
          last_read = std::max(last_read, flow_.Position(reader));
        }
      }
      const Op op = imported_.graph[imported_.nodes[node].end - 1].op;
      if (alone && readers > 1 && op != Op::kSub && op != Op::kExp && i >= kMaxRegionNodes / 4 &&
          position > flow_.Position(seed_)) {
        end = position;
      }
    }
    if (end != kAbsent) std::erase_if(nodes_, [&](int node) { return flow_.Position(node) > end; });
  }

  Dataflow& flow_;
  const Imported& imported_;
  int seed_;
  std::optional<int64_t> row_length_ = Reduces(seed_) ? KnownRowLength(seed_) : std::nullopt;
  std::vector<int> nodes_;
  Queue producers_;
  Queue consumers_;
};

}  // namespace

std::vector<int> Grow(Dataflow& flow, int seed) { return Grower(flow, seed).Run(); }

}  // namespace fusewell
