// A rule: a formula, and the host op that computes it. It matches the formula in any spelling.
// A dialect's builtin ops and the rules of a user's file are both of this kind.
//
//   {.name = "rms_norm",
//    .formula = "y = x / sqrt(mean(x * x) + eps) * g",
//    .operands = {{"x"}, {"g", Role::kAlongRow, 1}, {"eps", Role::kScalar, 0}},
//    .axes = Axes::kTrailing,
//    .op = "RMSNormalization",
//    .inputs = {"x", "g"},
//    .outputs = {"y"},
//    .attributes = {{"axis", "$axis"}, {"epsilon", "$eps"}}}
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "graph/host_graph.h"
#include "graph/status.h"

namespace fusewell {

// The shape that the op needs an operand to have. The first operand is the subject: the tensor
// whose axes are reduced. A weight that has extra axes of extent 1 is reshaped to fit.
enum class Role : uint8_t {
  kFull,        // The subject's shape.
  kBroadcast,   // Any shape that broadcasts with the subject's.
  kAlongRow,    // Exactly the subject's reduced dimensions.
  kPerChannel,  // A vector along the subject's axis 1.
  kScalar,      // A constant, passed as an attribute.
};

struct Operand {
  std::string name;
  Role role = Role::kFull;
  // The value to use when the graph leaves the operand out: 1 for a scale, 0 for a bias.
  std::optional<double> absent;
  // Its type, where that is not the subject's: bool for a mask.
  std::optional<DType> dtype;
};

// The axes of the subject that the op can reduce.
enum class Axes : uint8_t {
  kAny,
  kOne,
  kLast,
  kTrailing,  // From some axis to the last.
  kSpatial,   // From axis 2 to the last.
  kGroups,    // Equal groups of axis 1, each with all later axes.
};

struct Rule {
  std::string name;  // Several rules may share one; `--disable` turns off all of them.
  // Statements in the text form of graph/text.h, over the operands' names. Reductions name no
  // axes: they all run over the row. `count(x)` is the row's length.
  std::string formula;
  std::vector<Operand> operands;
  Axes axes = Axes::kAny;
  // The subject's possible types; f32, f16 and bf16 if empty. The other tensors have the same.
  std::vector<DType> dtypes;

  std::string op;
  std::string domain;
  // Operands' names, "$axes" for a constant that holds the reduced axes, or "$row_shape" for one
  // that holds their extents.
  std::vector<std::string> inputs;
  // Names that the formula defines. The first must be found in the graph; each other one takes
  // over a value of the graph if there is one, and is left unread if not. A statistic of the row
  // keeps the reduced axes with extent 1, unless "$keepdims" is passed. "name:f32" fixes a type.
  std::vector<std::string> outputs;
  // A string that starts with "$" is replaced: "$axis" (the first reduced axis), "$axes",
  // "$keepdims" (0 or 1), "$keepdims_bool", "$groups", or "$" and a scalar operand's name.
  Attributes attributes;

  // Whether the op computes 16-bit inputs in fp32, so that it can take over the casts around it.
  bool widens = false;
  // Limits of the op that the fields above cannot state.
  std::function<std::optional<Refusal>(const Type& subject, const Attributes& emitted)> guard;
};

// A rule with its formula parsed.
struct Pattern {
  // Checks only the formula, the operands and the outputs, so the rule needs no name or op.
  static absl::StatusOr<Pattern> Of(Rule rule);

  Rule rule;
  Graph graph;  // Its inputs and outputs are the rule's operands and outputs.
  bool reduces = false;
  std::vector<bool> needed;      // For each value, whether the first output depends on it.
  std::vector<bool> statistics;  // For each output, whether it is one number per row.
};

// The pattern of a whole rule, or what is wrong with the rule.
absl::StatusOr<Pattern> CompileRule(const Rule& rule);

// "y:f32" as {"y", f32}.
std::pair<std::string_view, std::optional<DType>> ParseOutput(std::string_view output);

}  // namespace fusewell
