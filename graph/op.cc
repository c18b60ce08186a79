#include "graph/op.h"

#include <iterator>

namespace fusewell {
namespace {

using enum OpKind;

// In the order of Op.
constexpr OpInfo kOps[] = {
    {"input", kSource, 0},        {"constant", kSource, 0},
    {"neg", kElementwise, 1},     {"abs", kElementwise, 1},
    {"exp", kElementwise, 1},     {"log", kElementwise, 1},
    {"log1p", kElementwise, 1},   {"sqrt", kElementwise, 1},
    {"tanh", kElementwise, 1},    {"erf", kElementwise, 1},
    {"acos", kElementwise, 1},    {"is_nan", kElementwise, 1},
    {"not", kElementwise, 1},     {"add", kElementwise, 2},
    {"sub", kElementwise, 2},     {"mul", kElementwise, 2},
    {"div", kElementwise, 2},     {"pow", kElementwise, 2},
    {"maximum", kElementwise, 2}, {"minimum", kElementwise, 2},
    {"less", kElementwise, 2},    {"less_equal", kElementwise, 2},
    {"equal", kElementwise, 2},   {"and", kElementwise, 2},
    {"or", kElementwise, 2},      {"where", kElementwise, 3},
    {"cast", kElementwise, 1},    {"sum", kReduce, 1},
    {"mean", kReduce, 1},         {"max", kReduce, 1},
    {"min", kReduce, 1},          {"variance", kReduce, 1},
    {"reshape", kView, 2},        {"broadcast", kView, 2},
    {"squeeze", kView, 1},        {"unsqueeze", kView, 1},
    {"transpose", kView, 1},      {"shape", kShape, 1},
    {"slice", kShape, 1},         {"gather", kShape, 2},
    {"concat", kShape, -1},       {"product", kShape, 1},
};
static_assert(std::size(kOps) == static_cast<size_t>(Op::kProduct) + 1);

}  // namespace

const OpInfo& InfoOf(Op op) { return kOps[static_cast<int>(op)]; }

std::optional<Op> ParseOp(std::string_view name) {
  for (size_t i = 0; i < std::size(kOps); ++i) {
    if (kOps[i].name == name) return static_cast<Op>(i);
  }
  return std::nullopt;
}

}  // namespace fusewell
