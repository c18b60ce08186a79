// Writes the text form.

#include <algorithm>
#include <charconv>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/text.h"

namespace fusewell {
namespace {

// A value with one use is written in place, until the expression is this long.
constexpr size_t kMaxInlineLength = 48;

enum Precedence : uint8_t { kSum, kProduct, kUnary, kPrimary };

struct Phrase {
  std::string text;
  Precedence precedence = kPrimary;

  std::string At(int least) const {
    return precedence >= least ? text : absl::StrCat("(", text, ")");
  }
};

// The shortest text that reads back as the same element.
std::string ElementText(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::kI64) return absl::StrCat(tensor.GetInt(index));
  const double value = tensor.Get(index);
  char text[32];
  if (ComputesInF32(tensor.dtype())) {
    char* end = std::to_chars(text, std::end(text), static_cast<float>(value)).ptr;
    double read = 0;
    std::from_chars(text, end, read);
    if (RoundTo(tensor.dtype(), read) == value) return {text, end};
  }
  return {text, std::to_chars(text, std::end(text), value).ptr};
}

std::string ConstantText(const Tensor& tensor) {
  std::string text =
      tensor.dims().empty() ? std::string(NameOf(tensor.dtype())) : ToString(tensor.type());
  text += "(";
  for (int64_t i = 0; i < tensor.size(); ++i)
    absl::StrAppend(&text, i == 0 ? "" : ", ", ElementText(tensor, i));
  return text + ")";
}

// Whether operand `i` can be a plain number, because the parser would give it the type that it has.
bool TypeIsImplied(const Graph& graph, const Node& node, size_t i) {
  const size_t first = node.op == Op::kWhere ? 1 : 0;
  const Node& operand = graph[node.args[i]];
  if (KindOf(node.op) != OpKind::kElementwise || node.args.size() != first + 2 || i < first ||
      operand.op != Op::kConstant || !operand.constant->dims().empty() ||
      !IsFloat(operand.type.dtype)) {
    return false;
  }
  const Node& peer = graph[node.args[i == first ? first + 1 : first]];
  if (peer.op == Op::kConstant) return false;
  if (node.op == Op::kPow)
    return i == 1 && operand.type.dtype == DType::kF32 && ComputesInF32(peer.type.dtype);
  return true;
}

Phrase PhraseOf(const Graph& graph, const Node& node, const std::vector<Phrase>& phrases) {
  if (node.op == Op::kConstant) return {ConstantText(*node.constant)};
  std::vector<Phrase> x;
  for (size_t i = 0; i < node.args.size(); ++i) {
    x.push_back(TypeIsImplied(graph, node, i)
                    ? Phrase{ElementText(*graph[node.args[i]].constant, 0), kUnary}
                    : phrases[node.args[i]]);
  }
  const auto infix = [&](std::string_view sign, Precedence level) {
    return Phrase{absl::StrCat(x[0].At(level), sign, x[1].At(level + 1)), level};
  };
  switch (node.op) {
    case Op::kAdd:
      return infix(" + ", kSum);
    case Op::kSub:
      return infix(" - ", kSum);
    case Op::kMul:
      return infix(" * ", kProduct);
    case Op::kDiv:
      return infix(" / ", kProduct);
    case Op::kNeg:
      return {"-" + x[0].At(kPrimary), kUnary};
    case Op::kPow:
      return {absl::StrCat(x[0].At(kPrimary), "^", x[1].At(kUnary)), kUnary};
    default:
      break;
  }
  std::string text = absl::StrCat(
      NameOf(node.op), "(",
      absl::StrJoin(x, ", ", [](std::string* out, const Phrase& p) { *out += p.text; }));
  if (node.op == Op::kCast) absl::StrAppend(&text, ", to=", NameOf(node.type.dtype));
  if (!node.axes.empty()) absl::StrAppend(&text, ", axes=[", absl::StrJoin(node.axes, ", "), "]");
  if (!node.keep) text += node.op == Op::kReshape ? ", allowzero=1" : ", keepdims=0";
  return {text + ")"};
}

// The values that the outputs need, operands first. The order depends only on the structure.
std::vector<ValueId> PostOrder(const Graph& graph, std::vector<int>& uses) {
  std::vector<ValueId> order;
  std::vector<std::pair<ValueId, size_t>> stack;
  const auto visit = [&](ValueId value) {
    if (uses[value]++ == 0) stack.emplace_back(value, 0);
  };
  for (const ValueId output : graph.outputs()) {
    for (visit(output); !stack.empty();) {
      const auto [value, next] = stack.back();
      if (next < graph[value].args.size()) {
        ++stack.back().second;
        visit(graph[value].args[next]);
      } else {
        order.push_back(value);
        stack.pop_back();
      }
    }
  }
  return order;
}

}  // namespace

std::string ToText(const Graph& graph, const TextStyle& style) {
  std::vector<std::string> statements;
  std::vector<Phrase> phrases(graph.size());
  for (const ValueId input : graph.inputs()) {
    const Type& type = graph[input].type;
    phrases[input].text = absl::StrCat("x", statements.size());
    statements.push_back(
        absl::StrCat(phrases[input].text, ": ", ToString(style.shapes ? type : Type{type.dtype})));
  }
  std::vector<int> uses(graph.size());
  for (const ValueId value : PostOrder(graph, uses)) {
    const Node& node = graph[value];
    if (node.op == Op::kInput) continue;
    phrases[value] = PhraseOf(graph, node, phrases);
    if ((uses[value] > 1 && node.op != Op::kConstant) ||
        phrases[value].text.size() > kMaxInlineLength) {
      const std::string name = absl::StrCat("t", statements.size() - graph.inputs().size());
      statements.push_back(absl::StrCat(name, " = ", phrases[value].text));
      phrases[value] = {name};
    }
  }
  statements.push_back(
      "return " + absl::StrJoin(graph.outputs(), ", ",
                                [&](std::string* out, ValueId v) { *out += phrases[v].text; }));
  return absl::StrJoin(statements, style.separator);
}

}  // namespace fusewell
