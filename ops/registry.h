// The operator library. One registration, a small file in ops/library/, gives an op its shape rule,
// float64 reference, tmp buffers, tiling and kernel: all five follow from its body.
//
//   const OpDef* op = FindOp("Softmax");
//   Graph body = BodyOf(*op, {Type{DType::kF16, ShapeOf({8, 72})}}, {{"axis", 1}})->graph;
//
//   shape rule   body[body.outputs()[i]].type
//   reference    RunReference(body, ...)               ops/reference.h
//   tmp buffers  PlanOp(op, ...)                       ops/op_plan.h
//   tiling       PlanOp(op, ...)                       ops/op_plan.h
//   kernel       cpu::Kernel::Plan(body, ...)          ops/cpu/kernel.h
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graph/attribute.h"
#include "graph/builder.h"
#include "tiling/tiler.h"

namespace fusewell {

// Float attributes that are known only at run time, as f32 scalars.
using LateAttributes = std::map<std::string, Val, std::less<>>;

// One use of an op, as its body sees it: operands have been counted and their types checked, and
// every attribute is there, with the type of its default.
struct OpCall {
  Builder& builder;
  std::vector<std::optional<Val>> inputs;
  Attributes attributes;
  LateAttributes late;

  template <typename T>
  const T& Get(std::string_view name) const {
    return std::get<T>(attributes.find(name)->second);
  }
  // A float attribute: a plain number, or a value if it is late.
  Val Number(std::string_view name) const;
};

struct InputDef {
  enum class Takes : uint8_t {
    kFloat,  // f32, f16 or bf16
    kAny,    // Also f64, bool and the integers.
  };
  std::string_view name;
  Takes takes = Takes::kFloat;
  bool optional = false;

  absl::Status CheckType(DType dtype) const;
};

struct OutputDef {
  std::string_view name;
  bool optional = false;  // Whether a caller may leave it out.
};

struct AttributeDef {
  std::string_view name;
  Attribute fallback;
};

struct OpDef {
  std::string_view name;
  std::string_view summary;  // The formula, in one line.
  // Both are empty for a fused op, whose `program` declares them.
  std::vector<InputDef> inputs;
  std::vector<OutputDef> outputs;
  std::vector<AttributeDef> attributes;
  // One value per output.
  absl::StatusOr<std::vector<Val>> (*body)(const OpCall& call) = nullptr;

  // The rest is optional.

  // The inputs of a usual call whose main operand is `x`. Without this, they are those that are not
  // optional, all alike.
  std::vector<Type> (*typical_inputs)(const Type& x) = nullptr;
  // The tile that the attributes ask for.
  Tile (*wish)(const OpCall& call) = nullptr;
  // Sets the parameters of the op's published tiling, on Ascend.
  void (*tune)(Policy& policy, DType dtype) = nullptr;
  // What CANN's own call of this name needs on Ascend, in the dimensions of `x`: the first input
  // that is not a scalar, else the first. Without this, the need follows from the body.
  std::vector<TmpBuffer> (*ascend_tmp)(const Type& x, Family family) = nullptr;

  bool is_fused() const { return inputs.empty(); }
};

absl::Span<const OpDef> AllOps();
// Null if there is none. A fused op's type may carry its number or hash.
const OpDef* FindOp(std::string_view name);
// Whether its body may hold a reduction.
bool Reduces(const OpDef& op);

// All outputs of `op` on these operands. An absent operand is nothing, or left off the end. An
// integer attribute serves as a float, a bool or a list of one. An error starts with the op's name.
absl::StatusOr<std::vector<Val>> ExpandOp(const OpDef& op, Builder& builder,
                                          absl::Span<const std::optional<Val>> operands,
                                          const Attributes& attributes, LateAttributes late = {});

struct OpBody {
  Graph graph;  // Its inputs are the operands that are present.
  Tile wish;
};

// `op` as a graph of its own, with the outputs that are `wanted`: by default, those that are not
// optional.
absl::StatusOr<OpBody> BodyOf(const OpDef& op, absl::Span<const std::optional<Type>> inputs,
                              const Attributes& attributes = {},
                              const std::vector<bool>& wanted = {});

// OpDef::typical_inputs, or its default.
std::vector<std::optional<Type>> TypicalInputs(const OpDef& op, const Type& x);

}  // namespace fusewell
