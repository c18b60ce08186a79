#include "fusion_rules/pairing.h"

#include <algorithm>
#include <bit>
#include <string_view>
#include <typeinfo>

#include "absl/container/flat_hash_map.h"
#include "fusion_rules/expansion.h"
#include "fusion_rules/order.h"

namespace fusewell {
namespace {

// A rewrite's own constants are at most a row long: a scale of ones, say.
constexpr int64_t kMaxUnpairedConstantBytes = int64_t{1} << 24;

absl::StatusOr<std::vector<int>> Index(Side& side) {
  FW_ASSIGN_OR_RETURN(std::vector<int> order, TopologicalOrder(side.host));
  side.values.resize(side.host.values.size());
  side.nodes.resize(side.host.nodes.size());
  for (int position = 0; position < std::ssize(order); ++position) {
    const int index = order[position];
    side.nodes[index].position = position;
    for (const int value : side.host.nodes[index].outputs) {
      if (value != kAbsent && !side.host.values[value].is_constant) {
        side.values[value].producer = index;
      }
    }
  }
  return order;
}

template <typename Named>
absl::flat_hash_map<std::string_view, int> ByName(const std::vector<Named>& items) {
  absl::flat_hash_map<std::string_view, int> indices;
  for (int i = 0; i < std::ssize(items); ++i) {
    if (!items[i].name.empty()) indices.emplace(items[i].name, i);
  }
  return indices;
}

// Only like with like: two inputs, two constants or two results.
void Link(Side& before, int a, Side& after, int b) {
  if (before.values[a].partner != Side::kNone || after.values[b].partner != Side::kNone) return;
  if ((before.values[a].producer == Side::kNone) != (after.values[b].producer == Side::kNone))
    return;
  if (before.host.values[a].is_constant != after.host.values[b].is_constant) return;
  before.values[a].partner = b;
  after.values[b].partner = a;
}

// For each node of `after`, the node of `before` with its name and op.
std::vector<int> Namesakes(const HostGraph& before, const HostGraph& after) {
  const auto nodes = ByName(before.nodes);
  std::vector<int> namesakes;
  namesakes.reserve(after.nodes.size());
  for (const HostNode& node : after.nodes) {
    const auto found = nodes.find(node.name);
    const bool alike = found != nodes.end() && before.nodes[found->second].op == node.op &&
                       before.nodes[found->second].inputs.size() == node.inputs.size();
    namesakes.push_back(alike ? found->second : Side::kNone);
  }
  return namesakes;
}

void PairByReader(Side& before, Side& after, const std::vector<int>& namesakes) {
  for (size_t index = 0; index < namesakes.size(); ++index) {
    if (namesakes[index] == Side::kNone) continue;
    const HostNode& old = before.host.nodes[namesakes[index]];
    const HostNode& node = after.host.nodes[index];
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (old.inputs[i] == kAbsent || node.inputs[i] == kAbsent) continue;
      const int producer = after.values[node.inputs[i]].producer;
      if (producer == Side::kNone || namesakes[producer] != Side::kNone) continue;
      Link(before, old.inputs[i], after, node.inputs[i]);
    }
  }
}

void PairByName(Side& before, Side& after) {
  const auto values = ByName(before.host.values);
  for (int b = 0; b < std::ssize(after.values); ++b) {
    const auto found = values.find(after.host.values[b].name);
    if (found != values.end()) Link(before, found->second, after, b);
  }
}

void PairByPosition(Side& before, const std::vector<int>& a, Side& after,
                    const std::vector<int>& b) {
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (before.values[a[i]].partner != Side::kNone) continue;
    Link(before, a[i], after, b[i]);
    before.values[a[i]].renamed = before.values[a[i]].partner != Side::kNone;
  }
}

// Floats and tensors are compared bit for bit, so that NaN equals itself.
bool SameAttribute(const Attribute& a, const Attribute& b) {
  if (a.index() != b.index()) return false;
  const auto same_bits = [](double x, double y) {
    return std::bit_cast<uint64_t>(x) == std::bit_cast<uint64_t>(y);
  };
  if (const auto* number = std::get_if<double>(&a)) return same_bits(*number, std::get<double>(b));
  if (const auto* list = std::get_if<std::vector<double>>(&a)) {
    return std::ranges::equal(*list, std::get<std::vector<double>>(b), same_bits);
  }
  if (const auto* tensor = std::get_if<std::shared_ptr<const Tensor>>(&a)) {
    const auto& other = std::get<std::shared_ptr<const Tensor>>(b);
    return *tensor && other ? **tensor == *other : *tensor == other;
  }
  return a == b;
}

