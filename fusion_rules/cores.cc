#include "fusion_rules/cores.h"

#include <algorithm>
#include <deque>
#include <functional>

#include "fusion_rules/reading.h"
#include "graph/axes.h"
#include "graph/formulas.h"

namespace fusewell {
namespace {

// Builds a value's replacement from the copies of the values before it.
using Core = std::function<Val(absl::Span<const Val> copies)>;
// A core as a formula in the subject, given the row's axes and whether the result keeps them.
using Formula = std::function<Val(Val x, const Ints& axes, bool keep)>;

Val ShiftedSoftmax(Val x, const Ints& axes, bool /*keep*/) {
  const Val e = Exp(x - FiniteMax(x, axes));
  return e / Sum(e, axes);
}

Val ShiftedLogSoftmax(Val x, const Ints& axes, bool /*keep*/) {
  const Val shifted = x - FiniteMax(x, axes);
  return shifted - Log(Sum(Exp(shifted), axes));
}

// factor * count^power * variance + offset
struct ScaledVariance {
  double factor;
  int power;
  double offset;
  bool may_be_empty;  // A sum over an empty row is 0 although its variance is NaN.

  Val operator()(Val x, const Ints& axes, bool keep) const {
    if (power == 0 && IsOne(factor) && offset == 0) return Variance(x, axes, keep);
    // A 16-bit float would not hold a count or a factor such as 4097.
    const Val wide = Widen(x);
    Val result = Variance(wide, axes, keep);
    if (power > 0) {
      const Val count = Count(wide, axes);
      result = result * (power == 1 ? count : count * count);
      if (may_be_empty) result = Where(Equal(count, 0), 0, result);
    }
    if (!IsOne(factor)) result = result * factor;
    return Cast(offset == 0 ? result : result + offset, x.dtype());
  }
};

class CoreFinder {
 public:
  CoreFinder(const Region& region, ValueId subject, std::vector<Core>& cores)
      : region_(region), graph_(region.graph()), reading_(region, subject, {}), cores_(cores) {}

  // Whether `id` is the subject less its maximum, or a positive multiple of that.
  bool IsShifted(ValueId id) {
    if (!reading_.DependsOnSubject(id)) return false;
    const Form x = reading_.x();
    const auto is_less = [&](const Form& shift) {
      return Ratio(reading_.FormOf(id), Algebra::Sub(x, shift)).value_or(0) > 0;
    };
    return is_less(reading_.algebra().Extreme(Op::kMax, x)) || is_less(reading_.FiniteMax(x));
  }

  // A subject that `is_shifted` needs no second shift.
  void Run(bool is_shifted) {
    Algebra& is = reading_.algebra();
    const Form x = reading_.x();
    const Form variance = is.Variance(x);
    const Form log_sum_exp = is.Log(is.Mul(reading_.count(), is.Mean(is.Exp(x))));
    const Form log_softmax = Algebra::Sub(x, log_sum_exp);
    const Form softmax = is.Exp(log_softmax);
    const Form finite_shifted = Algebra::Sub(x, reading_.FiniteMax(x));
    const Form max_shifted = Algebra::Sub(x, is.Extreme(Op::kMax, x));

    for (ValueId id = reading_.subject() + 1; id < graph_.size(); ++id) {
      if (!IsFirstOfItsForm(id)) continue;
      const Form& form = reading_.FormOf(id);
      const auto is_unshifted = [&] { return !is_shifted && Exponentiates(id, x); };
      if (Same(form, softmax) && is_unshifted()) {
        Swap(id, ShiftedSoftmax);
      } else if (Same(form, log_sum_exp) && is_unshifted()) {
        Swap(id, LogSumExp);
      } else if (Same(form, log_softmax) && Exponentiates(id, max_shifted)) {
        Swap(id, [](Val v, const Ints& axes, bool /*keep*/) { return LogSoftmax(v, axes); });
      } else if (Same(form, log_softmax) && (is_unshifted() || Exponentiates(id, finite_shifted))) {
        Swap(id, ShiftedLogSoftmax);
      } else if (const std::optional<ScaledVariance> scaled = AsVariance(id, variance)) {
        Swap(id, *scaled);
      }
    }
  }

 private:
  bool IsFirstOfItsForm(ValueId id) const {
    return reading_.DependsOnSubject(id) && !cores_[id] &&
           std::ranges::none_of(DataOperands(graph_[id]), [&](ValueId arg) {
             return Same(reading_.FormOf(arg), reading_.FormOf(id));
           });
  }

  bool Exponentiates(ValueId id, const Form& exponent) const {
    const EdgePolicy policy = reading_.PolicyOf(reading_.ConeOf(id));
    return !policy.logs_each_element && policy.exponents.size() == 1 &&
           Same(policy.exponents[0], exponent);
  }

