// Reads the text form.

#include <algorithm>
#include <charconv>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "graph/formulas.h"
#include "graph/status.h"
#include "graph/text.h"

namespace fusewell {
namespace {

constexpr int kMaxDepth = 200;

struct Call {
  absl::Span<const Val> x;
  const Ints& axes;
  bool keep;
};

struct Formula {
  std::string_view name;
  size_t arity;
  Val (*build)(const Call&);
};

constexpr Formula kFormulas[] = {
    {"widen", 1, [](const Call& c) { return Widen(c.x[0]); }},
    {"rsqrt", 1, [](const Call& c) { return Rsqrt(c.x[0]); }},
    {"relu", 1, [](const Call& c) { return Relu(c.x[0]); }},
    {"sigmoid", 1, [](const Call& c) { return Sigmoid(c.x[0]); }},
    {"softplus", 1, [](const Call& c) { return Softplus(c.x[0]); }},
    {"is_inf", 1, [](const Call& c) { return IsInf(c.x[0]); }},
    {"log_add_exp", 2, [](const Call& c) { return LogAddExp(c.x[0], c.x[1]); }},
    {"count", 1, [](const Call& c) { return Count(c.x[0], c.axes); }},
    {"finite_max", 1, [](const Call& c) { return FiniteMax(c.x[0], c.axes); }},
    {"softmax", 1, [](const Call& c) { return Softmax(c.x[0], c.axes); }},
    {"log_softmax", 1, [](const Call& c) { return LogSoftmax(c.x[0], c.axes); }},
    {"log_sum_exp", 1, [](const Call& c) { return LogSumExp(c.x[0], c.axes, c.keep); }},
    {"standardize", 2, [](const Call& c) { return Standardize(c.x[0], c.axes, c.x[1]); }},
    {"rms_normalize", 2, [](const Call& c) { return RmsNormalize(c.x[0], c.axes, c.x[1]); }},
};

bool IsNameCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '_' || !absl::ascii_isascii(c);
}

// Recursive descent. After an error it sees the end of the text, so every loop stops.
class Parser {
 public:
  Parser(std::string_view text, Builder& builder, Names& names, Ints axes = {})
      : text_(text), builder_(builder), names_(names), axes_(std::move(axes)) {}

  absl::Status Statements(bool whole_graph) {
    while (SkipSeparators()) {
      const std::string name = Name();
      if (whole_graph && name == "return") {
        do {
          builder_.graph().AddOutput(AsValue(Sum()).id());
        } while (Take(','));
      } else if (names_.contains(name)) {
        Fail("'", name, "' is defined twice");
      } else if (whole_graph && Take(':')) {
        names_.emplace(name, builder_.Input(TypeName(), name));
      } else {
        Expect('=');
        names_.emplace(name, Sum());
      }
      if (Peek() != '\0' && Peek() != ';' && Peek() != '\n')
        Fail("expected the end of the statement");
    }
    if (whole_graph && builder_.graph().outputs().empty()) Fail("there is no return statement");
    return Finish();
  }

  Type TypeName() {
    Type type{DTypeNamed(Name())};
    if (Peek() == '[') type.shape = Dims();
    return type;
  }

  absl::Status Finish() {
    Peek();
    if (at_ != text_.size()) Fail("expected the end of the text");
    if (builder_.status().ok()) return absl::OkStatus();
    const std::string_view before = text_.substr(0, at_);
    return Invalid("line ", std::ranges::count(before, '\n') + 1, ", column ",
                   at_ - before.rfind('\n'), ": ", builder_.status().message());
  }

 private:
  template <typename... Parts>
  Val Fail(const Parts&... parts) {
    return builder_.Fail(Invalid(parts...));
  }

  char Peek() {
    if (!builder_.status().ok()) return '\0';
    at_ = std::min(text_.find_first_not_of(" \t\r", at_), text_.size());
    if (at_ < text_.size() && text_[at_] == '#')
      at_ = std::min(text_.find('\n', at_), text_.size());
    return at_ < text_.size() ? text_[at_] : '\0';
  }
  bool Take(char c) {
    if (Peek() != c) return false;
    ++at_;
    return true;
  }
  void Expect(char c) {
    if (!Take(c)) Fail("expected '", std::string_view(&c, 1), "'");
  }
  bool SkipSeparators() {
    while (Take(';') || Take('\n')) {
    }
    return Peek() != '\0';
  }

