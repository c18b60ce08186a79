// op_host/<op>/: the op as a table, and the definition and callbacks that CANN registers.
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "ops/ascend/package.h"
#include "ops/ascend/spelling.h"

namespace fusewell::ascend {
namespace {

constexpr std::string_view kTable = R"(// What shape inference and tiling need to know of $0.
#pragma once

#include "../fusewell/operator.h"

namespace fusewell::host {

inline Operator Describe$0() {
  Operator op = {"$0", Family::k$1, /*inputs=*/$2, /*outputs=*/$3};
$4  return op;
}

}  // namespace fusewell::host
)";

constexpr std::string_view kDefinition = R"(#include "register/op_def_registry.h"

namespace ops {

$1class $0 : public OpDef {
 public:
  explicit $0(const char* name) : OpDef(name) {
$2    this->AICore().AddConfig("$3");
  }
};

OP_ADD($0);

}  // namespace ops
)";

constexpr std::string_view kPort = R"(    this->$0("$1")
        .ParamType(REQUIRED)
        .DataType({$2})
        .Format({$3})
        .UnknownShapeFormat({$3})$4;
)";

constexpr std::string_view kInferShape = R"(#include "../fusewell/cann_infershape.h"
#include "$1.h"

namespace ops {

static ge::graphStatus InferShape$0(gert::InferShapeContext* context) {
  static const fusewell::host::Operator op = fusewell::host::Describe$0();
  return fusewell::host::InferShape(op, *context);
}

static ge::graphStatus InferDataType$0(gert::InferDataTypeContext* context) {
$2  return ge::GRAPH_SUCCESS;
}

IMPL_OP_INFERSHAPE($0)
    .InferShape(InferShape$0)
    .InferDataType(InferDataType$0);

}  // namespace ops
)";

constexpr std::string_view kTiling = R"(#include "../fusewell/cann_tiling.h"
#include "$1.h"

namespace optiling {

static ge::graphStatus Tile$0(gert::TilingContext* context) {
  static const fusewell::host::Operator op = fusewell::host::Describe$0();
  return fusewell::host::TileCall(op, *context);
}

IMPL_OP_OPTILING($0)
    .Tiling(Tile$0)
    .TilingParse<fusewell::host::CompileInfo>(fusewell::host::ParseCompileInfo);

}  // namespace optiling
)";

// In the order of host::Role.
constexpr std::string_view kRoles[] = {"kAxis",     "kFromAxis", "kAxes", "kGroups",
                                       "kKeepDims", "kNumber",   "kBase"};

template <typename T, typename Print>
std::string List(const std::vector<T>& items, Print print) {
  return absl::StrCat(
      "{",
      absl::StrJoin(items, ", ", [&](std::string* out, const T& item) { *out += print(item); }),
      "}");
}

std::string Literal(bool flag) { return flag ? "true" : "false"; }
std::string Quoted(const Expr& expr) {
  return expr.constant() ? absl::StrCat("Expr(", *expr.constant(), ")")
                         : absl::StrCat("ParseExpr(\"", expr.ToString(), "\")");
}

std::string PrintKernelEntry(const CustomOp& op, const host::Kernel& kernel) {
  std::string text = absl::Substitute(
      "  {\n    Kernel& kernel = op.kernels.emplace_back();\n    kernel.reduces = $0;\n"
      "    kernel.slots = {/*tiles=*/$1, /*rows=*/$2, /*partials=*/$3};\n",
      Literal(kernel.reduces), kernel.slots.tiles, kernel.slots.rows, kernel.slots.partials);
  for (const host::Kernel::Operand& operand : kernel.operands) {
    absl::SubstituteAndAppend(&text,
                              "    kernel.operands.push_back({$0, /*per_row=*/$1});  // $2\n",
                              operand.port, Literal(operand.per_row), op.ports[operand.port].name);
  }
  if (!kernel.scalars.empty()) {
    absl::StrAppend(&text, "    kernel.scalars = ", List(kernel.scalars, Quoted), ";\n");
  }
  return text + "  }\n";
}

std::string PrintForm(const CustomOp& op, const host::Form& form) {
  std::string text = absl::StrCat(
      "  {\n    Form& form = op.forms.emplace_back();\n    form.kernel = ", form.kernel, ";\n");
  for (const host::Form::Loop& loop : form.loops) {
    absl::SubstituteAndAppend(&text, "    form.loops.push_back({$0, /*reduced=*/$1});\n",
                              Quoted(loop.extent), Literal(loop.reduced));
  }
  const auto loops = [](const std::vector<int>& dim) {
    return absl::StrCat("Loops{", absl::StrJoin(dim, ", "), "}");
  };
  for (size_t i = 0; i < form.ports.size(); ++i) {
    absl::SubstituteAndAppend(
        &text, "    form.ports.push_back(  // $0\n        {$1,\n         $2});\n", op.ports[i].name,
        List(form.ports[i].shape, Quoted), List(form.ports[i].axes, loops));
  }
  return absl::StrCat(text, "    form.row_lengths = ", List(form.row_lengths, Quoted), ";\n  }\n");
}

