// The text form of a graph of primitives. It is the `program` of a fused node and the formula of a
// rule.
//
//   x: f16[batch, 72]                   # an input; "f16" alone has unknown rank
//   w = cast(x, to=f32)
//   e = exp(w - max(w, axes=[-1]))      # keepdims=0 drops the axes
//   y = e / sum(e, axes=[-1])
//   return cast(y, to=f16)
//
// A statement ends at a line break or a semicolon. Functions are the primitives of graph/op.h and
// the formulas of graph/formulas.h, in snake case; + - * / ^ are infix. A plain number takes the
// type of its neighbour; `f32(0.5)` and `i64[2](1, -1)` are typed constants.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "graph/builder.h"
#include "graph/graph.h"

namespace fusewell {

// An error names the line and column.
absl::StatusOr<Graph> ParseGraph(std::string_view text);
using Names = std::map<std::string, Val, std::less<>>;
// Adds assignments over `names` to a graph, and the names that they define to `names`. A reduction
// that names no axes takes `axes`.
absl::Status ParseFormula(std::string_view text, const Ints& axes, Builder& builder, Names& names);
// Calls a function of the text form: a primitive or a formula. An unknown name is an error in
// `builder`.
Val CallFunction(Builder& builder, std::string_view name, absl::Span<const Val> args,
                 const Ints& axes, bool keep);
bool IsFunction(std::string_view name);
// "f32[batch, 72]"
absl::StatusOr<Type> ParseType(std::string_view text);

struct TextStyle {
  bool shapes = true;  // Whether inputs show their shapes.
  std::string_view separator = "\n";
};

// Text that parses back to the same formula. Names are generated, so graphs of the same structure
// print alike.
std::string ToText(const Graph& graph, const TextStyle& style = {});

}  // namespace fusewell
