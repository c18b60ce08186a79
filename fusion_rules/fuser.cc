#include "fusion_rules/fuser.h"

#include "absl/strings/str_join.h"
#include "fusion_rules/cores.h"
#include "fusion_rules/meanings.h"
#include "fusion_rules/traffic.h"
#include "fusion_rules/verify.h"
#include "graph/text.h"
#include "ops/fused_node.h"
#include "ops/lower.h"
#include "ops/tmp_buffers.h"

namespace fusewell {

void Fuser::Rewrite(Ledger& ledger, Nodes nodes) {
  Body body = CutOut(ledger.flow(), nodes, Results::kReadOutside);
  const auto [known, added] = plans_.try_emplace(KeyOf(body.graph));
  if (added) known->second = MakePlan(ledger, nodes, body);
  if (const auto* verdict = std::get_if<Verdict>(&known->second)) {
    for (const int node : nodes) {
      ledger.flow().Settle(node);
      ledger.Forget(node);
    }
    return ledger.Leave(nodes, *verdict);
  }
  const Plan& plan = std::get<Plan>(known->second);
  Replacement replacement{.nodes = {nodes.begin(), nodes.end()},
                          .support = std::move(body.support),
                          .emitted = {plan.node},
                          .written = plan.written,
                          .group = plan.group};
  HostNode& node = replacement.emitted[0];
  node.name = ledger.flow().host().nodes[nodes.back()].name;
  node.scope = ledger.flow().host().nodes[nodes.back()].scope;
  node.inputs = std::move(body.inputs);
  node.outputs = std::move(body.outputs);
  ledger.Replace(std::move(replacement));
}

std::variant<Fuser::Plan, Verdict> Fuser::MakePlan(Ledger& ledger, Nodes nodes,
                                                   const Body& body) const {
  if (body.outputs.empty()) return Verdict{"nothing reads its result"};
  const std::optional<Graph> guessed = GuessRanks(body.graph);
  const Graph& ranked = guessed ? *guessed : body.graph;
  const OrRefusal<Region> written = Region::Of(ranked, guessed.has_value());
  if (!written) return Verdict{written.refusal().reason};
  const Graph cored = WithCores(*written);
  const OrRefusal<Region> region = Region::Of(cored, guessed.has_value());
  if (!region) return Verdict{region.refusal().reason};

  const std::vector<std::string_view> meanings = MeaningsOf(*region);
  for (const std::string_view meaning : meanings) {
    if (options_.disabled.contains(meaning)) return Verdict{absl::StrCat(meaning, " is disabled")};
  }
  const absl::StatusOr<std::vector<Stage>> stages = Lower(cored);
  if (!stages.ok()) return Verdict{absl::StrCat("it has no kernel: ", stages.status().message())};
  if (stages->empty()) return Verdict{"its result is always empty"};

  std::vector<std::optional<Shape>> shapes;
  for (const ValueId id : body.graph.inputs()) shapes.push_back(body.graph[id].type.shape);
  const Graph fused = guessed ? cored.WithShapes(shapes).value() : cored;
  if (options_.verify) {
    if (const std::optional<Refusal> refusal = Verify(body.graph, fused)) {
      return Verdict{absl::StrCat("its rewrite failed verification: ", refusal->reason), true};
    }
  }

  // A program is stored without shapes, and must make sense without them.
  const std::string program = EncodeProgram(fused);
  if (!DecodeProgram(program).ok()) return Verdict{"its formula cannot be stored without shapes"};

  FusedGroup group = TrafficOf(ledger.flow(), nodes, body, ranked);
  group.op = FusedOpOf(cored, meanings);
  group.meaning = absl::StrJoin(meanings, " + ");
  group.formula = ToText(fused);
  group.tmp_buffers = EncodeTmpBuffers(stages->front());
  group.verified = options_.verify;
  HostNode node{.op = group.op, .domain = std::string(kDomain)};
  node.attributes.emplace(kProgramAttribute, program);
  node.attributes.emplace(kTmpBuffersAttribute, group.tmp_buffers);
  if (options_.accept) {
    if (std::optional<Refusal> refusal = options_.accept(node, fused))
      return Verdict{refusal->reason};
  }
  ledger.report().fused.push_back(std::move(group));
  const bool is_as_written = program == EncodeProgram(body.graph);
  return Plan{std::move(node), is_as_written ? nullptr : std::make_shared<const Graph>(body.graph),
              static_cast<int>(ledger.report().fused.size()) - 1};
}

}  // namespace fusewell
