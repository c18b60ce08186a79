#include "test/ascend/corpus/corpus.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "ops/fused_node.h"
#include "proto/custom_ops.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

namespace fs = std::filesystem;

// A label, and a body. Bodies with one program become forms of one op.
constexpr std::pair<std::string_view, std::string_view> kBodies[] = {
    {"functions", "x: f32[n]; return tanh(x), erf(x), acos(x), log1p(x), abs(-x), log(x), sqrt(x)"},
    {"pow", "x: f32[n]; y: f32[n]; return x^y, x^0.5, x^-0.5, x^4, x^-2, x^1.5, x^0.3, 2^y"},
    {"logic",
     "x: f32[r, c]; y: f32[c]; m: bool[r, 1]\n"
     "t = or(and(less(x, y), m), not(less_equal(0.5, x)))\n"
     "return t, is_nan(x), where(t, 1, x), where(equal(x, y), x, 2), where(t, f32(3), f32(4)), "
     "minimum(1, x), 1 - x"},
    {"rounding",
     "x: f32[n]; return cast(cast(x, to=f16), to=f32) + cast(cast(x, to=bf16), to=f32)"},
    {"integers",
     "x: f16[r, c]; a: i64[r, c]; b: i32[r, 1]; c: i16[c]; d: i8[r, c]; e: u8[]\n"
     "f = cast(a, to=f32) + cast(b, to=f32) * cast(c, to=f32) - cast(d, to=f32) * cast(e, to=f32)\n"
     "return sum(cast(x, to=f32) * f, axes=[-1])"},
    {"extremes",
     "x: f32[r, c]; lo = min(x, axes=[-1]); hi = max(x, axes=[-1])\n"
     "t = broadcast(lo, shape(x)); return (x - t) / (hi - lo), less(lo, 0), t"},
    {"row inputs",
     "x: bf16[r, c]; t: bf16[r, 1]; s: f32[]\n"
     "return softmax(cast(x / t, to=f32) * exp(s), axes=[-1])"},
    {"columns", "x: f16[n, c]; return mean(x, axes=[0]), variance(x, axes=[0])"},
    {"inner axis",
     "x: f32[b, c, w]; t: f32[b, 1, w]; g: f16[c, 1]\n"
     "return softmax(x * t, axes=[1]) * cast(g, to=f32)"},
    {"batch norm",
     "x: f32[n, c, w]; g: f32[c, 1]\n"
     "return (x - mean(x, axes=[0, 2])) / sqrt(variance(x, axes=[0, 2]) + 1e-5) * g"},
    {"scattered axes", "x: f32[a, b, c, d, e]; return x - max(x, axes=[0, 2, 4])"},
    {"scattered columns", "x: f32[a, b, c, d]; return x - mean(x, axes=[0, 2])"},
    {"everything", "x: f32[r, c]; return x / sum(x * x)"},
    {"transposed", "x: f32[a, b, c]; return transpose(softmax(x, axes=[-1]), axes=[1, 0, 2])"},
    {"groups",
     "x: f32[n, 8, 6]; g: f32[8, 1]; t = reshape(x, i64[3](0, 2, 24))\n"
     "return reshape(t - mean(t, axes=[-1]), shape(x)) * g"},
    {"forms", "x: f32[r, c]; m: f32[c]; return x * sum(x + m, axes=[-1])"},
    {"forms", "x: f32[r, c]; m: f32[r, 1]; return x * sum(x + m, axes=[-1])"},
    {"forms", "x: f32[b, h, r, c]; m: f32[b, h, r, c]; return x * sum(x + m, axes=[-1])"},
    {"flattened",
     "x: f32[b * s, 24]; ids: i64[b, s]; r: f32[b, s, 24]\n"
     "t = reshape(x, concat(shape(ids), i64[1](24)), allowzero=1) + r\n"
     "return t, reshape(t - mean(t, axes=[-1]), i64[2](-1, 24), allowzero=1)"},
    {"many symbols",
     "a: f32[r, c0]; b: f32[r, c1]; c: f32[r, c2]; d: f32[r, c3]; e: f32[r, c4]; f: f32[r, c5]\n"
     "t = a + b + c + d + e + f; return t - mean(t, axes=[-1])"},
    {"side result", "x: f32[r, c]; m: f32[r, c]; return exp(m), x + m"},
};

