#include "test/fusion/host.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "dialects/native/dialect.h"
#include "fusion_rules/execution.h"
#include "fusion_rules/order.h"
#include "fusion_rules/verify_inputs.h"
#include "graph/infer.h"
#include "ops/accuracy.h"
#include "ops/fused_node.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

constexpr std::string_view kWhole = "whole";
constexpr std::string_view kOpaque = "opaque";
constexpr std::string_view kPinned = "pinned";

Graph BodyOf(const HostNode& node) {
  return Must(DecodeProgram(std::get<std::string>(node.attributes.at("body"))));
}

class WithBodies : public Dialect {
 public:
  explicit WithBodies(bool sees_all) : sees_all_(sees_all) {}

  OrRefusal<std::vector<Val>> Expand(const HostGraph& graph, const HostNode& node,
                                     Operands operands, Builder& builder) const override {
    if (!node.attributes.contains("body") || (node.op == kOpaque && !sees_all_)) {
      return NativeDialect().Expand(graph, node, operands, builder);
    }
    std::vector<ValueId> args;
    for (const std::optional<Val>& operand : operands) args.push_back(operand.value().id());
    const auto results = builder.graph().Inline(BodyOf(node), args);
    if (!results.ok()) return Refuse(results.status().message());
    return std::vector{builder[results->front()]};
  }

  bool Reduces(const HostNode& node) const override {
    if (!node.attributes.contains("body")) return NativeDialect().Reduces(node);
    const Graph body = BodyOf(node);
    for (ValueId id = 0; id < body.size(); ++id) {
      if (KindOf(body[id].op) == OpKind::kReduce) return true;
    }
    return false;
  }

  std::vector<Rule> BuiltinRules(const HostGraph& graph) const override {
    return NativeDialect().BuiltinRules(graph);
  }

 private:
  bool sees_all_;
};

// The primitives [first, end) that are one node of the host.
struct Group {
  std::string_view op;
  ValueId first;
  ValueId end;
};

