#include "plugin/ort/provider.h"

#include <memory>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "dialects/onnx/dialect.h"
#include "dialects/onnx/head_transposes.h"
#include "fusion_rules/pass.h"
#include "plugin/ort/claims.h"
#include "plugin/ort/node_runner.h"
#include "plugin/ort/read_graph.h"

namespace fusewell::ort {
namespace {

PassOptions ReadOptions(const Ort::ConstSessionOptions& session) {
  OrtKeyValuePairs* entries = nullptr;
  Ort::ThrowOnError(Ort::GetApi().GetSessionOptionsConfigEntries(session, &entries));
  const std::string prefix = absl::StrCat("ep.", absl::AsciiStrToLower(kProviderName), ".");
  PassOptions options;
  options.share_support = false;  // A node can be in only one claim.
  options.transposes = onnx_ops::HeadTransposes;
  for (const auto& [key, text] : Ort::KeyValuePairs(entries).GetKeyValuePairs()) {
    std::string_view name = key;
    if (!absl::ConsumePrefix(&name, prefix)) continue;
    if (name == "disable") {
      options.disabled = absl::StrSplit(text, ',', absl::SkipEmpty());
    } else if (name != "verify" && name != "elementwise") {
      Throw("the provider has no option '", name, "'; it has disable, elementwise and verify");
    } else if (!absl::SimpleAtob(text, name == "verify" ? &options.verify : &options.elementwise)) {
      Throw("the provider's option '", name, "' must be 0 or 1, not '", text, "'");
    }
  }
  return options;
}

// The position of each name among `values`, or kAbsent.
std::vector<int> Positions(const std::vector<std::string>& names,
                           const std::vector<Ort::ConstValueInfo>& values) {
  std::vector<int> positions;
  for (const std::string& name : names) {
    const auto found =
        absl::c_find_if(values, [&](const auto& value) { return value.GetName() == name; });
    positions.push_back(found == values.end() ? kAbsent : static_cast<int>(found - values.begin()));
  }
  return positions;
}

struct CompiledNode : OrtNodeComputeInfo {
  explicit CompiledNode(NodeRunner node_runner)
      : OrtNodeComputeInfo{}, runner(std::move(node_runner)) {
    ort_version_supported = kApiVersion;
    CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
      *state = nullptr;
      return nullptr;
    };
    Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
      return static_cast<const CompiledNode*>(self)->runner.Run(context);
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) {};
  }

  NodeRunner runner;
};

class Provider : public OrtEp {
 public:
  Provider(PassOptions options, const OrtLogger* logger, bool claims_only_once)
      : OrtEp{},
        pass_(OnnxDialect(), std::move(options)),
        logger_(logger),
        claims_only_once_(claims_only_once) {
    ValueOrThrow(pass_.Run({}));  // ONNX Runtime would only log a bad option that shows later.
    ort_version_supported = kApiVersion;
    GetName = [](const OrtEp*) noexcept { return kProviderName; };
    GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* info) noexcept {
      return Guard([&] { static_cast<Provider*>(self)->ClaimIn(Ort::ConstGraph(graph), info); });
    };
    Compile = [](OrtEp* self, const OrtGraph**, const OrtNode** nodes, size_t count,
                 OrtNodeComputeInfo** compiled, OrtNode**) noexcept {
      return Guard([&] {
        for (size_t i = 0; i < count; ++i) {
          compiled[i] = static_cast<Provider*>(self)->CompileNode(Ort::ConstNode(nodes[i]));
        }
      });
    };
    // The compiled nodes go with the provider.
    ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo**, size_t) noexcept {};
  }

 private:
  void ClaimIn(const Ort::ConstGraph& graph, OrtEpGraphSupportInfo* info) {
    claim_by_output_.clear();
    if (claims_only_once_ && (!compiled_.empty() || graph.GetParentNode() != nullptr)) return;

    const std::vector<Ort::ConstNode> nodes = graph.GetNodes();
    for (const Claim& claim : FindClaims(graph)) {
      std::vector<const OrtNode*> group;
      group.reserve(claim.nodes.size());
      for (const int node : claim.nodes) group.push_back(nodes[node]);
      const OrtNodeFusionOptions options{.ort_version_supported = kApiVersion};
      Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(info, group.data(),
                                                                          group.size(), &options));
      for (const std::string& output : claim.outputs) claim_by_output_.emplace(output, claim);
    }
  }

  std::vector<Claim> FindClaims(const Ort::ConstGraph& graph) {
    try {
      const HostGraph host = ReadGraph(graph);
      Claims found = ChooseClaims(host, ValueOrThrow(pass_.Run(host)));
      Log(ORT_LOGGING_LEVEL_INFO,
          absl::StrCat("claims ", found.claims.size(), " groups in graph '", host.name, "'"));
      LogLeft(pass_.report().left);
      LogLeft(found.declined);
      return std::move(found.claims);
    } catch (const std::exception& error) {
      // A fault of ours should not keep a model from loading: it runs as well without us.
      Log(ORT_LOGGING_LEVEL_WARNING, absl::StrCat("fuses nothing here: ", error.what()));
      return {};
    }
  }

  OrtNodeComputeInfo* CompileNode(const Ort::ConstNode& node) {
    const std::vector<Ort::ConstValueInfo> outputs = node.GetOutputs();
    const Claim& claim = claim_by_output_.at(outputs.at(0).GetName());
    std::vector<int> inputs = Positions(claim.inputs, node.GetInputs());
    FW_ASSERT(!absl::c_linear_search(inputs, kAbsent));
    compiled_.push_back(std::make_unique<CompiledNode>(
        NodeRunner(ValueOrThrow(Program::Share(claim.program, claim.written)), std::move(inputs),
                   Positions(claim.outputs, outputs))));
    return compiled_.back().get();
  }

  void LogLeft(const std::vector<LeftGroup>& groups) const {
    for (const LeftGroup& left : groups) {
      Log(left.failed_verification ? ORT_LOGGING_LEVEL_WARNING : ORT_LOGGING_LEVEL_INFO,
          absl::StrCat("leaves ", left.op, " (", absl::StrJoin(left.nodes, ", "), ") because ",
                       left.reason));
    }
  }

  void Log(OrtLoggingLevel level, std::string_view message) const {
    ORT_CXX_LOG_NOEXCEPT(logger_, level, absl::StrCat("Fusewell ", message).c_str());
  }

  Pass pass_;
  Ort::Logger logger_;
  bool claims_only_once_;
  // The claims of the latest graph. ONNX Runtime compiles them before it shows another.
  absl::flat_hash_map<std::string, Claim> claim_by_output_;
  std::vector<std::unique_ptr<CompiledNode>> compiled_;
};

}  // namespace

OrtEp* NewProvider(const Ort::ConstSessionOptions& options, const OrtLogger* logger,
                   std::string_view runtime_version) {
  // Before 1.26 the names of compiled nodes start afresh with each graph and each round of
  // partitioning, and the second node of a name keeps the session from being created.
  const bool claims_only_once =
      absl::StartsWith(runtime_version, "1.24.") || absl::StartsWith(runtime_version, "1.25.");
  return new Provider(ReadOptions(options), logger, claims_only_once);
}

void DeleteProvider(OrtEp* provider) { delete static_cast<Provider*>(provider); }

}  // namespace fusewell::ort
