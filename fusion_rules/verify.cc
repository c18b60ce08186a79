#include "fusion_rules/verify.h"

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "fusion_rules/verify_inputs.h"
#include "fusion_rules/verify_shapes.h"
#include "ops/accuracy.h"
#include "ops/cpu/kernel.h"
#include "ops/reference.h"

namespace fusewell {
namespace {

// Limits in elements. A rewrite that passed on short rows runs once more on its real rows, if that
// is cheap. One that needs its real rows runs the scenarios that fit the budget, or else the first.
constexpr int64_t kQuick = int64_t{1} << 9;
constexpr int64_t kCheap = int64_t{1} << 13;
constexpr int64_t kBudget = int64_t{1} << 20;
constexpr int64_t kLargest = int64_t{1} << 22;

constexpr int64_t kShortRow = 7;

struct Failure {
  const Scenario* scenario;
  Refusal refusal;
};

std::optional<Refusal> RefusalOf(const std::optional<Failure>& failure) {
  return failure ? std::optional(failure->refusal) : std::nullopt;
}

// Only a host's own op computes in float64; our kernels do not.
absl::StatusOr<std::vector<Tensor>> Run(const Graph& graph, const std::vector<Tensor>& inputs) {
  absl::StatusOr<std::vector<Tensor>> outputs = cpu::RunKernel(graph, inputs);
  for (ValueId id = 0; id < graph.size() && !outputs.ok(); ++id) {
    if (graph[id].type.dtype == DType::kF64) return RunReference(graph, inputs, Precision::kOwn);
  }
  return outputs;
}

std::optional<Failure> Check(const Trial& trial, const Scenario& scenario) {
  const std::vector<Tensor> inputs = MakeInputs(trial.before, scenario);
  const absl::StatusOr<std::vector<Tensor>> outputs = Run(trial.after, inputs);
  const absl::Status status =
      outputs.ok() ? CheckAccuracy(trial.before, inputs, *outputs) : outputs.status();
  if (status.ok()) return std::nullopt;
  const std::string types = absl::StrJoin(inputs, ", ", [](std::string* out, const Tensor& input) {
    out->append(ToString(input.type()));
  });
  return Failure{&scenario, Refuse("on ", scenario.name, " (", types, "), ", status.message())};
}

std::optional<Failure> CheckAll(const Trial& trial, absl::Span<const Scenario> scenarios) {
  int64_t spent = 0;
  for (const Scenario& scenario : scenarios) {
    if (!Applies(scenario, trial.before)) continue;
    if (std::optional<Failure> failure = Check(trial, scenario)) return failure;
    spent += trial.Size();
    if (spent > kBudget) break;
  }
  return std::nullopt;
}

bool SameInputs(const Graph& a, const Graph& b) {
  return std::ranges::equal(a.inputs(), b.inputs(), [&](ValueId x, ValueId y) {
    return a[x].type.dtype == b[y].type.dtype;
  });
}

std::optional<Refusal> CheckAtAnySize(const Trial& whole, absl::Span<const Scenario> scenarios) {
  const Trial real = Shrink(whole, std::nullopt).value_or(whole);
  const std::optional<Trial> medium = Shrink(whole, kRowLength);
  // Attention and images have the row's extent twice.
  const std::optional<Trial> small =
      medium && medium->Size() > kQuick ? Shrink(whole, kShortRow).value_or(*medium) : medium;

  std::optional<Failure> failure;
  if (small && small->Size() < real.Size() && small->Size() <= kLargest) {
    failure = CheckAll(*small, scenarios);
    if (!failure && real.Size() <= kCheap) return RefusalOf(Check(real, scenarios.front()));
    if (!failure && medium->Size() > small->Size() && medium->Size() <= kCheap) {
      failure = Check(*medium, scenarios.front());
    }
    if (failure && real.Size() <= kLargest) {
      // Shorter rows may have broken a tie between their length and a constant. Real rows decide.
      failure = Check(real, *failure->scenario);
      if (!failure) failure = CheckAll(real, scenarios);
    }
  } else if (real.Size() <= kLargest) {
    failure = CheckAll(real, scenarios);
  } else {
    return Refuse("its shapes cannot be made small enough to run it");
  }
  return RefusalOf(failure);
}

}  // namespace

std::optional<Refusal> Verify(const Graph& before, const Graph& after) {
  if (!SameInputs(before, after)) return Refuse("the two sides take different inputs");
  const std::vector<Trial> trials = BindSymbols(before, after);
  if (trials.empty()) return Refuse("no input shapes were found that fit both sides");
  std::optional<Refusal> refusal = CheckAtAnySize(trials[0], Scenarios());
  // A wrong axis shows on ordinary values.
  if (!refusal && trials.size() > 1) refusal = CheckAtAnySize(trials[1], Scenarios().first(1));
  return refusal;
}

}  // namespace fusewell
