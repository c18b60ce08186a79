// An op as its host code knows it: its kernels, and how the shapes of a call become loops.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launch.h"

namespace fusewell::host {

// As Graph Engine writes a dimension, and a whole shape, that it does not know yet.
inline constexpr int64_t kUnknownDim = -1;
inline constexpr int64_t kUnknownRank = -2;

// A kernel has two tiling keys. Cores can only wait for each other under the second.
inline int KeyOf(int kernel, bool split) { return 2 * kernel + (split ? 1 : 0); }

// One kernel class.
struct Kernel {
  struct Operand {
    int port = 0;  // Inputs, then outputs.
    bool per_row = false;
  };

  bool reduces = false;
  Slots slots;
  std::vector<Operand> operands;  // In the order in which the kernel binds them.
  // The tiling scalars that follow the attributes, in a Form's symbols. kCols is a row's length.
  std::vector<Expr> scalars;
};

// A family of shapes that run over the same loops.
struct Form {
  struct Loop {
    Expr extent;
    bool reduced = false;
  };
  struct Port {
    std::vector<Expr> shape;  // A call binds each symbol that is by itself an input's dimension.
    Axes axes;                // Empty for an input of which only the shape counts.
  };

  int kernel = 0;
  std::vector<Loop> loops;
  std::vector<Port> ports;  // Inputs, then outputs.
  // How many elements each reduction takes. An operand may turn out to be broadcast, but not if
  // that leaves a reduction shorter than a row.
  std::vector<Expr> row_lengths;
};

// What an attribute of a library op means.
enum class Role : uint8_t {
  kAxis,      // An integer: the one reduced axis.
  kFromAxis,  // An integer: this axis and all after it are reduced.
  kAxes,      // A list of the reduced axes. Empty means all.
  kGroups,    // An integer: each of that many groups of channels is reduced, with all later axes.
  kKeepDims,  // A bool.
  kNumber,    // A float, which the kernel reads as a tiling scalar.
  kBase,      // Such a float that must be positive, or -1.
};

struct Operator {
  std::string type;
  Family family = Family::kAscend910B;
  size_t inputs = 0;
  size_t outputs = 0;
  std::vector<Kernel> kernels;
  // A fused op has those of the models that it came from. A library op has none: it takes any
  // rank, and its attributes say what is reduced. If none does, the last axis is, and is dropped.
  std::vector<Form> forms;
  std::vector<Role> attributes;
  // The op's own tiling policy, given the size of its first input's elements.
  void (*tune)(Policy& policy, int64_t element_bytes) = nullptr;
};

struct Call {
  std::vector<Dims> shapes;  // Of the inputs.
  // For each of Operator::attributes: its integers, or its number.
  struct Attribute {
    Dims integers;
    float number = 0;
  };
  std::vector<Attribute> attributes;
};

// For the expressions in generated tables.
inline Expr ParseExpr(std::string_view text) { return *Expr::Parse(text); }

// These fail with a sentence in `error`.

// The shapes of the outputs. Those of the inputs need not be fully known.
std::optional<std::vector<Dims>> InferShapes(const Operator& op, const Call& call,
                                             std::string* error);

struct Plan {
  int key = 0;
  std::vector<Dims> output_shapes;
  Launch launch;
};

// `element_bytes` has an entry for each input and output.
std::optional<Plan> PlanCall(const Operator& op, const Call& call, const Dims& element_bytes,
                             const Platform& platform, std::string* error);

}  // namespace fusewell::host
