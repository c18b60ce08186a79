// What must hold for every registered op. A new op is tested here without any change.
#include <gmock/gmock.h>

#include <fstream>
#include <random>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "graph/status.h"
#include "ops/accuracy.h"
#include "ops/cpu/kernel.h"
#include "ops/cpu/simd.h"
#include "ops/cpu/thread_pool.h"
#include "ops/fused_node.h"
#include "ops/op_plan.h"
#include "ops/reference.h"
#include "test/support/tensors.h"
#include "test/support/tiling.h"

namespace fusewell {
namespace {

using test::Must;
using testing::HasSubstr;

constexpr DType kFloats[] = {DType::kF32, DType::kF16, DType::kBF16};

struct Use {
  std::vector<std::optional<Type>> inputs;
  Attributes attributes;
};

// Along the first axis where `first_axis` and the op has the choice.
Use UseOf(const OpDef& op, DType dtype, const Ints& dims, bool first_axis = false) {
  const Type x = {dtype, ShapeOf(dims)};
  if (op.is_fused()) {
    const std::string program = absl::StrCat("v1; x: ", NameOf(dtype),
                                             "; w = cast(x, to=f32); return w * 3 - max(w, axes=[",
                                             dims.empty() ? ""
                                             : first_axis ? "0"
                                                          : "-1",
                                             "])");
    return {{x}, {{std::string(kProgramAttribute), program}}};
  }
  Use use = {TypicalInputs(op, x)};
  for (const AttributeDef& attribute : op.attributes) {
    if (first_axis && attribute.name.starts_with("ax")) use.attributes.emplace(attribute.name, 0);
  }
  return use;
}

// The parts of a registration, each of which must give a result.
absl::Status CheckParts(const OpDef& op, DType dtype, const Ints& dims) {
  if (op.name.empty() || op.summary.empty() || op.body == nullptr) return Invalid("no body");
  const Use use = UseOf(op, dtype, dims);
  FW_ASSIGN_OR_RETURN(const OpBody body, BodyOf(op, use.inputs, use.attributes));
  const std::vector<Tensor> inputs = test::RandomInputs(body.graph, 1);
  FW_ASSIGN_OR_RETURN(const auto exact, RunReference(body.graph, inputs, Precision::kFloat64));
  if (exact.empty()) return Invalid("no outputs");
  for (size_t i = 0; i < exact.size(); ++i) {
    if (body.graph[body.graph.outputs()[i]].type.shape != ShapeOf(exact[i].dims())) {
      return Invalid("the shape rule disagrees with the reference");
    }
  }
  FW_ASSIGN_OR_RETURN(const auto outputs, cpu::RunKernel(body.graph, inputs));
  FW_RETURN_IF_ERROR(CheckAccuracy(body.graph, inputs, outputs));
  for (const char* name : {"CPU", "Ascend910B4", "Ascend950"}) {
    const Platform platform = FindPlatform(name).value();
    FW_ASSIGN_OR_RETURN(const OpPlan plan, PlanOp(op, use.inputs, use.attributes, platform));
    if (plan.block_dim < 1 || plan.tmp_bytes < 0) return Invalid("no tiling for ", name);
  }
  return absl::OkStatus();
}

std::string TextOf(const char* path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// Up to about 2^bits elements.
Ints RandomDims(std::mt19937_64& random, int64_t bits) {
  Ints dims(1 + random() % 4);
  for (int64_t& dim : dims) {
    const int64_t taken = &dim == &dims.back() ? bits : static_cast<int64_t>(random() % (bits + 1));
    dim = 1 + static_cast<int64_t>(random() % (int64_t{1} << taken));
    bits -= taken;
  }
  std::ranges::shuffle(dims, random);
  return dims;
}

// Memory between two runs of bytes that must not change.
class Guarded {
 public:
  explicit Guarded(size_t size) : bytes_(size + 2 * kGuard, kFill) {}
  char* data() { return bytes_.data() + kGuard; }
  std::string contents() const { return bytes_.substr(kGuard, bytes_.size() - 2 * kGuard); }
  bool IsIntact() const {
    const std::string guard(kGuard, kFill);
    return bytes_.starts_with(guard) && bytes_.ends_with(guard);
  }

 private:
  static constexpr size_t kGuard = 4100;
  static constexpr char kFill = -1;  // NaN in every float type.
  std::string bytes_;
};

std::vector<Tensor> RunGuarded(const Graph& body, const cpu::Kernel& kernel,
                               const std::vector<Tensor>& inputs, cpu::Workers& workers) {
  std::vector<const void*> sources;
  for (const Tensor& input : inputs) sources.push_back(input.data());
  std::vector<Tensor> outputs;
  std::vector<Guarded> memory;
  for (const ValueId output : body.outputs()) {
    outputs.emplace_back(body[output].type.dtype, kernel.output_dims()[outputs.size()]);
    memory.emplace_back(outputs.back().bytes().size());
  }
  std::vector<void*> targets;
  for (Guarded& output : memory) targets.push_back(output.data());
  Guarded workspace(kernel.workspace_bytes());
  kernel.Run(sources, targets, workspace.data(), &workers);
  EXPECT_TRUE(workspace.IsIntact());
  for (size_t i = 0; i < outputs.size(); ++i) {
    EXPECT_TRUE(memory[i].IsIntact());
    outputs[i] =
        Must(Tensor::FromBytes(outputs[i].dtype(), outputs[i].dims(), memory[i].contents()));
  }
  return outputs;
}

class EveryOp : public testing::TestWithParam<std::string_view> {
 protected:
  const OpDef& op_ = *FindOp(GetParam());
  std::mt19937_64 random_{static_cast<uint64_t>(&op_ - AllOps().data())};
};

TEST_P(EveryOp, HasAShapeRuleAReferenceTmpBuffersATilingAndAKernel) {
  for (const DType dtype : kFloats) {
    for (const Ints& dims : {Ints{3, 4, 21}, Ints{}, Ints{1}, Ints{0}, Ints{0, 5}, Ints{5, 0}}) {
      EXPECT_EQ(CheckParts(op_, dtype, dims), absl::OkStatus())
          << ToString(Type{dtype, ShapeOf(dims)});
    }
  }
}

TEST_P(EveryOp, IsInTheManualAndTheCApi) {
  EXPECT_TRUE(TextOf("docs/operators.md").find(absl::StrCat("`", op_.name, "`")) !=
              std::string::npos);
  const std::string entry = absl::StrCat("fw", op_.is_fused() ? "Program" : op_.name, "(");
  EXPECT_TRUE(TextOf("plugin/c_api/fusewell.h").find(entry) != std::string::npos);
}

TEST_P(EveryOp, TilesRandomShapesOnEveryPlatform) {
  const std::vector<std::string> names = PlatformNames();
  for (int trial = 0; trial < 150 && !HasFailure(); ++trial) {
    const Platform platform = trial % 4 == 0
                                  ? HostCpu(1 + trial % 7)
                                  : FindPlatform(names[random_() % names.size()]).value();
    const DType dtype = kFloats[random_() % (platform.has_bf16 ? 3 : 2)];
    const Ints dims = RandomDims(random_, 1 + trial % 24);
    const Use use = UseOf(op_, dtype, dims, trial % 5 == 0);
    SCOPED_TRACE(absl::StrCat(trial, ": ", ToString(*use.inputs[0]), " on ", platform.name));
    const absl::StatusOr<OpPlan> plan = PlanOp(op_, use.inputs, use.attributes, platform);
    ASSERT_EQ(plan.status(), absl::OkStatus());
    for (const StagePlan& stage : plan->stages) {
      const Tiling& tiling = stage.tiling;
      // A back end may pad the work, or cut flat work into lines.
      const bool flat = tiling.mode == Tiling::Mode::kFlat;
      const int64_t cols = flat ? tiling.FirstUnitOf(tiling.cores) : tiling.chunks.total;
      EXPECT_GE(tiling.rows * cols, stage.whole.rows * stage.whole.cols);
      test::ExpectExactCover(tiling, tiling.rows, cols);
      test::ExpectWithinLimits(tiling, platform);
    }
  }
}

TEST_P(EveryOp, StaysInsideItsTmpBuffersOnEveryTargetAndThreadCount) {
  for (int trial = 0; trial < 9 && !HasFailure(); ++trial) {
    const Ints dims = trial == 0 ? Ints{1, 300001} : RandomDims(random_, int64_t{2} * trial + 1);
    const Use use = UseOf(op_, kFloats[random_() % 3], dims, trial % 3 == 2);
    const Graph body = Must(BodyOf(op_, use.inputs, use.attributes)).graph;
    const std::vector<Tensor> inputs = test::RandomInputs(body, trial);
    std::vector<cpu::TensorLayout> layouts;
    for (const Tensor& input : inputs) layouts.push_back({input.dims()});
    const OpPlan plan = Must(PlanOp(op_, use.inputs, use.attributes, HostCpu(1)));
    const std::vector<Bounds> bounds = Must(BoundsOf(body, inputs));

    for (const std::string& simd : cpu::SimdTargets()) {
      std::vector<Tensor> first;
      for (const int threads : {1, 2, 7}) {
        SCOPED_TRACE(
            absl::StrCat(trial, ": ", ToString(*use.inputs[0]), " ", simd, " x ", threads));
        const cpu::Kernel kernel =
            Must(cpu::Kernel::Plan(body, layouts, {.threads = threads, .simd = simd}));
        for (size_t i = 0; i < plan.stages.size(); ++i) {
          const Tiling& tiling = kernel.tilings().at(i);
          Expr promised;
          for (const TmpBuffer& buffer : plan.stages[i].tmp_buffers)
            promised = promised + buffer.size;
          EXPECT_LE(tiling.tmp_bytes,
                    promised.Evaluate({{kRows, tiling.tile.rows}, {kCols, tiling.tile.cols}}));
        }
        cpu::ThreadPool pool(threads);
        const std::vector<Tensor> outputs = RunGuarded(body, kernel, inputs, pool);
        if (threads == 1) first = outputs;
        EXPECT_TRUE(outputs == first) << "the result depends on the number of threads";
      }
      for (size_t i = 0; i < first.size(); ++i) {
        const Interval* allowed = bounds[i].elements.data();
        for (int64_t at = 0; at < first[i].size(); ++at) {
          if (!allowed[at].Contains(first[i].Get(at))) FAIL() << CheckAccuracy(body, inputs, first);
        }
      }
    }
  }
}

std::vector<std::string_view> OpNames() {
  std::vector<std::string_view> names;
  for (const OpDef& op : AllOps()) names.push_back(op.name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(, EveryOp, testing::ValuesIn(OpNames()),
                         [](const auto& info) { return std::string(info.param); });

TEST(Library, AnOpThatLacksAPartIsNoticed) {
  auto lack = [](void (*damage)(OpDef&)) {
    OpDef op = *FindOp("Acos");
    damage(op);
    return std::string(CheckParts(op, DType::kF32, {8}).message());
  };
  EXPECT_EQ(lack([](OpDef& op) { op.body = nullptr; }), "no body");
  EXPECT_THAT(lack([](OpDef& op) {
                op.body = [](const OpCall& call) -> absl::StatusOr<std::vector<Val>> {
                  return {{Exp(Cast(*call.inputs[0], DType::kF64))}};
                };
              }),
              HasSubstr("no kernel"));
  EXPECT_THAT(lack([](OpDef& op) {
                op.ascend_tmp = [](const Type&, Family) {
                  return std::vector<TmpBuffer>{{Expr::Symbol("unbound")}};
                };
              }),
              HasSubstr("tmp buffer"));
}

TEST(Library, ShapeRulesKeepSymbols) {
  const Type x = Must(ParseType("f16[batch, 32, n]"));
  const Graph body =
      Must(BodyOf(*FindOp("Welford"), {x}, {{"axes", 1}, {"keepdims", false}})).graph;
  EXPECT_EQ(ToString(body[body.outputs()[1]].type), "f16[batch, n]");
}

TEST(Library, ABadCallNamesTheOpAndTheCause) {
  auto error = [](const std::vector<std::optional<Type>>& inputs, const Attributes& attributes) {
    return std::string(BodyOf(*FindOp("Softmax"), inputs, attributes).status().message());
  };
  const Type x = {DType::kF32, ShapeOf({2, 3})};
  EXPECT_EQ(error({}, {}), "Softmax: the input x is missing");
  EXPECT_EQ(error({x, x}, {}), "Softmax: it has 2 inputs and takes at most 1");
  EXPECT_EQ(error({x}, {{"axis", 0.5}}), "Softmax: axis must be an integer");
  EXPECT_EQ(error({x}, {{"dim", 1}}), "Softmax: there is no attribute 'dim'; it has axis, tile");
  EXPECT_EQ(error({x}, {{"tile", Ints{1}}}), "Softmax: the tile has rank 1 and x has rank 2");
}

}  // namespace
}  // namespace fusewell
