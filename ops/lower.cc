#include "ops/lower.h"

#include <algorithm>
#include <optional>

#include "graph/builder.h"
#include "graph/status.h"
#include "ops/computable.h"
#include "ops/loop_nest.h"
#include "ops/lower_stage.h"

namespace fusewell {
namespace {

using Values = absl::Span<const ValueId>;

// Longer bodies that need several stages are cut into pieces of at most this many nodes, which
// keeps the search for the cuts short.
constexpr size_t kMaxSplitStage = 128;

bool Contains(Values values, ValueId value) {
  return std::ranges::find(values, value) != values.end();
}

bool IsEmpty(const Node& node) {
  return node.type.shape && std::ranges::count(*node.type.shape, Expr(0)) != 0;
}

absl::Status CheckComputable(const Graph& body) {
  for (ValueId id = 0; id < body.size(); ++id) {
    const Node& node = body[id];
    if (!node.type.shape)
      return Invalid("the rank of a result of ", NameOf(node.op), " is not known");
    if (node.is_static && !IsFloat(node.type.dtype) && !node.contents && IsUniform(node)) {
      return Invalid("the value of a result of ", NameOf(node.op), " is not known");
    }
    if (const std::optional<Refusal> refusal = WhyNotComputable(body, id)) {
      return Invalid(NameOf(node.op), " has no kernel because ", refusal->reason);
    }
  }
  for (const ValueId output : body.outputs()) {
    const Node& node = body[output];
    if (!IsStorable(node.type.dtype)) return Invalid("no kernel writes ", NameOf(node.type.dtype));
    if (node.contents && node.op != Op::kConstant && !IsUniform(node))
      return Invalid("no kernel writes shape arithmetic");
  }
  return absl::OkStatus();
}

// One stage for `nodes`, if they and `outputs` fit one nest with nothing computed or stored twice.
std::optional<Stage> TryStage(const Graph& graph, Values nodes, Values outputs) {
  const OrRefusal<LoopNest> nest = LoopNest::Of(graph, nodes);
  if (!nest) return std::nullopt;
  for (const ValueId id : nodes) {
    const LoopSet operand = nest->SetOf(graph[id].args[0]);
    if (KindOf(graph[id].op) == OpKind::kReduce && operand != nest->SetOf(id) &&
        operand != nest->all())
      return std::nullopt;
  }
  for (const ValueId id : outputs) {
    if (!Contains(nodes, id) || !nest->CanStore(id, nest->all())) return std::nullopt;
  }
  return LowerStage(graph, *nest, nodes, outputs);
}

// The body made ready to be cut anywhere: each node by itself is a stage.
struct Cuttable {
  Graph graph;
  std::vector<ValueId> names;  // What an Access calls each value.
};

absl::StatusOr<Cuttable> MakeCuttable(const Graph& body) {
  Cuttable result;
  Builder builder(result.graph);
  std::vector<Val> copies;
  const auto name = [&](Val value, ValueId id) {
    while (std::ssize(result.names) < result.graph.size())
      result.names.push_back(body.size() + static_cast<ValueId>(result.names.size()));
    if (value.id() >= 0) result.names[value.id()] = id;
  };
  for (ValueId id = 0; id < body.size(); ++id) {
    const Node& node = body[id];
    std::vector<Val> args;
    for (const ValueId arg : node.args) args.push_back(copies[arg]);
    Node copy = node;
    // [2, 3] and [3, 2] have no loops in common, but each has with [6].
    if (node.op == Op::kReshape && !node.is_static && !IsEmpty(node) && !LoopNest::Of(body, {id})) {
      const std::optional<Ints> dims = StaticDims(node.type.shape.value_or(Shape()));
      if (dims) args = {Reshape(args[0], builder.Vector({-1})), builder.Vector(*dims)};
    }
    copies.push_back(builder.Add(std::move(copy), args));
    name(copies.back(), id);
  }
  std::vector<ValueId> done;
  for (const ValueId id : body.outputs()) {
    if (Contains(done, id)) continue;
    done.push_back(id);
    Val output = copies[id];
    // An output that no loop computes is copied.
    if (DataOperands(body[id]).empty() || IsUniform(body[id])) {
      output = builder.Add({.op = Op::kCast, .type = {output.dtype()}}, {output});
      name(output, id);
    }
    result.graph.AddOutput(output.id());
  }
  FW_RETURN_IF_ERROR(builder.status());
  return result;
}

// The values among the first `count` nodes that are read after them.
std::vector<ValueId> LiveOut(const Graph& graph, Values nodes, size_t count) {
  std::vector<bool> read(graph.size());
  for (const ValueId id : graph.outputs()) read[id] = true;
  for (const ValueId id : nodes.subspan(count)) {
    for (const ValueId arg : DataOperands(graph[id])) read[arg] = true;
  }
  std::vector<ValueId> live;
  for (const ValueId id : nodes.first(count)) {
    if (read[id]) live.push_back(id);
  }
  return live;
}

// Takes the longest run of nodes that fits one stage, again and again.
absl::StatusOr<std::vector<Stage>> LowerInStages(const Graph& body) {
  FW_ASSIGN_OR_RETURN(const Cuttable cuttable, MakeCuttable(body));
  const Graph& graph = cuttable.graph;
  std::vector<ValueId> nodes = LoopedNodes(graph);
  for (const ValueId id : graph.outputs()) {
    if (!Contains(nodes, id)) nodes.push_back(id);
  }
  // An empty tensor needs no computing. A reduction may still load it, for no elements.
  std::erase_if(nodes, [&](ValueId id) { return IsEmpty(graph[id]); });

  std::vector<Stage> stages;
  for (Values rest = nodes; !rest.empty();) {
    std::optional<Stage> stage;
    size_t count = std::min(rest.size(), kMaxSplitStage);
    for (; count > 0; --count) {
      stage = TryStage(graph, rest.first(count), LiveOut(graph, rest, count));
      if (stage) break;
    }
    if (!stage) return Invalid("the axes of ", NameOf(graph[rest[0]].op), " cannot be followed");
    rest.remove_prefix(count);
    if (stage->outputs.empty()) continue;
    for (std::vector<Access>* side : {&stage->inputs, &stage->outputs}) {
      for (Access& access : *side) {
        const bool temporary = KindOf(graph[access.value].op) != OpKind::kSource &&
                               !Contains(graph.outputs(), access.value);
        if (temporary) access.dtype = DType::kF32;
        access.value = cuttable.names[access.value];
      }
    }
    stages.push_back(*std::move(stage));
  }
  return stages;
}

}  // namespace

absl::StatusOr<std::vector<Stage>> Lower(const Graph& body) {
  FW_RETURN_IF_ERROR(CheckComputable(body));
  std::vector<ValueId> outputs;
  for (const ValueId id : body.outputs()) {
    if (!Contains(outputs, id)) outputs.push_back(id);
  }
  if (std::ranges::none_of(outputs, [&](ValueId id) { return IsEmpty(body[id]); })) {
    if (std::optional<Stage> stage = TryStage(body, LoopedNodes(body), outputs))
      return std::vector{*std::move(stage)};
  }
  return LowerInStages(body);
}

}  // namespace fusewell