  std::string Name() {
    std::string name;
    if (!IsNameCharacter(Peek()) || absl::ascii_isdigit(Peek())) Fail("expected a name");
    while (builder_.status().ok() && at_ < text_.size() && IsNameCharacter(text_[at_]))
      name += text_[at_++];
    return name;
  }

  DType DTypeNamed(const std::string& name) {
    const std::optional<DType> dtype = ParseDType(name);
    if (!dtype) Fail("'", name, "' is not a type");
    return dtype.value_or(DType::kOther);
  }

  template <typename T>
  T Number() {
    T value{};
    if (Peek() == '\0') return Fail("expected a number"), value;
    const auto [end, error] = std::from_chars(&text_[at_], text_.data() + text_.size(), value);
    if (error != std::errc()) Fail("expected a number");
    at_ = end - text_.data();
    return value;
  }

  template <typename F>
  void List(char open, char close, F item) {
    Expect(open);
    if (Take(close)) return;
    do {
      item();
    } while (Take(','));
    Expect(close);
  }

  Shape Dims() {
    Shape shape;
    List('[', ']', [&] {
      const size_t start = at_;
      bool quoted = false;
      for (int depth = 0; at_ < text_.size(); ++at_) {
        const char c = text_[at_];
        quoted ^= c == '\'';
        if (quoted) continue;
        if (depth == 0 && (c == ',' || c == ']')) break;
        depth += int{c == '('} - int{c == ')'};
      }
      std::string error;
      const std::optional<Expr> dim = Expr::Parse(text_.substr(start, at_ - start), &error);
      if (!dim) Fail("bad dimension: ", error);
      shape.push_back(dim.value_or(0));
    });
    return shape;
  }

  Val AsValue(Val v) { return v.is_number() ? builder_.Scalar(DType::kF32, v.number()) : v; }

  Val Infix(Op op, Val a, Val b) { return builder_.Add({.op = op}, {a, b}); }

  Val Sum() {
    Val v = Product();
    while (Peek() == '+' || Peek() == '-') {
      const Op op = text_[at_++] == '+' ? Op::kAdd : Op::kSub;
      v = Infix(op, v, Product());
    }
    return v;
  }

  Val Product() {
    Val v = Unary();
    while (Peek() == '*' || Peek() == '/') {
      const Op op = text_[at_++] == '*' ? Op::kMul : Op::kDiv;
      v = Infix(op, v, Unary());
    }
    return v;
  }

  Val Unary() {
    if (depth_ == kMaxDepth) return Fail("the nesting is deeper than ", kMaxDepth);
    ++depth_;
    const bool negated = Take('-');
    Val v = negated ? Unary() : Primary();
    if (negated) v = v.is_number() ? Val(-v.number()) : -v;
    if (!negated && Take('^')) v = Infix(Op::kPow, v, Unary());
    --depth_;
    return v;
  }

  Val Primary() {
    if (absl::ascii_isdigit(Peek()) || Peek() == '.') return Number<double>();
    if (Take('(')) {
      const Val v = Sum();
      Expect(')');
      return v;
    }
    const std::string name = Name();
    if (const std::optional<DType> dtype = ParseDType(name);
        dtype && (Peek() == '(' || Peek() == '['))
      return Constant(*dtype);
    if (Peek() == '(') return Function(name);
    if (const auto found = names_.find(name); found != names_.end()) return found->second;
    if (name == "inf") return std::numeric_limits<double>::infinity();
    if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
    return Fail("'", name, "' is not defined");
  }