// What the op's registration changes in the tiler's policy, for 32-bit and for 16-bit types.
std::string PrintTuning(const OpDef& def, Family family) {
  const Policy plain = DefaultPolicy(family);
  Policy wide = plain;
  Policy narrow = plain;
  def.tune(wide, DType::kF32);
  def.tune(narrow, DType::kF16);
  std::string text;
  const auto field = [&](std::string_view name, auto get) {
    const auto spell = [](auto value) {
      return std::is_same_v<decltype(value), bool> ? Literal(value != 0) : absl::StrCat(value);
    };
    if (get(wide) == get(plain) && get(narrow) == get(plain)) return;
    absl::StrAppend(&text, "    policy.", name, " = ");
    if (get(wide) != get(narrow)) absl::StrAppend(&text, "bytes == 4 ? ", spell(get(wide)), " : ");
    absl::StrAppend(&text, spell(get(narrow)), ";\n");
  };
#define FUSEWELL_FIELD(name) field(#name, [](const Policy& policy) { return policy.name; })
  FUSEWELL_FIELD(unit.cols);
  FUSEWELL_FIELD(budget[0]);
  FUSEWELL_FIELD(budget[1]);
  FUSEWELL_FIELD(budget_rounds_up);
  FUSEWELL_FIELD(one_core_up_to);
  FUSEWELL_FIELD(least_per_core);
  FUSEWELL_FIELD(share_unit);
  FUSEWELL_FIELD(double_buffer_above);
  FUSEWELL_FIELD(system_workspace);
#undef FUSEWELL_FIELD
  return absl::StrCat("  op.tune = [](Policy& policy, [[maybe_unused]] int64_t bytes) {\n", text,
                      "  };\n");
}

std::string PrintTable(const CustomOp& op, Family family) {
  std::string text;
  if (!op.attributes.empty()) {
    const auto role = [](host::Role each) {
      return absl::StrCat("Role::", kRoles[static_cast<int>(each)]);
    };
    absl::StrAppend(&text, "  op.attributes = ", List(op.host.attributes, role), ";\n");
  }
  for (const host::Kernel& kernel : op.host.kernels) text += PrintKernelEntry(op, kernel);
  for (const host::Form& form : op.host.forms) text += PrintForm(op, form);
  if (op.library != nullptr && op.library->tune != nullptr)
    text += PrintTuning(*op.library, family);
  return absl::Substitute(kTable, op.host.type, NameOf(family), op.host.inputs, op.host.outputs,
                          text);
}

std::string GeType(DType dtype) { return absl::StrCat("ge::DT_", CannTypeOf(dtype)); }

std::string Default(const Attribute& value) {
  if (const auto* flag = std::get_if<bool>(&value))
    return absl::StrCat("Bool(", Literal(*flag), ")");
  if (const auto* integer = std::get_if<int64_t>(&value))
    return absl::StrCat("Int(", *integer, ")");
  if (const auto* list = std::get_if<Ints>(&value)) {
    return absl::StrCat("ListInt({", absl::StrJoin(*list, ", "), "})");
  }
  return absl::StrCat("Float(", FloatLiteral(static_cast<float>(std::get<double>(value))), ")");
}

std::string PrintDefinition(const CustomOp& op, std::string_view unit) {
  std::string text;
  for (size_t i = 0; i < op.ports.size(); ++i) {
    const CustomOp::Port& port = op.ports[i];
    const bool is_input = i < op.host.inputs;
    std::vector<std::string> types;
    for (const DType dtype : port.types) types.push_back(GeType(dtype));
    const std::vector<std::string_view> formats(types.size(), "ge::FORMAT_ND");
    absl::SubstituteAndAppend(&text, kPort, is_input ? "Input" : "Output", port.name,
                              absl::StrJoin(types, ", "), absl::StrJoin(formats, ", "),
                              is_input ? "\n        .AutoContiguous()" : "");
  }
  for (const AttributeDef& attribute : op.attributes) {
    absl::SubstituteAndAppend(&text, "    this->Attr(\"$0\").AttrType(OPTIONAL).$1;\n",
                              attribute.name, Default(attribute.fallback));
  }
  return absl::Substitute(kDefinition, op.host.type, Prefixed("// ", op.formula), text, unit);
}

std::string PrintInference(const CustomOp& op) {
  std::string types;
  for (size_t i = 0; i < op.host.outputs; ++i) {
    const CustomOp::Port& port = op.ports[op.host.inputs + i];
    absl::SubstituteAndAppend(
        &types, "  context->SetOutputDataType($0, $1);\n", i,
        port.varies() ? "context->GetInputDataType(0)" : GeType(port.types[0]));
  }
  return absl::Substitute(kInferShape, op.host.type, op.Stem(), types);
}

}  // namespace

void PrintHost(const CustomOp& op, Family family, std::string_view unit, Files& files) {
  const std::string path = absl::Substitute("op_host/$0/$0", op.Stem());
  files[path + ".h"] = PrintTable(op, family);
  files[path + "_def.cpp"] = PrintDefinition(op, unit);
  files[path + "_infershape.cpp"] = PrintInference(op);
  files[path + "_tiling.cpp"] = absl::Substitute(kTiling, op.host.type, op.Stem());
}

}  // namespace fusewell::ascend