  // Only where squares are added up or subtracted: later multiples stay as they are, but for
  // the variance itself.
  std::optional<ScaledVariance> AsVariance(ValueId id, const Form& variance) {
    const Op op = graph_[id].op;
    // sum(d * d) / n
    if (op != Op::kVariance && Same(reading_.FormOf(id), variance))
      return ScaledVariance{1, 0, 0, false};
    if (op != Op::kSum && op != Op::kMean && op != Op::kSub && op != Op::kAdd) return std::nullopt;
    Algebra& is = reading_.algebra();
    const double offset = ConstantTerm(reading_.FormOf(id));
    const Form form = Algebra::Sub(reading_.FormOf(id), is.Number(offset));
    // A sum counts the elements that arrive, whatever length the graph declares.
    const bool is_symbolic = !NumberOf(reading_.count());
    const int least = op == Op::kSum && !is_symbolic ? 1 : 0;
    Form multiple = least == 0 ? variance : is.Mul(variance, reading_.count());
    for (int power = least; power <= (is_symbolic ? 2 : least); ++power) {
      if (const std::optional<double> factor = Ratio(form, multiple)) {
        const auto has_core = [&](ValueId v) { return cores_[v] || graph_[v].op == Op::kVariance; };
        if (std::ranges::any_of(reading_.ConeOf(id).values, has_core)) return std::nullopt;
        return ScaledVariance{*factor, power, offset,
                              is_symbolic && (op == Op::kSum || power == 2)};
      }
      multiple = is.Mul(multiple, reading_.count());
    }
    return std::nullopt;
  }

  bool HasSameLayout(ValueId a, ValueId b) const {
    return graph_[a].type.shape == graph_[b].type.shape &&
           region_.nest().DimsOf(a) == region_.nest().DimsOf(b);
  }

  // Whether `id` is laid out as the result of `reduction` would be, with or without its axes.
  bool HasLayoutOfStatistic(ValueId id, const Node& reduction, bool keep) const {
    Graph scratch;
    Builder builder(scratch);
    const Val result = Sum(builder.Input(graph_[reduction.args[0]].type), reduction.axes, keep);
    if (result.node().type.shape != graph_[id].type.shape) return false;
    std::vector<int> rows = region_.nest().OrderOf(reduction.args[0]);
    std::erase_if(rows, [&](int loop) { return region_.nest().loops()[loop].reduced; });
    return rows == region_.nest().OrderOf(id);
  }

  // Writes the formula over a view of the subject that one of the source's reductions reads.
  void Swap(ValueId id, const Formula& formula) {
    Cone cone = reading_.ConeOf(id);
    if (!cone.parameters.empty() || reading_.DividesOut(cone)) return;
    if (region_.guessed() && !region_.HoldsAtAnyRank(cone.values)) return;
    const bool is_statistic = !reading_.algebra().Varies(reading_.FormOf(id));
    for (const ValueId source : cone.values) {
      const Node& reduction = graph_[source];
      if (KindOf(reduction.op) != OpKind::kReduce || !region_.ReducesRow(source)) continue;
      if (RowLength(graph_, source) == 0) return;
      const bool keep = !is_statistic || HasLayoutOfStatistic(id, reduction, true);
      if (is_statistic ? !keep && !HasLayoutOfStatistic(id, reduction, false)
                       : !HasSameLayout(id, reduction.args[0])) {
        continue;
      }
      // The first such view, so that the others are no longer needed.
      for (ValueId x = reading_.subject(); x < id; ++x) {
        if (region_.Original(x) != reading_.subject() || !HasSameLayout(x, reduction.args[0])) {
          continue;
        }
        const DType dtype = graph_[id].type.dtype;
        cores_[id] = [=, axes = reduction.axes](absl::Span<const Val> copies) {
          return formula(Cast(copies[x], dtype), axes, keep);
        };
        return;
      }
    }
  }

  const Region& region_;
  const Graph& graph_;
  Reading reading_;
  std::vector<Core>& cores_;
};

// log(exp(a) + exp(b))
Core FindLogAddExp(const Graph& graph, const Node& log) {
  if (log.op != Op::kLog || log.is_static || graph[log.args[0]].op != Op::kAdd) return nullptr;
  const Node& left = graph[graph[log.args[0]].args[0]];
  const Node& right = graph[graph[log.args[0]].args[1]];
  if (left.op != Op::kExp || right.op != Op::kExp) return nullptr;
  return [a = left.args[0], b = right.args[0]](absl::Span<const Val> copies) {
    return LogAddExp(copies[a], copies[b]);
  };
}

}  // namespace

Graph WithCores(const Region& region) {
  const Graph& graph = region.graph();
  std::vector<Core> cores(graph.size());
  const std::vector<ValueId> subjects = region.Subjects(true);
  std::deque<CoreFinder> finders;
  for (const ValueId subject : subjects) finders.emplace_back(region, subject, cores);
  for (size_t i = 0; i < subjects.size(); ++i) {
    finders[i].Run(std::ranges::any_of(
        finders, [&](CoreFinder& other) { return other.IsShifted(subjects[i]); }));
  }

  Graph result;
  Builder builder(result);
  std::vector<Val> copies;
  for (ValueId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (!cores[id]) cores[id] = FindLogAddExp(graph, node);
    std::vector<Val> args;
    for (const ValueId arg : node.args) args.push_back(copies[arg]);
    const bool is_output = std::ranges::count(graph.outputs(), id) > 0;
    copies.push_back(cores[id]                            ? cores[id](copies)
                     : node.op == Op::kCast && !is_output ? Cast(args[0], node.type.dtype)
                                                          : builder.Add(node, args));
    // What the host has said about shapes still holds.
    if (builder.status().ok() && node.type.shape) result.Refine(copies[id].id(), *node.type.shape);
  }
  if (!builder.status().ok()) return graph;
  std::vector<ValueId> outputs;
  for (const ValueId id : graph.outputs()) outputs.push_back(copies[id].id());
  return result.Extract(result.inputs(), outputs);
}

}  // namespace fusewell
