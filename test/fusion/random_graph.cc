#include "test/fusion/random_graph.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "graph/infer.h"
#include "graph/text.h"

namespace fusewell::test {
namespace {

// Steps are templates. $x is a recent value, $y any value or a new one that broadcasts with $x, $m
// a mask, $c a number, $R a reduction, $A some axes, $S a shape, $P a permutation and $T a type.
constexpr const char* kElementwise[] = {"exp($x)",
                                        "-$x",
                                        "abs($x)",
                                        "tanh($x)",
                                        "sqrt(abs($x))",
                                        "log(abs($x))",
                                        "erf($x)",
                                        "sigmoid($x)",
                                        "relu($x)",
                                        "$x^2",
                                        "$x * $x",
                                        "$x^$c",
                                        "1 / $x",
                                        "rsqrt($x + $c)",
                                        "$x * $c",
                                        "$x + $c",
                                        "$c - $x",
                                        "$x / $c",
                                        "$x + $y",
                                        "$y + $x",
                                        "$x - $y",
                                        "$y - $x",
                                        "$x * $y",
                                        "$y * $x",
                                        "$x / $y",
                                        "$y / $x",
                                        "maximum($x, $y)",
                                        "minimum($x, $c)",
                                        "where($m, $x, $c)",
                                        "where($m, -inf, $x)",
                                        "where(less($x, $y), $y, $x)",
                                        "where(is_nan($x), 0, $x)",
                                        "cast($x, to=$T)",
                                        "$x / count($x, $A)",
                                        "log_add_exp($x, $y)"};

constexpr const char* kReductions[] = {
    "$R($x, $A)",
    "$R($x, $A, keepdims=0)",
    "$R($R($x, axes=[-1]), $A)",
    "$x - $R($R($x, axes=[0], keepdims=0), $A)",
    "$x - $R($x, $A)",
    "$x - $R($x, $A, keepdims=0)",
    "$x - $R($y, $A)",
    "$x / $R($x, $A)",
    "exp($x - max($x, $A))",
    "softmax($x, $A)",
    "log_softmax($x, $A)",
    "log(softmax($x, $A))",
    "log_sum_exp($x, $A)",
    "log_sum_exp($x, $A, keepdims=0)",
    "$x - log_sum_exp($x, $A)",
    "log(sum(exp($x), $A))",
    "exp($x) / sum(exp($x), $A)",
    "exp($x - $y) / sum(exp($x - $y), $A)",
    "standardize($x, 1e-5, $A)",
    "rms_normalize($x, 1e-5, $A)",
    "mean(($x - mean($x, $A))^2, $A)",
    "sum(($x - sum($x, $A) / $c)^2, $A)",
    "mean($x * $x, $A) - mean($x, $A)^2",
    "($x - mean($x, $A)) / sqrt(mean(($x - mean($x, $A))^2, $A) + $c)",
    "$x / maximum(sqrt(sum($x^2, $A)), 1e-12)"};

constexpr const char* kViews[] = {
    "transpose($x, $P)",
    "reshape($x, $S)",
    "reshape($x, shape($y))",
    "reshape($x, i64[2](0, -1))",
    "unsqueeze($x, $A)",
    "squeeze($x, $A)",
    "squeeze($x)",
    "broadcast($x, shape($y))",
    "reshape(standardize(reshape($x, $S), 1e-5, axes=[-1]), shape($x))"};

class SourceWriter {
 public:
  SourceWriter(Random& random, SourceOptions options)
      : random_(random), steps_(options.steps), plain_(options.plain) {}

  std::string Write() {
    Ints dims(random_.Between(1, 4), random_.Pick({2, 3, 4, 6}));
    if (!random_.OneIn(3))
      std::ranges::generate(dims, [&] { return random_.Pick({1, 2, 3, 4, 6}); });
    if (random_.OneIn(6)) dims.back() = random_.Pick({17, 40, 40, 150});
    if (random_.OneIn(30)) dims[random_.Between(0, std::ssize(dims) - 1)] = 0;
    values_ = {Input(random_.OneIn(5) ? FloatType() : DType::kF32, dims)};
    usual_axes_ = Axes(std::ssize(dims));

    for (const auto count = random_.Between(2, steps_); std::ssize(values_) <= count;) Step();
    std::vector<std::string> outputs;
    for (size_t i = 1; i < values_.size(); ++i) {
      if (!read_.contains(values_[i]) || random_.OneIn(8)) outputs.push_back(values_[i]);
    }
    return absl::StrCat(text_, "return ", absl::StrJoin(outputs, ", "));
  }

 private:
  DType FloatType() {
    if (!plain_ && random_.OneIn(10)) return DType::kF64;
    return random_.Pick({DType::kF32, DType::kF32, DType::kF16, DType::kBF16});
  }

  std::string Input(DType dtype, const Ints& dims) {
    std::string name = absl::StrCat("a", names_.size());
    const Type type{dtype, ShapeOf(dims)};
    names_.emplace(name, Val(nullptr, graph_.AddInput(type)));
    const bool weight = !plain_ && !values_.empty() && random_.OneIn(2);
    absl::StrAppend(&text_, weight ? "weight " : "", name, ": ", ToString(type), "\n");
    return name;
  }