void Check(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

std::vector<Group> ReadStatements(std::string_view text, Graph& graph) {
  Builder builder(graph);
  Names names;
  std::vector<Group> groups;
  Ints row;
  for (std::string_view line : absl::StrSplit(text, absl::ByAnyChar(";\n"))) {
    line = absl::StripAsciiWhitespace(line);
    if (absl::ConsumePrefix(&line, "return ")) {
      int depth = 0;
      std::string output;
      for (const char c : absl::StrCat(line, ",")) {
        depth += int{c == '(' || c == '['} - int{c == ')' || c == ']'};
        if (c != ',' || depth > 0) {
          output += c;
          continue;
        }
        const std::string name = absl::StrCat("output", graph.outputs().size());
        Check(ParseFormula(absl::StrCat(name, " = ", std::exchange(output, "")), row, builder,
                           names));
        graph.AddOutput(names.at(name).id());
      }
    } else if (absl::ConsumePrefix(&line, "row ")) {
      row.clear();
      for (const std::string_view axis : absl::StrSplit(line, ' ')) {
        row.push_back(std::stoi(std::string(axis)));
      }
    } else if (line.find(':') != std::string_view::npos) {
      const bool weight = absl::ConsumePrefix(&line, "weight ");
      const std::pair<std::string, std::string> parts = absl::StrSplit(line, ':');
      const Type type = Must(ParseType(parts.second));
      const Ints dims = StaticDims(type.shape.value()).value();
      names.emplace(parts.first,
                    weight ? builder.Constant(RandomTensor(type.dtype, dims, graph.size()))
                           : builder.Input(type));
    } else {
      Group group{.first = graph.size()};
      for (const std::string_view word : {kWhole, kOpaque, kPinned}) {
        if (absl::ConsumePrefix(&line, absl::StrCat(word, " "))) group.op = word;
      }
      Check(ParseFormula(line, row, builder, names));
      group.end = graph.size();
      if (!group.op.empty() && group.first < group.end) groups.push_back(group);
    }
  }
  return groups;
}

HostNode NodeOf(const Graph& graph, const Group& group) {
  std::set<ValueId> outside;
  for (ValueId id = group.first; id < group.end; ++id) {
    for (const ValueId arg : graph[id].args) {
      if (arg < group.first) outside.insert(arg);
    }
  }
  const std::vector<ValueId> inputs(outside.begin(), outside.end());
  return {.op = std::string(group.op),
          .inputs = inputs,
          .attributes = {{"body", EncodeProgram(graph.Extract(inputs, {group.end - 1}))}},
          .pinned = group.op == kPinned ? "the host has pinned it" : ""};
}

HostNode NodeOf(const Node& node) {
  HostNode result{.op = std::string(NameOf(node.op)),
                  .inputs = {node.args.begin(), node.args.end()}};
  if (!node.axes.empty()) result.attributes["axes"] = node.axes;
  if (!node.keep && node.op == Op::kReshape) result.attributes["allowzero"] = true;
  if (!node.keep && node.op != Op::kReshape) result.attributes["keepdims"] = false;
  if (node.op == Op::kCast) result.attributes["to"] = std::string(NameOf(node.type.dtype));
  return result;
}

HostGraph Patched(HostGraph host, const Patch& patch) {
  std::vector<bool> gone(host.nodes.size());
  const auto remove = [&](int node) {
    FW_ASSERT(!gone.at(node) && host.nodes[node].pinned.empty());
    gone[node] = true;
  };
  std::ranges::for_each(patch.dead_nodes, remove);
  std::vector<HostNode> nodes;
  for (const Replacement& replacement : patch.replacements) {
    std::ranges::for_each(replacement.nodes, remove);
    nodes.insert(nodes.end(), replacement.emitted.begin(), replacement.emitted.end());
  }
  for (size_t i = 0; i < gone.size(); ++i) {
    if (!gone[i]) nodes.push_back(host.nodes[i]);
  }
  host.nodes = std::move(nodes);
  host.values.insert(host.values.end(), patch.new_values.begin(), patch.new_values.end());
  for (const int value : patch.dead_constants) {
    host.values.at(value).is_constant = false;
    host.values[value].constant = nullptr;
  }

  std::set<int> defined(host.inputs.begin(), host.inputs.end());
  const auto exists = [&](int v) { return defined.contains(v) || host.values.at(v).is_constant; };
  for (const int index : Must(TopologicalOrder(host))) {
    const HostNode& node = host.nodes[index];
    FW_ASSERT(std::ranges::all_of(node.inputs, exists));
    FW_ASSERT(!IsFusedOp(node.op) || node.attributes.contains(kTmpBuffersAttribute));
    defined.insert(node.outputs.begin(), node.outputs.end());
  }
  FW_ASSERT(std::ranges::all_of(host.outputs, exists));
  return host;
}

bool AccountsForEachReductionOnce(const Report& report, const HostGraph& host) {
  std::multiset<std::string> named;
  for (const LeftGroup& group : report.left) named.insert(group.nodes.begin(), group.nodes.end());
  for (const FusedGroup& group : report.fused) {
    for (const auto& nodes : group.instances) named.insert(nodes.begin(), nodes.end());
  }
  return std::ranges::all_of(host.nodes, [&](const HostNode& node) {
    return !TestDialect().Reduces(node) || named.count(node.name) == 1;
  });
}

std::string AttributeText(const Attribute& attribute) {
  if (const auto* text = std::get_if<std::string>(&attribute)) return *text;
  if (const auto* ints = std::get_if<Ints>(&attribute)) return absl::StrJoin(*ints, ",");
  if (const auto* flag = std::get_if<bool>(&attribute)) return *flag ? "true" : "false";
  return absl::StrJoin(std::get<std::vector<std::string>>(attribute), ",");
}

}  // namespace

std::optional<Shape> Static(const Ints& dims) { return ShapeOf(dims); }

std::optional<Shape> Symbolic(const Ints& dims) {
  Shape shape;
  for (const int64_t dim : dims) {
    shape.push_back(dim == 1 ? 1 : Expr::Symbol(absl::StrCat("n", dim)));
  }
  return shape;
}

std::optional<Shape> RankOnly(const Ints& dims) {
  Shape shape(dims.size());
  std::ranges::generate(shape, UnknownDim);
  return shape;
}

std::optional<Shape> NoRank(const Ints& /*dims*/) { return std::nullopt; }

std::string Short(std::string_view text) {
  // Each may use those after it.
  constexpr std::pair<std::string_view, std::string_view> kUsual[] = {
      {"e", "e = exp(x - M)"},    {"M", "M = max(x)"},
      {"q", "q = mean(x^2)"},     {"v", "v = mean(d^2)"},
      {"d", "d = x - m"},         {"m", "m = mean(x)"},
      {"eps", "eps = 1e-5"},      {"b", "weight b: f32[24]"},
      {"g", "weight g: f32[24]"}, {"mask", "mask: bool[2, 1, 24]"},
      {"r", "r: f32[2, 5, 24]"},  {"x", "x: f32[2, 5, 24]"},
      {"h", "h: f16[2, 5, 24]"}};
  const auto words = [](std::string_view line) -> std::vector<std::string_view> {
    return absl::StrSplit(line, absl::ByAnyChar(" ()[],:=+-*/^"), absl::SkipEmpty());
  };
  std::vector<std::string_view> lines = absl::StrSplit(text, ';');
  for (const auto& [name, definition] : kUsual) {
    const auto first = std::ranges::find_if(
        lines, [&](std::string_view line) { return std::ranges::count(words(line), name) > 0; });
    if (first == lines.end()) continue;
    const std::string_view head = first->substr(0, first->find_first_of(":="));
    const bool defines = !absl::StrContains(head, "return") && words(head).back() == name;
    if (!defines) lines.insert(first, definition);
  }
  return absl::StrCat("row -1; ", absl::StrJoin(lines, "; "));
}