  Val Constant(DType dtype) {
    const std::optional<Ints> dims = StaticDims(Peek() == '[' ? Dims() : Shape());
    std::vector<double> reals;
    Ints integers;
    List('(', ')', [&] {
      if (dtype == DType::kI64) {
        integers.push_back(Number<int64_t>());
      } else {
        reals.push_back(Number<double>());
      }
    });
    const int64_t count = std::ssize(reals) + std::ssize(integers);
    if (!dims || ByteSize(dtype, *dims).value_or(-1) != count * SizeOf(dtype)) {
      return Fail("the constant's shape does not hold ", count, " elements");
    }
    Tensor tensor(dtype, *dims);
    for (int64_t i = 0; i < std::ssize(reals); ++i) tensor.Set(i, reals[i]);
    for (int64_t i = 0; i < std::ssize(integers); ++i) tensor.SetInt(i, integers[i]);
    return builder_.Constant(std::move(tensor));
  }

  // Consumes "name=" if it is next.
  bool TakeKeyword(std::string_view name) {
    if (Peek() == '\0') return false;
    std::string_view rest = text_.substr(at_);
    if (!absl::ConsumePrefix(&rest, name)) return false;
    rest = absl::StripLeadingAsciiWhitespace(rest);
    if (!absl::ConsumePrefix(&rest, "=")) return false;
    at_ = text_.size() - rest.size();
    return true;
  }

  Val Function(const std::string& name) {
    std::vector<Val> args;
    const std::optional<Op> op = ParseOp(name);
    Ints axes = !op || KindOf(*op) == OpKind::kReduce ? axes_ : Ints();
    bool keep = true;
    std::optional<DType> to;
    List('(', ')', [&] {
      if (TakeKeyword("axes")) {
        axes.clear();
        List('[', ']', [&] { axes.push_back(Number<int64_t>()); });
      } else if (TakeKeyword("keepdims")) {
        keep = Number<int64_t>() != 0;
      } else if (TakeKeyword("allowzero")) {
        keep = Number<int64_t>() == 0;
      } else if (TakeKeyword("to")) {
        to = DTypeNamed(Name());
      } else {
        args.push_back(Sum());
      }
    });
    if (to && op != Op::kCast) return Fail("only cast takes to=");
    if (op == Op::kCast && to && args.size() == 1) return Cast(AsValue(args[0]), *to);
    return CallFunction(builder_, name, args, axes, keep);
  }

  std::string_view text_;
  Builder& builder_;
  Names& names_;
  Ints axes_;
  size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

Val CallFunction(Builder& builder, std::string_view name, absl::Span<const Val> args,
                 const Ints& axes, bool keep) {
  const std::optional<Op> op = ParseOp(name);
  if (op == Op::kCast)
    return builder.Fail(Invalid("cast takes one operand and a type, as in cast(x, to=f32)"));
  if (args.empty()) return builder.Fail(Invalid(name, " has no operands"));
  if (op && KindOf(*op) != OpKind::kSource)
    return builder.Add({.op = *op, .axes = axes, .keep = keep}, args);
  const Formula* formula = std::ranges::find(kFormulas, name, &Formula::name);
  if (formula == std::end(kFormulas))
    return builder.Fail(Invalid("'", name, "' is not a function"));
  if (args.size() != formula->arity)
    return builder.Fail(Invalid(name, " cannot take ", args.size(), " operands"));
  std::vector<Val> operands(args.begin(), args.end());
  if (operands[0].is_number()) operands[0] = builder.Scalar(DType::kF32, operands[0].number());
  return formula->build({operands, axes, keep});
}

bool IsFunction(std::string_view name) {
  return ParseOp(name) || std::ranges::count(kFormulas, name, &Formula::name) > 0;
}

absl::StatusOr<Graph> ParseGraph(std::string_view text) {
  Graph graph;
  Builder builder(graph);
  Names names;
  FW_RETURN_IF_ERROR(Parser(text, builder, names).Statements(true));
  return graph;
}

absl::Status ParseFormula(std::string_view text, const Ints& axes, Builder& builder, Names& names) {
  return Parser(text, builder, names, axes).Statements(false);
}

absl::StatusOr<Type> ParseType(std::string_view text) {
  Graph graph;
  Builder builder(graph);
  Names names;
  Parser parser(text, builder, names);
  Type type = parser.TypeName();
  FW_RETURN_IF_ERROR(parser.Finish());
  return type;
}

}  // namespace fusewell