bool SameNode(const Side& before, const HostNode& a, const Side& after, const HostNode& b) {
  const auto partners = [&](int x, int y) {
    return x == kAbsent || y == kAbsent ? x == y : before.values[x].partner == y;
  };
  // A subgraph may stop reading a constant. What it still reads by name must be the same value.
  const auto captured_alike = [&](int x) {
    return std::ranges::all_of(b.captures, [&](int y) {
      return before.host.values[x].name != after.host.values[y].name || partners(x, y);
    });
  };
  return a.op == b.op && a.domain == b.domain && std::ranges::equal(a.inputs, b.inputs, partners) &&
         std::ranges::equal(a.outputs, b.outputs, partners) &&
         std::ranges::all_of(a.captures, captured_alike) &&
         std::ranges::equal(a.attributes, b.attributes, [](const auto& x, const auto& y) {
           return x.first == y.first && SameAttribute(x.second, y.second);
         });
}

void FindUnchangedNodes(Side& before, Side& after, const std::vector<int>& namesakes) {
  // Two hosts, or two opsets, may mean different things by one op name.
  const Dialect& old_dialect = *before.dialect;
  const Dialect& new_dialect = *after.dialect;
  if (typeid(old_dialect) != typeid(new_dialect) || before.host.opset != after.host.opset) return;

  for (size_t index = 0; index < namesakes.size(); ++index) {
    const HostNode& node = after.host.nodes[index];
    int twin = namesakes[index];
    for (const int value : node.outputs) {
      if (value == kAbsent || after.values[value].partner == Side::kNone) continue;
      twin = before.values[after.values[value].partner].producer;
    }
    if (twin == Side::kNone || !SameNode(before, before.host.nodes[twin], after, node)) continue;
    before.nodes[twin].unchanged = true;
    after.nodes[index].unchanged = true;
  }
}

absl::Status LoadUnpairedConstants(Side& side) {
  for (int index = 0; index < std::ssize(side.values); ++index) {
    HostValue& value = side.host.values[index];
    if (!value.is_constant || value.constant || side.values[index].partner != Side::kNone) continue;
    if (value.type.dtype == DType::kOther || !value.type.shape) continue;
    const std::optional<Ints> dims = StaticDims(*value.type.shape);
    if (!dims) continue;
    FW_ASSIGN_OR_RETURN(const int64_t size, ByteSize(value.type.dtype, *dims));
    if (size > kMaxUnpairedConstantBytes) continue;
    FW_ASSIGN_OR_RETURN(const std::string bytes, side.read_constant(index));
    FW_ASSIGN_OR_RETURN(Tensor tensor, Tensor::FromBytes(value.type.dtype, *dims, bytes));
    value.constant = std::make_shared<const Tensor>(std::move(tensor));
  }
  return absl::OkStatus();
}

void Infer(Side& side, const std::vector<int>& order) {
  Expansion whole(side.host, *side.dialect);
  for (const int index : order) {
    const HostNode& node = side.host.nodes[index];
    if (IsConstantNode(side.host, node) || whole.Expand(node)) continue;
    side.nodes[index].expands = true;
    for (const int value : node.outputs) {
      if (value == kAbsent) continue;
      const std::optional<Shape>& shape = side.host.values[value].type.shape;
      if (shape) whole.graph().Refine(whole.IdOf(value), *shape);
    }
  }
  for (int value = 0; value < std::ssize(side.values); ++value) {
    const ValueId id = whole.IdOf(value);
    side.values[value].type = whole.graph()[id].type;
    side.values[value].is_static = whole.graph()[id].is_static;
  }
}

// A host's own inference may stop at a fused node.
void BorrowMissingTypes(const Side& before, Side& after) {
  for (int value = 0; value < std::ssize(after.values); ++value) {
    const int partner = after.values[value].partner;
    Type& type = after.host.values[value].type;
    if (partner == Side::kNone || after.values[value].producer == Side::kNone) continue;
    if (type.dtype == DType::kOther || !type.shape) type = before.values[partner].type;
  }
}

}  // namespace

absl::Status Pair(Side& before, Side& after) {
  FW_ASSIGN_OR_RETURN(const std::vector<int> old_order, Index(before));
  FW_ASSIGN_OR_RETURN(const std::vector<int> new_order, Index(after));
  const std::vector<int> namesakes = Namesakes(before.host, after.host);
  PairByReader(before, after, namesakes);
  PairByName(before, after);
  PairByPosition(before, before.host.inputs, after, after.host.inputs);
  PairByPosition(before, before.host.outputs, after, after.host.outputs);
  FindUnchangedNodes(before, after, namesakes);

  FW_RETURN_IF_ERROR(LoadUnpairedConstants(before));
  FW_RETURN_IF_ERROR(LoadUnpairedConstants(after));
  Infer(before, old_order);
  BorrowMissingTypes(before, after);
  Infer(after, new_order);
  return absl::OkStatus();
}

}  // namespace fusewell