  std::string InputBeside(DType dtype, Ints dims) {
    if (random_.OneIn(2)) {
      dims.erase(dims.begin(), dims.begin() + random_.Between(0, std::ssize(dims)));
      for (int64_t& dim : dims)
        dim = random_.OneIn(3) ? 1 : dim == 1 ? random_.Pick({1, 1, 3}) : dim;
      if (random_.OneIn(10)) dims.insert(dims.begin(), random_.Between(1, 2));
    }
    return Input(dtype, dims);
  }

  std::string Axes(int64_t rank) {
    Ints axes;
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (random_.OneIn(3)) axes.push_back(random_.OneIn(2) ? axis : axis - rank);
    }
    if (random_.OneIn(2)) axes = {-1};
    return absl::StrCat("axes=[", absl::StrJoin(axes, ", "), "]");
  }

  std::string Regrouped(Ints dims) {
    dims.push_back(1);
    const auto any = [&] { return dims.begin() + random_.Between(0, std::ssize(dims) - 2); };
    if (dims.size() > 1) {
      const auto at = any();
      if (*at % 2 == 0 && random_.OneIn(2)) {
        dims.insert(at + 1, std::exchange(*at, 2) / 2);
      } else {
        *at *= at[1];
        dims.erase(at + 1);
      }
    }
    if (dims.size() > 1 && dims.back() == 1) dims.pop_back();
    if (random_.OneIn(2)) dims.back() = -1;
    return absl::StrCat("i64[", dims.size(), "](", absl::StrJoin(dims, ", "), ")");
  }

  std::string Permutation(int64_t rank) {
    Ints order(rank);
    std::iota(order.begin(), order.end(), 0);
    for (int64_t i = 1; i < rank; ++i) std::swap(order[i], order[random_.Between(0, i)]);
    return absl::StrCat("axes=[", absl::StrJoin(order, ", "), "]");
  }

  // Adds one statement, unless its operands do not fit.
  void Step() {
    const int64_t kind = random_.Between(0, 9);
    std::string step = kind < 5   ? random_.Pick(kElementwise)
                       : kind < 8 ? random_.Pick(kReductions)
                                  : random_.Pick(kViews);
    const std::string x = random_.OneIn(4) ? random_.Pick(values_) : values_.back();
    const Type type = graph_[names_.at(x).id()].type;
    const Ints dims = StaticDims(type.shape.value()).value();
    std::string y;
    if (absl::StrContains(step, "$y")) {
      y = random_.OneIn(2) ? random_.Pick(values_) : InputBeside(type.dtype, dims);
    }
    // Now and then, one reduction of a formula runs over other axes than the rest.
    if (const size_t at = step.rfind("$A"); at != std::string::npos && random_.OneIn(6)) {
      step.replace(at, 2, Axes(std::ssize(dims)));
    }
    const double length = dims.empty() ? 1 : static_cast<double>(dims.back());
    step = absl::StrReplaceAll(
        step, {{"$x", x},
               {"$y", y},
               {"$m", absl::StrContains(step, "$m") ? InputBeside(DType::kBool, dims) : ""},
               {"$c", absl::StrCat(
                          random_.Pick({0.0, 1.0, 2.0, 3.0, -1.0, 0.5, -0.5, 0.3, 1e-5, length}))},
               {"$R", random_.Pick({"sum", "mean", "mean", "max", "min", "variance"})},
               {"$A", random_.OneIn(6) ? Axes(std::ssize(dims)) : usual_axes_},
               {"$S", Regrouped(dims)},
               {"$P", Permutation(std::ssize(dims))},
               {"$T", std::string(NameOf(FloatType()))}});

    const std::string name = absl::StrCat("t", values_.size());
    const std::string statement = absl::StrCat(name, " = ", step, "\n");
    Builder builder(graph_);
    for (auto& [known, value] : names_) value = builder[value.id()];
    if (!ParseFormula(statement, {}, builder, names_).ok() ||
        ElementCount(names_.at(name).node().type.shape.value()).constant() > 2000) {
      names_.erase(name);
      return;
    }
    const bool marked = !plain_ && random_.OneIn(5);
    absl::StrAppend(
        &text_, marked ? random_.Pick({"whole ", "whole ", "opaque ", "opaque ", "pinned "}) : "",
        statement);
    read_.insert({x, y});
    values_.push_back(name);
  }

  Random& random_;
  int steps_;
  bool plain_;
  Graph graph_;
  Names names_;
  std::vector<std::string> values_;
  std::set<std::string> read_;
  std::string usual_axes_;
  std::string text_;
};

}  // namespace

std::string RandomSource(Random& random, SourceOptions options) {
  return SourceWriter(random, options).Write();
}

Blur RandomBlur(Random& random) {
  const Blur mixed = [&random](const Ints& dims) -> std::optional<Shape> {
    if (random.OneIn(8)) return std::nullopt;
    Shape shape;
    for (const int64_t dim : dims) {
      const Expr named = Expr::Symbol(absl::StrCat("n", dim));
      shape.push_back(random.Pick<Expr>({dim, dim, named, UnknownDim()}));
    }
    return shape;
  };
  return random.Pick<Blur>({Static, Static, Static, Symbolic, RankOnly, NoRank, mixed, mixed});
}

}  // namespace fusewell::test
