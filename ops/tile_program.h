// The tile program: a fused op's arithmetic, free of shapes and views. The CPU executes it and the
// Ascend back end prints it.
//
// A stage runs over a nest of loops. The reduced loops together make one row; each point of the
// other loops is another row. Every value is fp32, and a bool is 0 or 1.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace fusewell {

enum class Level : uint8_t {
  kUniform,  // One value for the whole stage.
  kRow,      // One value per row. A stage with no reduced loop has none of these.
  kElement,  // May vary along the row.
};

// Instruction::op is one of:
//   kInput       Stage::inputs[operand], converted from its dtype, which may be any.
//   kConstant    `constant`.
//   kShape       The number `extent`. Only when shapes are symbolic; else it is a kConstant.
//   kCast        Rounds to `dtype`, f16 or bf16, ties to even. The result is fp32 again.
//   elementwise  Operands of a lower level are broadcast.
//   a reduction  Of a row. The result is kRow. The operand may be of any level.
// No instruction is dead or repeated. pow(x, 2) has become x * x, and so on for 1, 3 and -1.
struct Instruction {
  Op op = Op::kConstant;
  Level level = Level::kUniform;
  std::array<int, 3> args = {-1, -1, -1};  // Earlier instructions.
  int operand = -1;
  DType dtype = DType::kF32;
  float constant = 0;
  Expr extent;
  // How many passes over the row must be complete before this value exists: the greatest among
  // its operands, plus one for a reduction.
  int phase = 0;

  bool operator==(const Instruction&) const = default;
};

struct TileProgram {
  std::vector<Instruction> code;
  // The instruction that each of Stage::outputs stores, rounded to that output's dtype.
  std::vector<int> results;
};

struct Loop {
  Expr extent;  // Never the constant 1.
  bool reduced = false;
};

// How a stage walks one tensor.
struct Access {
  ValueId value = -1;  // The tensor, as a value of the body.
  DType dtype = DType::kF32;
  // For each dimension of the tensor, the loops that run over it, outermost first: none for an
  // extent of 1, several where a reshape splits it. The tensor is broadcast along all other loops.
  // An output has every loop that is not reduced, and either all reduced loops or none.
  std::vector<std::vector<int>> dims;
};

struct Stage {
  std::vector<Loop> loops;  // In the order of the largest operand's dimensions.
  std::vector<Access> inputs;
  std::vector<Access> outputs;
  TileProgram program;
};

// A listing, one instruction per line.
std::string ToString(const TileProgram& program);

}  // namespace fusewell