class Gatherer {
 public:
  std::vector<Entry> Gather() && {
    ops_ = ascend::LibraryOps();
    for (const ascend::CustomOp& op : ops_) labels_.emplace_back(op.library->name);
    for (const auto& [label, text] : kBodies) AddBody(label, kFusedRegion, text);
    for (const fs::path& path : ModelsIn("fuse")) AddModel(path, true);
    for (const fs::path& path : ModelsIn("trap")) AddModel(path, false);
    for (const std::string_view path :
         absl::StrSplit(FUSEWELL_ASCEND_MODELS, ',', absl::SkipEmpty())) {
      AddModel(path, false);
    }
    if (!refusals_.empty()) throw std::runtime_error(refusals_);
    std::vector<Entry> entries;
    entries.reserve(ops_.size());
    for (size_t i = 0; i < ops_.size(); ++i) entries.push_back({labels_[i], std::move(ops_[i])});
    return entries;
  }

 private:
  static std::set<fs::path> ModelsIn(std::string_view folder) {
    return {fs::directory_iterator(fs::path(FUSEWELL_CASES) / folder), fs::directory_iterator()};
  }

  void AddBody(std::string_view label, std::string_view op_type, std::string_view text) {
    const Graph body = Parse(text);
    if (const auto refusal = ascend::AddFusedNode(op_type, EncodeProgram(body), body, ops_)) {
      absl::StrAppend(&refusals_, label, ": ", refusal->reason, "\n");
    }
    labels_.resize(ops_.size(), std::string(label));
  }

  void AddModel(const fs::path& path, bool in_all_types) {
    const std::string label = path.stem().string();
    const size_t first = ops_.size();
    for (const Unserved& node : AddCustomOps(Must(FusedNodesOf(*FuseFile(path).model)), ops_)) {
      absl::StrAppend(&refusals_, label, ": ", node.node, ": ", node.reason, "\n");
    }
    labels_.resize(ops_.size(), label);
    for (size_t i = first, end = ops_.size(); in_all_types && i < end; ++i) {
      const std::string op = ops_[i].host.type.substr(0, ops_[i].host.type.find('X'));
      const std::string text = ToText(ops_[i].regions[0].body);
      const std::string_view own = absl::StrContains(text, "f16") ? "f16" : "f32";
      for (const std::string_view other : {"f32", "f16", "bf16"}) {
        if (other == own) continue;
        AddBody(absl::StrCat(label, ".", other), op, absl::StrReplaceAll(text, {{own, other}}));
      }
    }
  }

  std::vector<ascend::CustomOp> ops_;
  std::vector<std::string> labels_;
  std::string refusals_;
};

}  // namespace

Fused FuseFile(const fs::path& path) {
  std::unique_ptr<Model> model = Must(OpenModel(fs::path(FUSEWELL_CASES) / path));
  Pass pass(model->dialect(), {.verify = false});
  const absl::Status status =
      model->Rewrite([&](const HostGraph& graph) { return pass.Run(graph); });
  if (!status.ok()) throw std::runtime_error(status.ToString());
  return {std::move(model), pass.report()};
}

const std::vector<Entry>& Corpus() {
  static const std::vector<Entry> kCorpus = Gatherer().Gather();
  return kCorpus;
}

const ascend::CustomOp& OpLabelled(std::string_view label) {
  const auto found = std::ranges::find(Corpus(), label, &Entry::label);
  if (found == Corpus().end()) throw std::runtime_error(absl::StrCat("no op is called ", label));
  return found->op;
}

}  // namespace fusewell::test
