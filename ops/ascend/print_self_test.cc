// test/cases.cpp: calls of every op, with the error bound of some elements of each result.
#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "ops/accuracy.h"
#include "ops/ascend/examples.h"
#include "ops/ascend/package.h"
#include "ops/ascend/package/test/inputs.h"
#include "ops/ascend/spelling.h"

namespace fusewell::ascend {
namespace {

constexpr int64_t kSamples = 24;
// A 910B's exp and log have no documented accuracy, so they get more room than the CPU's.
constexpr double kSlack = 4;
// On one core; unaligned on many; and, for an op's first variant, longer than the UB.
constexpr Tile kSizes[] = {{3, 13}, {47, 129}, {1, 50001}};

constexpr std::string_view kFile = R"(#include "cases.h"

#include <limits>

$0
namespace fusewell::self_test {
namespace {

[[maybe_unused]] constexpr float kInfinity = std::numeric_limits<float>::infinity();
$1
}  // namespace

const std::vector<Case>& Cases() {
  static const std::vector<Case> cases = {
$2  };
  return cases;
}

}  // namespace fusewell::self_test
)";

constexpr std::string_view kPlan = R"(
aclnnStatus Plan$0(aclTensor** t, uint64_t* bytes, aclOpExecutor** executor) {
$1  return aclnn$0GetWorkspaceSize($2, bytes, executor);
}
)";

// The first phase, with every attribute at its default.
std::string PrintPlan(const CustomOp& op) {
  std::string arrays;
  std::vector<std::string> args;
  for (size_t i = 0; i < op.host.inputs; ++i) args.push_back(absl::StrCat("t[", i, "]"));
  for (const auto& [name, value] : op.attributes) {
    if (const auto* flag = std::get_if<bool>(&value)) args.emplace_back(*flag ? "true" : "false");
    if (const auto* integer = std::get_if<int64_t>(&value)) {
      args.push_back(absl::StrCat("int64_t{", *integer, "}"));
    }
    if (const auto* number = std::get_if<double>(&value)) {
      args.push_back(FloatLiteral(static_cast<float>(*number)));
    }
    if (const auto* list = std::get_if<Ints>(&value)) {
      absl::SubstituteAndAppend(
          &arrays,
          "  static const std::vector<int64_t> $0_values = {$1};\n"
          "  static aclIntArray* const $0 = aclCreateIntArray($0_values.data(), $2);\n",
          name, absl::StrJoin(*list, ", "), list->size());
      args.emplace_back(name);
    }
  }
  for (size_t i = op.host.inputs; i < op.ports.size(); ++i)
    args.push_back(absl::StrCat("t[", i, "]"));
  return absl::Substitute(kPlan, op.host.type, arrays, absl::StrJoin(args, ", "));
}

std::string PrintOperand(DType dtype, const Ints& dims) {
  return absl::StrCat("{ACL_", CannTypeOf(dtype), ", {", absl::StrJoin(dims, ", "), "}}");
}

absl::StatusOr<std::string> PrintCase(const CustomOp& op, const Graph& body) {
  std::vector<Tensor> inputs;
  std::vector<std::string> operands;
  for (const ValueId id : body.inputs()) {
    Tensor input(body[id].type.dtype, StaticDims(*body[id].type.shape).value());
    for (int64_t i = 0; i < input.size(); ++i) {
      input.Set(i, self_test::InputValue(inputs.size(), i, IsFloat(input.dtype())));
    }
    operands.push_back(PrintOperand(input.dtype(), input.dims()));
    inputs.push_back(std::move(input));
  }
  FW_ASSIGN_OR_RETURN(const std::vector<Bounds> outputs, BoundsOf(body, inputs, kSlack));
  std::string samples;
  for (const Bounds& output : outputs) {
    const int64_t size = std::ssize(output.elements);
    const int64_t count = std::min(size, kSamples);
    for (int64_t k = 0; k < count; ++k) {
      const int64_t index = k * (size - 1) / std::max<int64_t>(count - 1, 1);
      const Interval& bound = output.elements[index];
      absl::SubstituteAndAppend(&samples, "        {$0, $1, $2, $3, $4},\n", operands.size(), index,
                                FloatLiteral(static_cast<float>(RoundTo(DType::kF32, bound.lo))),
                                FloatLiteral(static_cast<float>(RoundTo(DType::kF32, bound.hi))),
                                bound.nan);
    }
    operands.push_back(PrintOperand(output.dtype, output.dims));
  }
  return absl::Substitute(
      "      {\"$0 $1\", Plan$0, aclnn$0, $2,\n       {$3},\n       {\n$4       }},\n",
      op.host.type, ToString(inputs[0].type()), inputs.size(), absl::StrJoin(operands, ", "),
      samples);
}

}  // namespace

absl::Status PrintSelfTest(absl::Span<const CustomOp> ops, Files& files) {
  std::string includes;
  std::string plans;
  std::string cases;
  for (const CustomOp& op : ops) {
    const size_t before = cases.size();
    for (size_t variant = 0; variant < VariantsOf(op); ++variant) {
      for (const Tile size : absl::MakeSpan(kSizes).first(variant == 0 ? 3 : 2)) {
        const std::optional<Example> example = ExampleOf(op, variant, size.rows, size.cols);
        if (!example) continue;
        FW_ASSIGN_OR_RETURN(const std::string text, PrintCase(op, example->body));
        if (!cases.ends_with(text)) cases += text;  // Fixed shapes give one case only.
      }
    }
    if (cases.size() == before) continue;
    absl::StrAppend(&includes, "#include \"aclnn_", op.Stem(), ".h\"\n");
    plans += PrintPlan(op);
  }
  files["test/cases.cpp"] = absl::Substitute(kFile, includes, plans, cases);
  return absl::OkStatus();
}

}  // namespace fusewell::ascend