const Dialect& TestDialect() {
  static const WithBodies dialect(false);
  return dialect;
}

Source ReadSource(std::string_view text, const Blur& blur) {
  Source source;
  const std::vector<Group> groups = ReadStatements(text, source.meaning);
  std::vector<std::optional<Shape>> shapes;
  for (const ValueId input : source.meaning.inputs()) {
    shapes.push_back(blur(StaticDims(source.meaning[input].type.shape.value()).value()));
  }
  const Graph graph = Must(source.meaning.WithShapes(shapes));

  // A host value has the number of its primitive. Those inside a group stay unused.
  HostGraph& host = source.host;
  host = {.inputs = graph.inputs(), .outputs = graph.outputs()};
  auto group = groups.begin();
  for (ValueId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    HostValue& value = host.values.emplace_back(HostValue{absl::StrCat("v", id), node.type});
    value.is_output = std::ranges::count(graph.outputs(), id) > 0;
    if (group != groups.end() && id >= group->first) {
      if (id < group->end - 1) continue;
      host.nodes.push_back(NodeOf(graph, *group++));
    } else if (KindOf(node.op) == OpKind::kSource) {
      value.is_constant = node.op == Op::kConstant;
      if (value.is_constant && node.constant->size() <= kMaxLoadedElements) {
        value.constant = node.constant;
      }
      continue;
    } else {
      host.nodes.push_back(NodeOf(node));
    }
    host.nodes.back().name = absl::StrCat(host.nodes.back().op, id);
    host.nodes.back().outputs = {id};
  }
  return source;
}

Fusion::Fusion(Source source, const PassOptions& options) : source_(std::move(source)) {
  Pass pass(TestDialect(), options);
  fused_ = Patched(source_.host, Must(pass.Run(source_.host)));
  report_ = pass.report();
  FW_ASSERT(AccountsForEachReductionOnce(report_, source_.host));
}

std::vector<std::string> Fusion::Nodes() const {
  std::vector<std::string> ops;
  std::set<int> varying(fused_.inputs.begin(), fused_.inputs.end());
  for (const int index : Must(TopologicalOrder(fused_))) {
    const HostNode& node = fused_.nodes[index];
    if (std::ranges::none_of(node.inputs, [&](int v) { return varying.contains(v); })) continue;
    varying.insert(node.outputs.begin(), node.outputs.end());
    ops.push_back(node.op);
  }
  std::ranges::sort(ops);
  return ops;
}

std::vector<std::string> Fusion::Meanings() const {
  std::vector<std::string> meanings;
  for (const FusedGroup& group : report_.fused) meanings.push_back(group.meaning);
  std::ranges::sort(meanings);
  return meanings;
}

std::string Fusion::Reasons() const {
  std::string reasons;
  for (const LeftGroup& group : report_.left) absl::StrAppend(&reasons, group.reason, "\n");
  return reasons;
}

std::string Fusion::ToString() const {
  std::string text;
  for (const HostNode& node : fused_.nodes) {
    absl::StrAppend(&text, node.name, ": ", absl::StrJoin(node.outputs, ","), " = ", node.op, "(",
                    absl::StrJoin(node.inputs, ","), ")");
    for (const auto& [name, value] : node.attributes) {
      absl::StrAppend(&text, " ", name, "=", AttributeText(value));
    }
    text += "\n";
  }
  return absl::StrCat(text, absl::StrJoin(Meanings(), " "), "\n", Reasons());
}

std::vector<Tensor> Fusion::Run(const std::vector<Tensor>& inputs) const {
  HostGraph loaded = fused_;
  for (ValueId id = 0; id < source_.meaning.size(); ++id) {
    if (loaded.values[id].is_constant) loaded.values[id].constant = source_.meaning[id].constant;
  }
  return Must(Execution::Run(std::move(loaded), WithBodies(true), inputs, 1)).outputs();
}

std::string Fusion::Differences() const {
  for (const Scenario& scenario : Scenarios()) {
    if (!Applies(scenario, source_.meaning)) continue;
    // Not the seed that the pass's own check uses.
    const std::vector<Tensor> inputs = MakeInputs(source_.meaning, scenario, 1);
    const absl::Status status = CheckAccuracy(source_.meaning, inputs, Run(inputs));
    if (!status.ok()) {
      return absl::StrCat("on ", scenario.name, ", ", status.message(), "\n", ToString());
    }
  }
  return "";
}

}  // namespace fusewell::test
