#include "fusion_rules/verify_inputs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>

namespace fusewell {
namespace {

using enum Scenario::Special;
using enum Scenario::Flags;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

constexpr Scenario kScenarios[] = {
    {.name = "ordinary values"},
    {.name = "values near 1e-3", .deviation = 1e-3},
    {.name = "a row with +inf", .special = kInfinity},
    {.name = "rows of -inf", .special = kNegativeInfinity, .share = 1},
    {.name = "values near 1000", .mean = 1000},
    {.name = "rows partly masked by -inf", .special = kNegativeInfinity, .share = 0.5},
    {.name = "a row with NaN", .special = kNan},
    {.name = "values near 1e-6", .deviation = 1e-6},
    {.name = "values near 1e-12", .deviation = 1e-12},
    {.name = "values between 0 and 1", .unit_interval = true},
    {.name = "widely spread values", .deviation = 30},
    {.name = "values near -1000", .mean = -1000},
    {.name = "zeros", .deviation = 0},
    {.name = "constant rows", .mean = 1234, .deviation = 0},
    {.name = "rows of the lowest number", .special = kLowest, .share = 1},
    {.name = "rows partly masked by the lowest number", .special = kLowest, .share = 0.5},
    {.name = "a mixture of infinities, NaN and zeros", .special = kMixed, .share = 0.6},
    {.name = "masks that are all true", .flags = kAllSet},
    {.name = "masks that are all false", .flags = kAllClear},
};

double Lowest(DType dtype) {
  if (dtype == DType::kF16) return -65504;
  return dtype == DType::kBF16 ? -0x1.fep127 : std::numeric_limits<float>::lowest();
}

// The standard distributions differ between libraries; the standard engines do not.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  double Uniform(double lo = 0, double hi = 1) {
    return lo + (hi - lo) * static_cast<double>(engine_() >> 11) * 0x1p-53;
  }
  double Bell() { return Uniform(-1, 1) + Uniform(-1, 1) + Uniform(-1, 1); }  // Deviation 1.

 private:
  std::mt19937_64 engine_;
};

double SpecialValue(Scenario::Special special, DType dtype, Random& random) {
  if (special == kMixed) {
    constexpr std::array<double, 4> kValues = {kInf, -kInf, kNotANumber, 0};
    return kValues[static_cast<size_t>(random.Uniform(0, kValues.size()))];
  }
  if (special == kLowest) return Lowest(dtype);
  if (special == kNan) return kNotANumber;
  return special == kInfinity ? kInf : -kInf;
}

std::vector<bool> FindSubjects(const Graph& graph, const std::vector<Tensor>& inputs) {
  std::vector<bool> reduced(graph.size());
  bool reduces = false;
  for (ValueId id = graph.size(); id-- > 0;) {
    const bool is_reduction = KindOf(graph[id].op) == OpKind::kReduce;
    reduces |= is_reduction;
    if ((!is_reduction && !reduced[id]) || graph[id].op == Op::kShape) continue;
    for (const ValueId arg : graph[id].args) reduced[arg] = true;
  }
  const auto size = [&](size_t i) {
    const bool eligible = IsFloat(inputs[i].dtype()) && (!reduces || reduced[graph.inputs()[i]]);
    return eligible ? inputs[i].size() : 0;
  };
  int64_t largest = 1;
  for (size_t i = 0; i < inputs.size(); ++i) largest = std::max(largest, size(i));
  std::vector<bool> subjects;
  // Elementwise work has no weights: each operand that is not a scalar is a subject.
  const int64_t least = reduces ? largest : std::min<int64_t>(largest, 2);
  for (size_t i = 0; i < inputs.size(); ++i) subjects.push_back(size(i) >= least);
  return subjects;
}

double Draw(const Scenario& scenario, const Tensor& tensor, bool is_subject, Random& random) {
  if (!IsFloat(tensor.dtype())) {
    return scenario.flags == kRandom ? random.Uniform() < 0.5 : scenario.flags == kAllSet;
  }
  if (scenario.unit_interval) return random.Uniform(0.05, 0.95);
  if (is_subject) {
    if (scenario.share > 0 && random.Uniform() < scenario.share) {
      return SpecialValue(scenario.special, tensor.dtype(), random);
    }
    return scenario.mean + scenario.deviation * random.Bell();
  }
  if (tensor.size() > 1) return random.Bell();
  return random.Uniform(0.25, 0.75) * (scenario.deviation < 1 ? 1e-5 : 1);
}

}  // namespace

absl::Span<const Scenario> Scenarios() { return kScenarios; }

bool Applies(const Scenario& scenario, const Graph& graph) {
  return scenario.flags == kRandom || std::ranges::any_of(graph.inputs(), [&](ValueId input) {
           return !IsFloat(graph[input].type.dtype);
         });
}

std::vector<Tensor> MakeInputs(const Graph& graph, const Scenario& scenario, uint64_t seed) {
  std::vector<Tensor> inputs;
  for (const ValueId input : graph.inputs()) {
    const Type& type = graph[input].type;
    inputs.emplace_back(type.dtype, StaticDims(type.shape.value()).value());
  }
  const std::vector<bool> subjects = FindSubjects(graph, inputs);
  Random random(seed);
  for (size_t k = 0; k < inputs.size(); ++k) {
    Tensor& tensor = inputs[k];
    for (int64_t i = 0; i < tensor.size(); ++i) {
      tensor.Set(i, Draw(scenario, tensor, subjects[k], random));
    }
    if (subjects[k] && scenario.special != kNone) {
      tensor.Set(tensor.size() / 3, SpecialValue(scenario.special, tensor.dtype(), random));
    }
  }
  return inputs;
}

}  // namespace fusewell
